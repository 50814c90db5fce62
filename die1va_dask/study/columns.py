"""Finding the field data and features that options name."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.contents import OWN_COLUMNS, column_names
from die1va_dask.runtime.arrays import read_matrix

_RENAMED = ". If it holds the species, ids or groups, call it species, tree_id or group here"


def match_name(name: str, names: Sequence[str], option: str, advice: str = "") -> int:
    """An exact match wins over one that ignores case and stray spaces."""
    if name in names:
        return names.index(name)
    loose = [i for i, known in enumerate(names) if known.casefold() == name.strip().casefold()]
    if len(loose) == 1:
        return loose[0]
    near = [names[i] for i in loose] or get_close_matches(name, names, 3, 0.5)
    hint = f": did you mean {' or '.join(map(repr, near))}?" if near else ""
    raise InputError(f"{option}: there is no column {name!r}{hint or advice}")


def feature_values(dataset: xr.Dataset, places: Sequence[int]) -> np.ndarray:
    """Samples by the features at `places`. Only these are read."""
    return read_matrix(dataset["features"].data, columns=np.array(places, int))


def text_column(dataset: xr.Dataset, name: str, option: str) -> np.ndarray:
    """A column as text, be it field data, part of the store, or a feature."""
    place = match_name(name, column_names(dataset), option, _RENAMED)
    fields = dataset.sizes["field"]
    if place < fields:
        return dataset["fields"].values[:, place]
    if (place := place - fields) < len(OWN_COLUMNS):
        return dataset[OWN_COLUMNS[place]].values
    values = feature_values(dataset, [place - len(OWN_COLUMNS)])[:, 0]
    return np.array([f"{v:.15g}" if np.isfinite(v) else "" for v in values], dtype=object)
