"""Finding the field data, features and positions that options name."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError

_OWN_COLUMNS = ("species", "group", "tree_id", "format")
_PLACE = r"(?:stem|tree|base|utm|map)?[_. ]?(?:loc|location|pos|position|coord|coordinate|utm)?"
_UNIT = r"(?:[_. ]?(?:m|coord|coordinate|pos|utm|deg|\(m\)))?"
_AXES = [
    re.compile(rf"{_PLACE}[_. ]?(?:{names}){_UNIT}", re.IGNORECASE)
    for names in ("x|east|easting|lon|long|longitude", "y|north|northing|lat|latitude")
]
_DEGREES = re.compile("lon|lat|deg", re.IGNORECASE)


def looks_like_coordinate(name: str) -> bool:
    return any(axis.fullmatch(name) for axis in _AXES)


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
        found = [[name for name in names if axis.fullmatch(name)] for axis in _AXES]
        if any(len(matches) != 1 for matches in found):
            return np.full((dataset.sizes["sample"], 2), np.nan)
        columns = [matches[0] for matches in found]
    texts = [pd.Series(text_column(dataset, name, "position")) for name in columns]
    numbers = [pd.to_numeric(text.str.replace(",", "."), errors="coerce") for text in texts]
    places = np.column_stack(numbers).astype(float)
    if all(map(_DEGREES.search, columns)) and not (abs(places) > 180).any():
        if "lat" in columns[0].casefold():
            places = places[:, ::-1]
        places = places * 111_320 * [np.cos(np.radians(np.nanmean(places[:, 1]))), 1]
    return places
