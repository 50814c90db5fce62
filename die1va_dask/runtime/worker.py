"""Preloaded by each worker of the clusters that we start."""

from typing import Any


def dask_setup(worker: Any) -> None:
    """Dask has no setting against a worker's HTTP server, which shows its metrics to anyone."""
    worker.http_server.stop()
