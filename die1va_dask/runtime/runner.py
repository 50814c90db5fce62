"""Advances many plans together on the client, and runs their calls as Dask tasks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, Self

from die1va_dask.runtime.backends import ClusterBackend, SchedulerLost, active_backend
from die1va_dask.runtime.events import current_label, emit
from die1va_dask.runtime.plan import Call, Journal, Plan
from die1va_dask.runtime.task import Outcome

TASKS_PER_WORKER = 2
"""New work is drawn only while fewer tasks than this wait per worker, so memory stays flat."""

_outer_journal: ContextVar[Journal | None] = ContextVar("outer_journal", default=None)


@contextmanager
def journaling(journal: Journal) -> Iterator[None]:
    """Give `journal` to the calls that run within, unless they bring their own."""
    token = _outer_journal.set(journal)
    try:
        yield
    finally:
        _outer_journal.reset(token)


@dataclass(eq=False)
class _Node:
    """A call that has begun: one task, or a plan that waits for the calls that it yielded."""

    call: Call
    parent: "_Node | None"
    position: int
    journal: Journal | None
    label: str
    plan: Plan[Any] | None = None
    results: list[Any] = field(default_factory=list)
    waiting: int = 0
    error: Exception | None = None
    seconds: float = 0.0


class Runner:
    """Runs calls on the active Dask scheduler. Use it as a context manager."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._backend = active_backend(stack)
            self._stack = stack.pop_all()
        self._finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        self._futures: dict[Future[Outcome], _Node] = {}
        self._ready: deque[_Node] = deque()
        self._results: deque[tuple[Call, Any]] = deque()
        return self

    def __exit__(self, *details: object) -> None:
        while self._futures:
            self._futures.popitem()[0].cancel()
        self._stack.close()

    @property
    def workers(self) -> int:
        return self._backend.workers

    @property
    def is_local(self) -> bool:
        """Whether tasks run in this process, and so in its memory."""
        return not isinstance(self._backend, ClusterBackend)

    def share(self, value: Any) -> Any:
        return self._backend.share(value)

    def run(self, call: Call) -> Any:
        [(_, result)] = self.completed([call])
        return result

    def completed(
        self, calls: Iterable[Call], meanwhile: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[Call, Any]]:
        """Each call with its result, as they finish. Calls are drawn as workers need them.

        `meanwhile` is called whenever the workers have their tasks and the client is to wait.
        """
        remaining = iter(calls)
        while True:
            while self._ready:
                self._advance(self._ready.popleft())
            while self._results:
                yield self._results.popleft()
            hungry = len(self._futures) < TASKS_PER_WORKER * self.workers
            if hungry and self._finished.empty() and (call := next(remaining, None)):
                self._begin(call, None, 0)
            elif self._futures:
                if self._finished.empty():
                    meanwhile()
                    self._backend.attend()
                self._collect()
            else:
                return

    def _begin(self, call: Call, parent: _Node | None, position: int) -> None:
        journal = call.journal or (parent.journal if parent else _outer_journal.get())
        node = _Node(
            call, parent, position, journal, call.label or (parent.label if parent else "")
        )
        if journal and call.memo and (known := journal.get(call.memo)) is not None:
            node.journal, (result, node.seconds) = None, known
            self._finish(node, result)
        elif call.expand:
            self._ready.append(node)
        else:
            future = self._backend.submit(call, node.label)
            self._futures[future] = node
            future.add_done_callback(self._finished.put)

    def _collect(self) -> None:
        try:
            future = self._finished.get(timeout=0.5)  # Windows cannot interrupt a plain wait
        except Empty:
            return
        node = self._futures.pop(future)
        try:
            outcome = future.result()
        except SchedulerLost:
            raise
        except Exception as error:
            self._finish(node, None, error)
            return
        node.seconds = outcome.seconds
        for event in outcome.events:
            emit(event)
        self._finish(node, outcome.result)

    def _advance(self, node: _Node) -> None:
        """Hand a plan its results, or the first error among them, and begin what it asks next."""
        results, error, node.error = node.results, node.error, None
        token = current_label.set(node.label)
        try:
            if node.plan is None:
                node.plan = node.call.function(*node.call.args)
                calls = next(node.plan)
            else:
                calls = node.plan.throw(error) if error else node.plan.send(results)
        except StopIteration as stop:
            self._finish(node, stop.value)
        except Exception as raised:
            self._finish(node, None, raised)
        else:
            node.results, node.waiting = [None] * len(calls), len(calls)
            if not calls:
                self._ready.append(node)
            for position, call in enumerate(calls):
                self._begin(call, node, position)
        finally:
            current_label.reset(token)

    def _finish(self, node: _Node, result: Any, error: Exception | None = None) -> None:
        if node.journal and node.call.memo and not error:
            node.journal.put(node.call.memo, [result, node.seconds])
        if node.call.timed:
            result = (result, node.seconds)
        parent = node.parent
        if parent is None:
            if error:
                raise error
            self._results.append((node.call, result))
            return
        parent.results[node.position] = result
        parent.error = parent.error or error
        parent.seconds += node.seconds
        parent.waiting -= 1
        if not parent.waiting:
            self._ready.append(parent)
