"""Preloaded by the nanny of each worker process, before it starts the worker."""

from typing import Any


def dask_setup(nanny: Any) -> None:
    """Dask would have the C library give every large array back to the system, which slows fits."""
    for environment in (nanny.pre_spawn_env, nanny.env):
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
