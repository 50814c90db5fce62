"""Noticing a labels table whose numbers belong to the trees of another survey."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.matching import Matches
from die1va_dask.inputs.labels.naming import GIVE_ID_PATTERN, Name, key_of
from die1va_dask.inputs.labels.reading import Labels

_HEIGHT = re.compile(r"(tree|total)?(height|hgt|ht)(m|dm|cm|ft)?")
_METRES_PER_UNIT = (1, 0.3048, 0.1, 0.01)
_FIELD_HEIGHT_RATIO = 1.3  # heights measured from the ground err by less than this
_FEWEST_HEIGHTS = 3  # one or two may be broken trees, or slips of the pen


def refuse_another_survey(
    names: Sequence[Name], heights: np.ndarray, matches: Matches, labels: Labels
) -> None:
    """Tree 10 of any table matches the file Tf10, so such matches must bear each other out.

    The right table holds most of the files, or the files most of the table; and its heights,
    if it has any, are those of the models.
    """
    rows = matches.by_number_alone
    if not rows:
        return
    files = {name.own for name in names}
    matched_files = {name.own for name, tree in zip(names, matches.trees, strict=True) if tree}
    matched_trees = set(filter(None, matches.trees))
    listed = [labels.trees[tree].fields for row in rows if (tree := matches.trees[row])]
    same_heights = _same_heights(heights[rows], listed)
    if same_heights is False:
        reason = "most of their heights differ"
    elif 2 * len(matched_files) < len(files) and 2 * len(matched_trees) < len(labels.trees):
        if same_heights and len(matched_trees) > 2 * _FEWEST_HEIGHTS:
            return
        reason = f"only {len(matched_files):,} of {len(files):,} trees match"
    else:
        return
    raise InputError(
        f"{labels.path} seems to list other trees: {names[rows[0]].own} matches its "
        f"{matches.trees[rows[0]]} by number alone, and {reason}. If they are the same trees, "
        f"{GIVE_ID_PATTERN}"
    )


def _same_heights(modelled: np.ndarray, listed: list[dict[str, str]]) -> bool | None:
    """Whether most heights agree, in any usual unit; None if there are too few to tell."""
    column = next((name for name in listed[0] if _HEIGHT.fullmatch("".join(key_of(name)))), None)
    if column is None:
        return None
    cells = pd.Series([fields[column].replace(",", ".") for fields in listed])
    measured = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    known = (measured > 0) & (modelled > 0)
    if known.sum() < _FEWEST_HEIGHTS:
        return None
    errors = np.log(np.outer(_METRES_PER_UNIT, measured[known] / modelled[known]))
    return bool((abs(errors) < np.log(_FIELD_HEIGHT_RATIO)).mean(axis=1).max() >= 0.5)
