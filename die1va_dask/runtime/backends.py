"""Where tasks run: this thread, one of Dask's local schedulers, or a distributed cluster."""

import asyncio
import sys
import time
import uuid
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.local
import dask.threaded
from dask.base import get_scheduler
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from die1va_dask.runtime.events import Notice, emit
from die1va_dask.runtime.plan import Call
from die1va_dask.runtime.schedulers import EXPECTED_WORKERS, local_cluster
from die1va_dask.runtime.task import Outcome, Task, inside_task

PATIENCE_SECONDS = 120.0
"""How long a cluster may have no worker before the user is told."""

_RECOUNT_SECONDS = 5.0


class SchedulerLost(ConnectionError):
    """The cluster dropped our tasks, which is no fault of the work that they held."""

    def __init__(self) -> None:
        super().__init__("the Dask scheduler has gone, or has cancelled the tasks")


def _key(stage: str) -> str:
    return f"{stage}-{uuid.uuid4().hex}"


def _outcome(call: Call, result: Any) -> Outcome:
    return Outcome(result) if call.keep else result


class Backend(ABC):
    """Takes calls, and gives futures of their outcomes."""

    workers = 1

    @abstractmethod
    def submit(self, call: Call, label: str) -> Future[Outcome]: ...

    def attend(self) -> None:  # noqa: B027
        """Do what falls to the client's thread, before it waits for an outcome."""

    def share(self, value: Any) -> Any:
        """A handle to pass in place of a large value, which each worker then receives once."""
        return value


class SerialBackend(Backend):
    """Runs tasks in the calling thread, one per turn, so that each result is saved at once."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Task, Future[Outcome]]] = deque()

    def submit(self, call: Call, label: str) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._waiting.append((Task(call, label), future))
        return future

    def attend(self) -> None:
        task, future = self._waiting.popleft()
        try:
            future.set_result(_outcome(task.call, task()))
        except Exception as error:
            future.set_exception(error)


class LocalBackend(Backend):
    """Feeds a Dask `get` function from a pool of threads, so no task waits for a whole graph."""

    def __init__(self, get: Callable[..., Any], workers: int, stack: ExitStack) -> None:
        self.workers, self._get = workers, get
        # OpenMP's limit is per thread.
        self._pool = ThreadPoolExecutor(workers, "dask", threadpool_limits, (1, "openmp"))
        stack.callback(self._pool.shutdown, wait=False)

    def submit(self, call: Call, label: str) -> Future[Outcome]:
        key = _key(call.stage)
        graph = {key: (Task(call, label),)}
        return self._pool.submit(lambda: _outcome(call, self._get(graph, key)))


class ClusterBackend(Backend):
    """Submits tasks to a distributed client. Dask recomputes whatever a lost worker held."""

    def __init__(self, client: Any, stack: ExitStack) -> None:
        self._client, self._stack, self._patience = client, stack, PATIENCE_SECONDS
        self._manned_at = time.monotonic()
        self._count_workers()

    def submit(self, call: Call, label: str) -> Future[Outcome]:
        from distributed import Future as Handle

        if self._client.status != "running":
            raise SchedulerLost
        handles = {i: arg for i, arg in enumerate(call.args) if isinstance(arg, Handle)}
        plain = tuple(None if i in handles else arg for i, arg in enumerate(call.args))
        task = Task(replace(call, args=plain, journal=None), label, tuple(handles))
        handle = self._client.submit(task, *handles.values(), key=_key(call.stage))
        # On the client's event loop, results are fetched side by side and hold nothing up.
        fetching = _fetch(handle, call.keep)
        return asyncio.run_coroutine_threadsafe(fetching, self._client.loop.asyncio_loop)

    def attend(self) -> None:
        if time.monotonic() - self._counted_at > min(_RECOUNT_SECONDS, self._patience):
            self._count_workers()

    def share(self, value: Any) -> Any:
        # Unlike scattered data, a task's result comes back after every worker has died.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            handle = self._client.submit(partial(_identity, value), key=_key("load"))
        self._stack.callback(handle.release)
        return handle

    def _count_workers(self) -> None:
        if self._client.status != "running":
            raise SchedulerLost
        threads, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        self.workers = max(1, threads, dask.config.get(EXPECTED_WORKERS, 1))
        if threads:
            self._manned_at, self._patience = self._counted_at, PATIENCE_SECONDS
        elif (waited := self._counted_at - self._manned_at) > self._patience:
            self._patience = 4 * waited
            emit(
                Notice(
                    f"No worker for {waited / 60:.0f} minutes; still waiting. Check that the jobs "
                    "or pods are queued, and if they have ended, read their logs."
                )
            )


async def _fetch(handle: Any, keep: bool) -> Outcome:
    kept = False
    try:
        kept = keep and await handle.exception() is None and not handle.cancelled()
        return Outcome(handle) if kept else await handle
    except CancelledError as error:
        raise SchedulerLost from error
    finally:
        if not kept:
            handle.release()


def _identity(value: Any) -> Any:
    return value


def active_backend(stack: ExitStack) -> Backend:
    """The backend for the active client or `scheduler` setting, as Dask's collections choose."""
    if inside_task():
        return SerialBackend()
    stack.enter_context(threadpool_limits(1))
    workers = dask.config.get("num_workers", None) or CPU_COUNT
    if dask.config.get("scheduler", None) in ("processes", "multiprocessing"):
        return ClusterBackend(stack.enter_context(local_cluster(workers)), stack)
    get = get_scheduler() or dask.threaded.get
    owner = getattr(get, "__self__", None)
    if "distributed" in sys.modules and isinstance(owner, sys.modules["distributed"].Client):
        return ClusterBackend(owner, stack)
    if get is dask.local.get_sync:
        return SerialBackend()
    if get is dask.threaded.get:
        get = partial(dask.local.get_sync, callbacks=())
    return LocalBackend(get, workers, stack)
