"""The names that trees were given in the field, which no model's name replaces."""

import numpy as np
import pandas as pd

from die1va_dask.inventory.naming.judging import Judged
from die1va_dask.models.trust.roster import id_codes
from die1va_dask.store.model import Fitted


def trained_classes(
    model: Fitted, judged: Judged, ids: np.ndarray, trees: np.ndarray
) -> np.ndarray:
    """For each tree, the class that it had in training, or -1. Any of its models can show it."""
    if model.roster is None or judged.prints is None or judged.findings is None:
        return np.full(trees.max() + 1, -1)
    found = model.roster.recognise(judged.prints, id_codes(ids), judged.findings.lacks_structure)
    return pd.Series(found).groupby(trees).max().to_numpy()


def field_names(labels: np.ndarray, trained: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A label that is given now, in the model's spelling, or else the one it was trained with."""
    spelling = {name.casefold(): name for name in classes}
    given = [name if name in classes else spelling.get(name.casefold(), name) for name in labels]
    remembered = np.where(trained >= 0, classes[trained], "")
    return np.where(labels != "", np.array(given, object), remembered)
