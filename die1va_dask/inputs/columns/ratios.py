"""Features that are one column divided by another."""

from collections.abc import Sequence

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.tables.table import MAX_CELLS, header_key
from die1va_dask.tables.text import fold, grouped

MAX_RATIO_COLUMNS = 1_000
_BLOCK_ROWS = 16  # keeps the temporary copies of a wide table small

Recipe = tuple[int, ...]  # one column, or a numerator and a denominator


def with_ratios(names: list[str], n_rows: int) -> dict[str, Recipe]:
    """Every column, then the ratio of each pair, once."""
    count = len(names)
    cells = n_rows * count * (count + 1) // 2
    if count > MAX_RATIO_COLUMNS or cells > MAX_CELLS:
        raise InputError(
            f"--ratios takes at most {MAX_RATIO_COLUMNS:,} columns and gives at most "
            f"{MAX_CELLS:,} values, but the table has {count:,} columns of {n_rows:,} rows"
        )
    refuse_beyond_memory(8 * cells, "--ratios", "--ignore some columns")
    recipes: dict[str, Recipe] = {name: (column,) for column, name in enumerate(names)}
    for top in range(count):
        for bottom in range(top + 1, count):
            recipes.setdefault(f"{names[top]}/{names[bottom]}", (top, bottom))
    return recipes


def find_recipes(names: list[str], features: Sequence[str]) -> dict[str, Recipe]:
    """How to get each of `features` from columns. Those that cannot be had are left out."""
    recipes: dict[str, Recipe] = {}
    for key in (str, fold, header_key):
        if not (sought := set(features) - set(recipes)):
            break
        keys = list(map(key, names))
        columns = grouped(range(len(names)), keys.__getitem__)
        for feature in sought:
            cuts = [(feature[:i], feature[i + 1 :]) for i, c in enumerate(feature) if c == "/"]
            for parts in [(feature,), *cuts]:
                found = [columns.get(key(part), []) for part in parts]
                if all(len(matches) == 1 for matches in found):
                    recipes[feature] = tuple(matches[0] for matches in found)
                    break
    return {feature: recipes[feature] for feature in features if feature in recipes}


def compute(values: np.ndarray, recipes: Sequence[Recipe]) -> np.ndarray:
    """One column per recipe. A ratio whose denominator is zero is undefined."""
    tops = np.array([recipe[0] for recipe in recipes], int)
    ratios = np.flatnonzero([len(recipe) == 2 for recipe in recipes])
    bottoms = np.array([recipe[1] for recipe in recipes if len(recipe) == 2], int)
    result = np.empty((len(values), len(recipes)))
    for start in range(0, len(values), _BLOCK_ROWS):
        source, block = values[start : start + _BLOCK_ROWS], result[start : start + _BLOCK_ROWS]
        block[:] = source[:, tops]
        with np.errstate(all="ignore"):
            block[:, ratios] /= np.where(source[:, bottoms] == 0, np.nan, source[:, bottoms])
    return result
