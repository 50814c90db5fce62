"""Finding the field data, features and positions that options name."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import coordinate_pair

CENTRED_METRES = 2.0
"""Models that were each moved to the origin stand within this distance of it."""

_OWN_COLUMNS = ("species", "group", "tree_id", "format")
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


def built_on(names: np.ndarray, columns: set[str]) -> np.ndarray:
    """Which of a table's features are one of `columns`, or a ratio with one of them."""
    parts = ({*name.split("/", 1), *name.rsplit("/", 1)} for name in names)
    return np.array([not columns.isdisjoint(own) for own in parts], bool)


def text_column(dataset: xr.Dataset, name: str, option: str) -> np.ndarray:
    """A column as text, be it field data, part of the store, or a feature."""
    fields = dataset["field"].values.tolist()
    names = [*fields, *_OWN_COLUMNS, *dataset["feature"].values]
    place = match_name(name, names, option)
    if place < len(fields):
        return dataset["fields"].values[:, place]
    if (place := place - len(fields)) < len(_OWN_COLUMNS):
        return dataset[_OWN_COLUMNS[place]].values
    values = dataset["features"].isel(feature=place - len(_OWN_COLUMNS)).values
    return np.array([f"{v:.15g}" if np.isfinite(v) else "" for v in values], dtype=object)


def positions(dataset: xr.Dataset, columns: Sequence[str]) -> np.ndarray:
    """Samples by x and y in metres, NaN where unknown.

    Without `columns`: the QSMs' own positions, or else a pair of columns named like coordinates.
    """
    if not columns and dataset.attrs["origin"] == "qsm":
        return np.column_stack([dataset["x"].values, dataset["y"].values])
    if columns and len(columns) != 2:
        raise InputError("position takes two columns: X,Y")
    if not columns:
        names = [*dataset["field"].values, *dataset["feature"].values[:1000]]
        if (pair := coordinate_pair(names)) is None:
            return np.full((dataset.sizes["sample"], 2), np.nan)
        columns = pair
    texts = [pd.Series(text_column(dataset, name, "position")) for name in columns]
    numbers = [pd.to_numeric(text.str.replace(",", "."), errors="coerce") for text in texts]
    places = np.column_stack(numbers).astype(float)
    if all(map(_DEGREES.search, columns)) and not (abs(places) > 180).any():
        if "lat" in columns[0].casefold():
            places = places[:, ::-1]
        places = places * 111_320 * [np.cos(np.radians(np.nanmean(places[:, 1]))), 1]
    return places


def spread_of(places: np.ndarray) -> float:
    """The median distance from the middle, which a few stray positions do not change."""
    return float(np.median(np.hypot(*(places - np.median(places, axis=0)).T)))
