"""Which of a cube's methods a table, figure or sentence speaks of."""

import re

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import feature_families
from die1va_dask.study.names import SIZE_ONLY


def scored_methods(cube: xr.Dataset) -> list[str]:
    """Those that have not failed and have finished a fold. The first leads the report."""
    scored = (cube["status"].values != "failed") & ~np.isnan(cube["mean_accuracy"].values)
    return cube["method"].values[scored].tolist()


def ranked_methods(cube: xr.Dataset) -> list[str]:
    """The scored methods, the most accurate first. Equals stay in the order given."""
    accuracy = dict(zip(cube["method"].values, cube["mean_accuracy"].values.round(12), strict=True))
    return sorted(scored_methods(cube), key=lambda name: -accuracy[name])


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


def size_was_checked(cube: xr.Dataset) -> bool:
    """Whether the study asked what size alone can do, and that did not fail."""
    standing = cube["method"].values[cube["status"].values != "failed"]
    return SIZE_ONLY in map(grid_of, standing)


def has_qsm_features(cube: xr.Dataset) -> bool:
    """Whether its features were computed from cylinder models."""
    return not set(cube["family"].values).isdisjoint(feature_families())


def has_drawable_trees(cube: xr.Dataset) -> bool:
    return cube.attrs["origin"] == "cloud" or has_qsm_features(cube)
