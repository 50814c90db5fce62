"""What a Dask worker runs: one call, with its timing and events sent back beside the result."""

import sys
import time
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any

from die1va_dask.runtime.events import Event, current_label, listening
from die1va_dask.runtime.plan import Call, run_here

_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


@dataclass
class Outcome:
    result: Any
    seconds: float = 0.0
    events: tuple[Event, ...] = ()


@dataclass
class Task:
    """A call whose arguments are hidden from Dask, but for the handles that it must resolve."""

    call: Call
    label: str
    handle_positions: tuple[int, ...] = ()

    def __call__(self, *handled: Any) -> Any:
        args = list(self.call.args)
        for position, value in zip(self.handle_positions, handled, strict=True):
            args[position] = value
        outcome = copy_context().run(self._run, tuple(args))
        return outcome.result if self.call.keep else outcome

    def _run(self, args: tuple[Any, ...]) -> Outcome:
        _inside_task.set(True)
        current_label.set(self.label)
        events: list[Event] = []
        start = time.perf_counter()
        with listening(events.append, alone=True):
            result = run_here(Call(self.call.stage, self.call.function, args))
        return Outcome(result, time.perf_counter() - start, tuple(events))


def inside_task() -> bool:
    """Whether this thread runs a task, ours or a user's. Tasks never launch tasks."""
    if _inside_task.get():
        return True
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
