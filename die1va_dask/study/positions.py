"""Where the trees stand: as measured with their features, or by two of the user's columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from die1va_dask.analysis.places import are_spread_out
from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifier_values import map_coordinates
from die1va_dask.inputs.columns.identifiers import coordinate_pair
from die1va_dask.inputs.columns.positions import degrees_to_metres, positions_by_value
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.study.columns import text_column

_DEGREES = re.compile("lon|lat|deg", re.IGNORECASE)
_FEATURES_SEARCHED = 1000


class Positions(NamedTuple):
    values: np.ndarray
    """Samples by x and y, or by longitude and latitude; NaN where unknown."""
    measured: bool = False
    """Whether they are the models' own."""
    columns: tuple[str, ...] = ()
    """The two that gave them, if their names showed them or the user named them."""
    in_degrees: bool = False

    @property
    def metres(self) -> np.ndarray:
        return degrees_to_metres(self.values) if self.in_degrees else self.values


def own_positions(dataset: xr.Dataset) -> np.ndarray:
    """Samples by the x and y that were measured with their features; NaN if none were."""
    return np.column_stack([dataset["x"].values, dataset["y"].values])


def find_positions(dataset: xr.Dataset, columns: Sequence[str]) -> Positions:
    """Without `columns`: the models' own, or else those of columns that look like coordinates.

    Models that were each moved to the origin give way to such columns.
    """
    if columns:
        if len(columns) != 2:
            raise InputError("position takes two columns: X,Y")
        return _from_columns(dataset, columns)
    own = Positions(own_positions(dataset), measured=True)
    if are_spread_out(own.values):
        return own
    is_table = np.isnan(own.values).all()
    features = dataset["feature"].values[: _FEATURES_SEARCHED if is_table else 0]
    if pair := coordinate_pair([*dataset["field"].values, *features]):
        given = _from_columns(dataset, pair)
    else:
        given = Positions(positions_by_value(dataset["fields"].values))
    return given if is_table or are_spread_out(given.metres) else own


def _from_columns(dataset: xr.Dataset, columns: Sequence[str]) -> Positions:
    names = tuple(map(str, columns))
    cells = {name: text_column(dataset, name, "position").tolist() for name in names}
    sheet = Sheet("", (), (), cells)
    values = np.column_stack([sheet.numbers(name) for name in names])
    # A GIS calls longitude and latitude X and Y, and then only their values show the unit.
    like_degrees = all(map(_DEGREES.search, names)) or len(map_coordinates(values)) == 2
    if not like_degrees or (abs(values) > 180).any() or np.isnan(values).all(axis=0).any():
        return Positions(values, columns=names)
    if "lat" in names[0].casefold() or (abs(values[:, 1]) > 90).any():
        values, names = values[:, ::-1], names[::-1]
    return Positions(values, columns=names, in_degrees=True)
