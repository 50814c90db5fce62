"""Field columns that give the answer away. They would score well here, and name no new tree."""

import numpy as np
import pandas as pd

from die1va_dask.inputs.columns.identifiers import numbers_the_trees
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.inputs.labels.species import GENUS_NAMES
from die1va_dask.tables.table import header_key
from die1va_dask.tables.text import spelling_key

_FEWEST_TREES = 5  # fewer can fall into any pattern by chance
_SLIPS = 0.03  # of the mistakes made without it, a copy of the species still makes this share
_SHARING = 0.8  # of the trees must share their value with another, for it to stand for a species

_RENAMED = "is the species under another name"
_UNIQUE = "has a value of its own for most trees, as an id or a remark does"


def why_it_leaks(sheet: Sheet, header: str, as_categories: bool) -> str | None:
    """What is wrong with a column, to follow its name in a sentence, if anything is."""
    if header_key(header) in map(header_key, GENUS_NAMES):
        return "is a part of the species' name"
    values = sheet.categories(header) if as_categories else sheet.numbers(header)
    rows = pd.DataFrame({"tree": sheet.trees, "species": sheet.species, "value": values})
    trees = rows[rows["value"].notna() & (values != "")].drop_duplicates("tree")
    if len(trees) < _FEWEST_TREES:
        return None
    labelled = trees[trees["species"] != ""]
    if as_categories and _spells_the_species(labelled):
        return _RENAMED
    alone = ~trees["value"].duplicated(keep=False)
    if as_categories and alone.mean() > 0.5:
        return _UNIQUE
    if not as_categories and alone.all() and numbers_the_trees(header, trees["value"].to_numpy()):
        return "numbers the trees, and measures nothing"
    if _stands_for_the_species(labelled, as_categories):
        return f"{_RENAMED}: each of its values stands for one species"
    return None


def _spells_the_species(trees: pd.DataFrame) -> bool:
    """As an earlier survey's names do, though some have been corrected since."""
    pairs = zip(trees["value"], trees["species"], strict=True)
    # Codes such as 1 and 2 agree by chance.
    same = [spelling_key(a) == spelling_key(b) and len(b) > 1 for a, b in pairs]
    return 2 * sum(same) > len(trees) >= _FEWEST_TREES


def _stands_for_the_species(trees: pd.DataFrame, as_categories: bool) -> bool:
    """As a common name, a code, or a wood density that was looked up by species does."""
    sharing = trees[trees["value"].duplicated(keep=False)]
    if sharing.empty or len(sharing) < _SHARING * len(trees):
        return False
    counts = pd.crosstab(sharing["value"], sharing["species"]).to_numpy()
    if not as_categories and len(counts) > counts.shape[1]:
        return False  # a good measure parts the species too, but varies within them
    wrong_without = len(sharing) - np.max(counts.sum(axis=0))
    wrong_with = len(sharing) - counts.max(axis=1).sum()
    return bool(wrong_without >= _FEWEST_TREES and wrong_with <= _SLIPS * wrong_without)
