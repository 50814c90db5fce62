"""The names that trees were given in the field, which no model's name replaces."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from die1va_dask.inventory.naming.judging import Judged
from die1va_dask.models.trust.roster import Recognised, id_codes
from die1va_dask.store.model import Fitted


def recognise_trees(
    model: Fitted, judged: Judged, ids: np.ndarray, trees: np.ndarray
) -> Recognised:
    """Any of a tree's models can show that it was trained on."""
    roster, prints, telling, findings = model.roster, judged.prints, judged.telling, judged.findings
    if roster is None or prints is None or telling is None or findings is None:
        return Recognised(np.full(trees.max() + 1, -1), np.zeros(trees.max() + 1, bool))
    of_models = roster.recognise(prints, id_codes(ids), telling & ~findings.lacks_structure)
    return Recognised(*(pd.Series(each).groupby(trees).max().to_numpy() for each in of_models))


def as_spelled(labels: Iterable[str], classes: np.ndarray) -> list[str]:
    """A label that differs from one of the model's `classes` only in case becomes that class."""
    exact, spelling = set(classes), {name.casefold(): name for name in classes}
    return [name if name in exact else spelling.get(name.casefold(), name) for name in labels]


def field_names(labels: np.ndarray, trained: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A label that is given now, in the model's spelling, or else the one it was trained with."""
    remembered = np.where(trained >= 0, classes[trained], "")
    return np.where(labels != "", np.array(as_spelled(labels, classes), object), remembered)
