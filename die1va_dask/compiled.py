"""The one place that holds numba's options."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile serially and without the GIL, since Dask owns the cores. No fastmath: ties matter."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it."""
    return numba.njit(inline="always", error_model="numpy")(function)
