"""Giving graphs to whichever Dask scheduler is active, and taking their results as they come."""

import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import Any, TypeVar

import dask
from dask.base import get_scheduler
from dask.callbacks import local_callbacks
from dask.delayed import Delayed
from dask.local import get_sync
from dask.system import CPU_COUNT

from die1va_dask.runtime.events import emit
from die1va_dask.runtime.nesting import inside_task
from die1va_dask.runtime.process import keeping_warning_filters, one_blas_thread
from die1va_dask.runtime.schedulers import EXPECTED_WORKERS, local_cluster
from die1va_dask.runtime.tasks import Outcome

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

# Workers idle at the end of a window, for under a hundredth of it at this size.
_RESULTS_PER_WORKER_IN_A_WINDOW = 64

_own_cluster = RLock()
"""Held while a call runs processes of its own. They end with it, so other threads must wait."""


@contextmanager
def scheduling() -> Iterator[None]:
    """What all computing happens within."""
    with one_blas_thread, keeping_warning_filters, ExitStack() as stack:
        # Dask's own pool of processes would start anew, and copy the matrix, for every graph.
        if not inside_task():
            with _own_cluster:
                if dask.config.get("scheduler", None) in ("processes", "multiprocessing"):
                    stack.enter_context(_own_cluster)
                    stack.enter_context(local_cluster(worker_count()))
        yield


def active_client() -> Any | None:
    """The client of the cluster that tasks go to, or None if they run in this process."""
    client_class = getattr(sys.modules.get("distributed"), "Client", None)
    if client_class is None or inside_task():
        return None
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, client_class) else None


def worker_count() -> int:
    """How many tasks can run at once, or will when an adaptive cluster has grown."""
    if client := active_client():
        return max(sum(client.nthreads().values()), dask.config.get(EXPECTED_WORKERS, 1))
    if inside_task() or get_scheduler() is get_sync:
        return 1
    return dask.config.get("num_workers", None) or CPU_COUNT


def compute(task: Delayed) -> Any:
    """The value of one task."""
    values = []

    def receive(_: None, outcome: Outcome) -> None:
        relay_events(outcome)
        values.append(outcome.result())

    compute_each([{None: task}], receive)
    return values[0]


def relay_events(outcome: Outcome) -> None:
    """Emit, here, the events of a task and of all that it depended on."""
    for trace in outcome.traces.values():
        for event in trace.events:
            emit(event)


def compute_each(
    graphs: Iterable[Mapping[K, Delayed]], receive: Callable[[K, Outcome], None]
) -> None:
    """Hand each wanted task's outcome to `receive`, in this thread, as soon as it is done.

    A graph is given as its wanted tasks, under any names. Graphs are drawn a window at a time, so
    a large study starts at once, and its memory does not grow.
    """
    if client := active_client():
        from die1va_dask.runtime.remote import compute_on_cluster

        compute_on_cluster(client, graphs, receive, worker_count)
        return
    window: dict[K, Delayed] = {}
    size = _RESULTS_PER_WORKER_IN_A_WINDOW * worker_count()
    for graph in graphs:
        window |= graph
        if len(window) >= size:
            _compute_here(window, receive)
            window = {}
    _compute_here(window, receive)


def _compute_here(wanted: dict[K, Delayed], receive: Callable[[K, Outcome], None]) -> None:
    names = {task.key: name for name, task in wanted.items()}
    failures: set[Outcome] = set()

    def hand_over(key: Hashable, outcome: Outcome) -> None:
        if key in names:
            try:
                receive(names.pop(key), outcome)
            finally:  # Dask holds every outcome until the window ends
                outcome.value = outcome.error = None

    def after_task(key: Hashable, outcome: Outcome, _graph: Any, state: Any, _worker: Any) -> None:
        hand_over(key, outcome)
        if outcome.error is not None:
            failures.add(outcome)
        # A traceback holds the task's matrix and its outcome, a cycle that would outlive the fold.
        for passed_on in [each for each in failures if each not in state["cache"].values()]:
            passed_on.error = None
            failures.remove(passed_on)

    outcomes = _compute_with_callback(list(wanted.values()), after_task)
    for task, outcome in zip(wanted.values(), outcomes, strict=True):
        hand_over(task.key, outcome)  # on a scheduler that takes no callbacks


def _compute_with_callback(tasks: list[Delayed], posttask: Callable[..., None]) -> tuple[Any, ...]:
    """`with Callback()` is for the whole process, so another thread's graph could take ours."""
    scheduler = get_sync if inside_task() else get_scheduler(cls=Delayed)
    if not inspect.getfullargspec(scheduler).varkw:  # a user's own, which takes no options
        return dask.compute(*tasks, scheduler=scheduler)
    ours = (None, None, None, posttask, None)  # start, start_state, pretask, posttask, finish
    with local_callbacks() as users:
        return dask.compute(*tasks, scheduler=scheduler, callbacks=[*users, ours])


def with_shared(value: Any, attempt: Callable[[Any], T]) -> T:
    """Call `attempt` with what tasks should be given for `value`, which each worker gets once."""
    if client := active_client():
        from die1va_dask.runtime.remote import with_shared_on_cluster

        return with_shared_on_cluster(client, value, attempt)
    return attempt(value)


def kept(value: Any) -> Any:
    """A task that is computed once, and stays where it is for many graphs to use."""
    if not isinstance(value, Delayed):
        return value
    return value.persist(scheduler=get_sync if inside_task() else None)
