"""Computing on a cluster, whose workers may come late, die or see none of our files."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

import dask
from dask.delayed import Delayed
from dask.sizeof import sizeof
from distributed import Client, Future, futures_of, wait

from die1va_dask.runtime.events import Notice, emit
from die1va_dask.runtime.tasks import Outcome, task

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

PATIENCE_SECONDS = 120.0
"""How long a cluster may have no worker before the user is told."""
_RESULTS_PER_WORKER = 2  # one under way and one waiting, so that prepared matrices do not pile up
_LARGEST_IN_A_GRAPH = 5_000_000  # bytes; Dask advises against twice as much
_SENDINGS = 20  # queues kill innocent workers too, but data that kills each must not circle


class SchedulerLost(ConnectionError):
    """The cluster dropped our tasks, which is no fault of the work that they held."""

    def __init__(self) -> None:
        super().__init__("the Dask scheduler has gone, or has cancelled the tasks")


def compute_on_cluster(
    client: Client,
    graphs: Iterable[Mapping[K, Delayed]],
    receive: Callable[[K, Outcome], None],
    worker_count: Callable[[], int],
) -> None:
    names: dict[Future, K] = {}

    def collect_until(left: int) -> None:
        while len(names) > left:
            for future in _first_done(client, list(names)):
                outcome = _outcome(future)
                future.release()
                receive(names.pop(future), outcome)

    try:
        for graph in graphs:
            _check_running(client)
            names |= zip(client.compute(list(graph.values())), graph, strict=True)
            collect_until(_RESULTS_PER_WORKER * worker_count() - 1)
        collect_until(0)
    finally:
        for future in names:  # a traceback would keep them, and their tasks, alive
            future.release()


def with_shared_on_cluster(client: Client, value: Any, attempt: Callable[[Any], T]) -> T:
    """A small value goes as a task, which outlives any worker. A large one is scattered."""
    if sizeof(value) < _LARGEST_IN_A_GRAPH:
        shared = task("share", _same, value).persist()
        try:
            return attempt(shared)
        finally:  # a wait that timed out leaves frames that hold it until garbage is collected
            futures_of(shared)[0].release()
    for _ in range(_SENDINGS):
        _first_done(client, [client.submit(_same, None, pure=False)])  # it needs a worker to go to
        future = client.scatter(Outcome(value), hash=False)
        try:
            return attempt(dask.delayed(future))
        except SchedulerLost:
            _check_running(client)
            if future.status == "finished":
                raise
            emit(Notice("The workers that held the matrix have gone, so it is sent again."))
        finally:
            future.release()
    raise SchedulerLost


def _same(value: T) -> T:
    return value


def _check_running(client: Client) -> None:
    if client.status != "running":
        raise SchedulerLost


def _first_done(client: Client, futures: list[Future]) -> set[Future]:
    manned_at, patience = time.monotonic(), PATIENCE_SECONDS
    while True:
        try:
            with suppress(TimeoutError):
                return wait(futures, min(patience, 5), "FIRST_COMPLETED").done
        except CancelledError as error:
            raise SchedulerLost from error
        _check_running(client)
        if client.nthreads():
            manned_at = time.monotonic()
        elif (waited := time.monotonic() - manned_at) > patience:
            patience = 4 * waited
            emit(
                Notice(
                    f"No worker for {waited / 60:.0f} minutes; still waiting. Check that the jobs "
                    "or pods are queued, and if they have ended, read their logs."
                )
            )


def _outcome(future: Future) -> Outcome:
    try:
        # Raising a task's error here would tie it to our frames, and keep their futures alive.
        if future.status == "error":
            return Outcome(error=future.exception().with_traceback(future.traceback()))
        return future.result()
    except CancelledError as error:
        raise SchedulerLost from error
    except Exception as error:
        if future.status != "error":  # it is the fetching that failed, not the task
            raise SchedulerLost from error
        return Outcome(error=error)
