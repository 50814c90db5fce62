"""Making a scheduler the active one. Nothing started here listens beyond loopback."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from dask.system import CPU_COUNT

from die1va_dask.errors import InputError
from die1va_dask.runtime import nanny
from die1va_dask.runtime import worker as worker_preload
from die1va_dask.runtime.events import ClusterStarted, emit
from die1va_dask.runtime.granularity import GRANULARITY

EXPECTED_WORKERS = "die1va.expected-workers"
"""The Dask setting that says how far an adaptive cluster can grow."""

LOOPBACK = "127.0.0.1"


def dask_setup(worker: Any) -> None:
    """Dask runs this in each local worker. Ctrl-C reaches them too, but is for the client."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    """A client of single-threaded worker processes on this machine, closed to its other users."""
    from distributed import Client, Nanny, SpecCluster

    from die1va_dask.runtime.dashboard import PrivateScheduler, dashboard_token
    from die1va_dask.runtime.tls import LocalSecurity

    security = LocalSecurity.temporary()
    connection = {"host": LOOPBACK, "protocol": "tls://", "security": security}
    worker_options = connection | {
        "nthreads": 1,
        "dashboard_address": f"{LOOPBACK}:0",
        "memory_limit": 0,
        "preload": [__name__, worker_preload.__name__],
        "preload_nanny": [nanny.__name__],
        "silence_logs": logging.CRITICAL,
    }
    with (
        # Workers import from their scratch folder, and Dask's own may belong to another user.
        TemporaryDirectory(
            prefix="die1va-", dir=dask.config.get("temporary-directory"), ignore_cleanup_errors=True
        ) as scratch,
        dask.config.set({"temporary-directory": scratch}),
        dashboard_token() as token,
        # LocalCluster takes no scheduler class.
        SpecCluster(
            scheduler={"cls": PrivateScheduler, "options": connection | {"token": token}},
            workers={name: {"cls": Nanny, "options": worker_options} for name in range(workers)},
            security=security,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _connect(address: str) -> Any:
    from distributed import Client

    if ":" not in address:
        raise InputError(f"the scheduler must be threads, processes or an address: {address!r}")
    try:
        return Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error


@contextmanager
def use_scheduler(
    scheduler: str = "threads",
    workers: int | None = None,
    granularity: str = "auto",
    cluster: Path | None = None,
) -> Iterator[None]:
    """Run what follows on threads, local processes, the scheduler at an address, or a queue."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({GRANULARITY: granularity}))
        client = None
        if cluster is not None:
            from die1va_dask.runtime.queues import queue_cluster

            client = stack.enter_context(queue_cluster(cluster, workers))
        elif scheduler == "threads":
            stack.enter_context(dask.config.set(scheduler="threads", num_workers=workers))
        elif scheduler == "processes":
            client = stack.enter_context(local_cluster(workers or CPU_COUNT))
        else:
            client = stack.enter_context(_connect(scheduler))
        if client is not None:
            emit(ClusterStarted(client.dashboard_link))
        yield
