"""Where trees stand, from two columns that only their values show to be coordinates."""

import numpy as np
import pandas as pd

from die1va_dask.inputs.columns.identifier_values import map_coordinates

_METRES_PER_DEGREE = 111_320


def positions_by_value(cells: np.ndarray) -> np.ndarray:
    """Rows by x and y in metres, if exactly two columns of text hold map coordinates; else NaN."""
    texts = pd.Series(cells.ravel(), dtype=object).str.replace(",", ".")
    values = pd.to_numeric(texts, errors="coerce").to_numpy(float).reshape(cells.shape)
    places = values[:, map_coordinates(values)]
    in_degrees = np.fmax.reduce(abs(places), initial=0) <= 180
    if places.shape[1] != 2 or in_degrees[0] != in_degrees[1]:
        return np.full((len(cells), 2), np.nan)
    if not in_degrees[0]:
        return places
    # Degrees of longitude are the shorter, so a site spans more of them. No latitude is over 90.
    middle, spread = np.nanmean(places, axis=0), np.nanstd(places, axis=0)
    latitude = int(np.where(abs(middle) > 90, np.inf, spread).argmin())
    return degrees_to_metres(places[:, [1 - latitude, latitude]])


def degrees_to_metres(places: np.ndarray) -> np.ndarray:
    """From rows by longitude and latitude. Distances come out right within a site."""
    shrinking = np.cos(np.radians(np.nanmean(places[:, 1])))
    return places * [shrinking, 1] * _METRES_PER_DEGREE
