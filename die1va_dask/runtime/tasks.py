"""The nodes of our Dask graphs: named calls that also bring back their time and their events."""

import pickle
import time
import traceback
import uuid
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import dask
from dask.delayed import Delayed
from dask.sizeof import sizeof

from die1va_dask.runtime.events import Event, listening
from die1va_dask.runtime.nesting import on_cluster_worker
from die1va_dask.runtime.process import one_thread_for_a_task

_numbers = count(16**12 - 1, -1)


class Trace(NamedTuple):
    seconds: float
    events: list[Event]


class Outcome:
    """What a task gave or raised. Dask does not look inside, so it also wraps plain arguments."""

    def __init__(self, value: Any = None, error: Exception | None = None) -> None:
        self.value, self.error = value, error
        self.traces: dict[str, Trace] = {}
        """Of the task and of all that it depends on, by key."""

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value

    def __sizeof__(self) -> int:
        return sizeof(self.value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) if self.error is None else vars(self) | {"error": _sendable(self.error)}


def _sendable(error: Exception) -> Exception:
    """An error that does not survive pickling would break a user's pool of processes for good."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        stand_in = RuntimeError(f"{type(error).__name__}: {error}")
        stand_in.add_note("".join(traceback.format_exception(error)))
        return stand_in
    return error


def task(stage: str, function: Callable[..., Any], *args: Any) -> Delayed:
    """`function(*args)` as a task named `stage`. It depends on those `args` that are tasks."""
    # Dask takes the greatest key first, so counting down keeps folds and files in their order.
    key = f"{stage}-{next(_numbers):012x}{uuid.uuid4().hex[:20]}"
    inputs = [arg if isinstance(arg, Delayed) else Outcome(arg) for arg in args]
    return dask.delayed(_run, name="run")(Outcome((key, function)), *inputs, dask_key_name=key)


def _run(call: Outcome, *inputs: Outcome) -> Outcome:
    key, function = call.value
    events: list[Event] = []
    start = time.perf_counter()
    try:
        with listening(events.append, alone=True), one_thread_for_a_task():
            outcome = Outcome(function(*(each.result() for each in inputs)))
    except Exception as error:
        # A cluster fails only the tasks that depend on this one; a local scheduler would drop all.
        if on_cluster_worker():
            raise
        return Outcome(error=error)
    for each in inputs:
        outcome.traces |= each.traces
    outcome.traces[key] = Trace(time.perf_counter() - start, events)
    return outcome
