"""Advances many plans together on the client, and runs their calls as Dask tasks."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, Self

from die1va_dask.runtime.backends import ClusterBackend, active_backend
from die1va_dask.runtime.events import current_label, emit
from die1va_dask.runtime.plan import Call, Journal, Plan

TASKS_PER_WORKER = 2
"""New work is drawn only while fewer tasks than this wait per worker, so memory stays flat."""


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
        self._stack = ExitStack()
        self._backend = active_backend(self._stack)
        self._finished: SimpleQueue[tuple[_Node, Any]] = SimpleQueue()
        self._futures: dict[_Node, Any] = {}
        self._ready: deque[_Node] = deque()
        self._results: deque[tuple[Call, Any]] = deque()
        return self

    def __exit__(self, *details: object) -> None:
        self._futures.clear()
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

    def completed(self, calls: Iterable[Call]) -> Iterator[tuple[Call, Any]]:
        """Each call with its result, as they finish. Calls are drawn as workers need them."""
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
                self._collect()
            else:
                return

    def _begin(self, call: Call, parent: _Node | None, position: int) -> None:
        journal = call.journal or (parent.journal if parent else None)
        node = _Node(
            call, parent, position, journal, call.label or (parent.label if parent else "")
        )
        if journal and call.memo and (known := journal.get(call.memo)) is not None:
            node.journal, (result, node.seconds) = None, known
            self._finish(node, result)
        elif call.expand:
            self._ready.append(node)
        else:
            self._futures[node] = self._backend.submit(
                call, node.label, lambda future: self._finished.put((node, future))
            )

    def _collect(self) -> None:
        try:
            node, future = self._finished.get(timeout=0.5)  # Windows cannot interrupt a plain wait
        except Empty:
            return
        del self._futures[node]
        try:
            outcome = self._backend.outcome(node.call, future)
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
