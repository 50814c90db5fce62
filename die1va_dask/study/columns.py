"""Finding the field data, features and positions that options name."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import coordinate_pair
from die1va_dask.inputs.columns.positions import positions_by_value
from die1va_dask.inputs.contents import OWN_COLUMNS, column_names
from die1va_dask.runtime.arrays import read_matrix

_DEGREES = re.compile("lon|lat|deg", re.IGNORECASE)


def match_name(name: str, names: Sequence[str], option: str) -> int:
    """An exact match wins over one that ignores case and stray spaces."""
    if name in names:
        return names.index(name)
    loose = [i for i, known in enumerate(names) if known.casefold() == name.strip().casefold()]
    if len(loose) == 1:
        return loose[0]
    near = [names[i] for i in loose] or get_close_matches(name, names, 3, 0.5)
    hint = f": did you mean {' or '.join(map(repr, near))}?" if near else ""
    raise InputError(f"{option}: there is no column {name!r}{hint}")


def feature_values(dataset: xr.Dataset, places: Sequence[int]) -> np.ndarray:
    """Samples by the features at `places`. Only these are read."""
    return read_matrix(dataset["features"].data, columns=np.array(places, int))


def text_column(dataset: xr.Dataset, name: str, option: str) -> np.ndarray:
    """A column as text, be it field data, part of the store, or a feature."""
    place, fields = match_name(name, column_names(dataset), option), dataset.sizes["field"]
    if place < fields:
        return dataset["fields"].values[:, place]
    if (place := place - fields) < len(OWN_COLUMNS):
        return dataset[OWN_COLUMNS[place]].values
    values = feature_values(dataset, [place - len(OWN_COLUMNS)])[:, 0]
    return np.array([f"{v:.15g}" if np.isfinite(v) else "" for v in values], dtype=object)


def own_positions(dataset: xr.Dataset) -> np.ndarray:
    """Samples by the x and y that were measured with their features; NaN if none were."""
    return np.column_stack([dataset["x"].values, dataset["y"].values])


def positions(dataset: xr.Dataset, columns: Sequence[str]) -> np.ndarray:
    """Samples by x and y in metres, NaN where unknown.

    Without `columns`: the models' own positions, or else a pair of columns named like coordinates.
    """
    if not columns and np.isfinite(own := own_positions(dataset)).any():
        return own
    if columns and len(columns) != 2:
        raise InputError("position takes two columns: X,Y")
    if not columns:
        names = [*dataset["field"].values, *dataset["feature"].values[:1000]]
        if (pair := coordinate_pair(names)) is None:
            return positions_by_value(dataset["fields"].values)
        columns = pair
    texts = [pd.Series(text_column(dataset, name, "position")) for name in columns]
    numbers = [pd.to_numeric(text.str.replace(",", "."), errors="coerce") for text in texts]
    places = np.column_stack(numbers).astype(float)
    if all(map(_DEGREES.search, columns)) and not (abs(places) > 180).any():
        if "lat" in columns[0].casefold():
            places = places[:, ::-1]
        places = places * 111_320 * [np.cos(np.radians(np.nanmean(places[:, 1]))), 1]
    return places
