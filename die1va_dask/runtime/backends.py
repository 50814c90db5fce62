"""Where tasks run: this thread, one of Dask's local schedulers, or a distributed cluster."""

import sys
import time
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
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

from die1va_dask.runtime.plan import Call
from die1va_dask.runtime.schedulers import EXPECTED_WORKERS, local_cluster
from die1va_dask.runtime.task import Outcome, Task, inside_task

Done = Callable[[Any], None]


def _key(stage: str) -> str:
    return f"{stage}-{uuid.uuid4().hex}"


class SerialBackend:
    """Runs each task at once, in the calling thread."""

    workers = 1

    def submit(self, call: Call, label: str, done: Done) -> Any:
        future: Future[Any] = Future()
        try:
            future.set_result(Task(call, label)())
        except Exception as error:
            future.set_exception(error)
        done(future)
        return future

    def outcome(self, call: Call, future: Any) -> Outcome:
        return Outcome(future.result()) if call.keep else future.result()

    def share(self, value: Any) -> Any:
        """A handle to pass in place of a large value, which each worker then receives once."""
        return value


class LocalBackend(SerialBackend):
    """Feeds a Dask `get` function from a pool of threads, so no task waits for a whole graph."""

    def __init__(self, get: Callable[..., Any], workers: int, stack: ExitStack) -> None:
        self.workers, self._get = workers, get
        # OpenMP's limit is per thread.
        self._pool = ThreadPoolExecutor(workers, "dask", threadpool_limits, (1, "openmp"))
        stack.callback(self._pool.shutdown, wait=False, cancel_futures=True)

    def submit(self, call: Call, label: str, done: Done) -> Any:
        key = _key(call.stage)
        future = self._pool.submit(self._get, {key: (Task(call, label),)}, key)
        future.add_done_callback(done)
        return future


class ClusterBackend(SerialBackend):
    """Submits tasks to a distributed client. Dask recomputes whatever a lost worker held."""

    def __init__(self, client: Any) -> None:
        self._client, self._threads, self._counted_at = client, 1, -float("inf")

    @property
    def workers(self) -> int:  # type: ignore[override]
        if time.monotonic() - self._counted_at > 5:
            self._threads, self._counted_at = (
                sum(self._client.nthreads().values()),
                time.monotonic(),
            )
        return max(1, self._threads, dask.config.get(EXPECTED_WORKERS, 1))

    def submit(self, call: Call, label: str, done: Done) -> Any:
        from distributed import Future as Handle

        handles = {i: arg for i, arg in enumerate(call.args) if isinstance(arg, Handle)}
        plain = tuple(None if i in handles else arg for i, arg in enumerate(call.args))
        task = Task(replace(call, args=plain, journal=None), label, tuple(handles))
        future = self._client.submit(task, *handles.values(), key=_key(call.stage))
        future.add_done_callback(done)
        return future

    def outcome(self, call: Call, future: Any) -> Outcome:
        if call.keep and future.status not in ("error", "cancelled"):
            return Outcome(future)
        return future.result()

    def share(self, value: Any) -> Any:
        # Unlike scattered data, a task's result comes back after every worker has died.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(partial(_identity, value), key=_key("load"))


def _identity(value: Any) -> Any:
    return value


def active_backend(stack: ExitStack) -> SerialBackend:
    """The backend for the active client or `scheduler` setting, as Dask's collections choose."""
    if inside_task():
        return SerialBackend()
    stack.enter_context(threadpool_limits(1))
    workers = dask.config.get("num_workers", None) or CPU_COUNT
    if dask.config.get("scheduler", None) in ("processes", "multiprocessing"):
        return ClusterBackend(stack.enter_context(local_cluster(workers)))
    get = get_scheduler() or dask.threaded.get
    owner = getattr(get, "__self__", None)
    if "distributed" in sys.modules and isinstance(owner, sys.modules["distributed"].Client):
        return ClusterBackend(owner)
    if get is dask.local.get_sync:
        return SerialBackend()
    if get is dask.threaded.get:
        get = partial(dask.local.get_sync, callbacks=())
    return LocalBackend(get, workers, stack)
