"""Work described as generators, so that one piece of code runs in a task or as many tasks.

A plan yields a list of calls that may run side by side, and is sent their results in order.
"""

import inspect
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Journal(Protocol):
    """Results that outlive the process, by key."""

    def get(self, key: str) -> Any | None: ...

    def put(self, key: str, value: Any) -> None: ...


@dataclass(frozen=True)
class Call:
    """`function(*args)`, which returns a result or a plan. `stage` names the Dask task."""

    stage: str
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    expand: bool = False
    """The client advances this plan, and each of its calls becomes a task."""
    keep: bool = False
    """The result stays on the workers. The plan gets a handle, to pass in other calls' args."""
    timed: bool = False
    """The plan gets (result, seconds of computing)."""
    memo: str | None = None
    """The key under which the nearest journal keeps the result: within a fit, plain JSON."""
    journal: Journal | None = None
    label: str = ""
    """What the events of this call, and of all below it, are about."""


Plan = Generator[Sequence[Call], list[Any], T]


def run_here(call: Call) -> Any:
    """Run a call, and every call below it, one after another in this thread."""
    start = time.perf_counter()
    result = call.function(*call.args)
    if inspect.isgenerator(result):
        result = drive(result, lambda calls: [run_here(inner) for inner in calls])
    return (result, time.perf_counter() - start) if call.timed else result


def drive(generator: Generator[Any, Any, T], answer: Callable[[Any], Any]) -> T:
    """Send a generator the answer to each thing that it yields, and give what it returns."""
    reply = None
    while True:
        try:
            request = generator.send(reply)
        except StopIteration as stop:
            return stop.value
        reply = answer(request)
