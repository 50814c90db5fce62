"""Which of a cube's methods a table, figure or sentence speaks of."""

import re

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import feature_families


def scored_methods(cube: xr.Dataset) -> list[str]:
    """Those that have not failed and have finished a fold. The first leads the report."""
    scored = (cube["status"].values != "failed") & ~np.isnan(cube["mean_accuracy"].values)
    return cube["method"].values[scored].tolist()


def selecting_methods(cube: xr.Dataset) -> list[str]:
    """The scored methods that choose features."""
    selecting = set(cube["method"].values[cube["family_share"].values.any(axis=(1, 2))])
    return [name for name in scored_methods(cube) if name in selecting]


def grid_of(method: str) -> str:
    """A method's name without its swept parameters."""
    return re.sub(r" \(\w+=.*\)\Z", "", method)


def one_method(cube: xr.Dataset, method: str | None, *, selecting: bool = False) -> xr.Dataset:
    """The cube's slice for `method`, by default the first that has what is asked for."""
    names = selecting_methods(cube) if selecting else scored_methods(cube)
    what = "chosen features" if selecting else "held-out predictions"
    if not names:
        raise InputError(f"no method has {what}")
    if method is not None and method not in names:
        raise InputError(f"{method!r} has no {what}: choose from {', '.join(names)}")
    return cube.sel({"method": names[0] if method is None else method})


def has_qsm_features(cube: xr.Dataset) -> bool:
    """Whether its features were computed from cylinder models."""
    return not set(cube["family"].values).isdisjoint(feature_families())


def has_drawable_trees(cube: xr.Dataset) -> bool:
    return cube.attrs["origin"] == "cloud" or has_qsm_features(cube)
