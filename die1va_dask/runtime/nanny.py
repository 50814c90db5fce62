"""Preloaded by the nanny of each worker process, before it starts the worker."""

from typing import Any


def dask_setup(nanny: Any) -> None:
    """Dask would have the C library give every large array back to the system, which slows fits."""
    nanny.pre_spawn_env.pop("MALLOC_TRIM_THRESHOLD_", None)
