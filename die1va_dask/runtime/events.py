"""One stream of progress events, which the terminal, the run's log and the live page all read."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

current_label: ContextVar[str] = ContextVar("current_label", default="")


@dataclass(frozen=True)
class Planned:
    """A stage has `total` steps, of which `done` were finished by an earlier run."""

    stage: str
    total: int
    done: int = 0


@dataclass(frozen=True)
class Advanced:
    stage: str
    count: int = 1


@dataclass(frozen=True)
class Searched:
    """A search for one species has ended; `losses` holds its loss after each move."""

    stage: str
    species: str
    losses: list[float]
    candidates: int
    method: str = field(default_factory=current_label.get)


@dataclass(frozen=True)
class FoldScored:
    """A method named `right` of the `trees` in one held-out fold rightly."""

    method: str
    right: int
    trees: int


@dataclass(frozen=True)
class ClusterStarted:
    dashboard: str


@dataclass(frozen=True)
class Notice:
    """Something that the user should read."""

    text: str


@dataclass(frozen=True)
class Ended:
    complete: bool


Event = Planned | Advanced | Searched | FoldScored | ClusterStarted | Notice | Ended
Listener = Callable[[Event], object]

_KINDS = {kind.__name__: kind for kind in Event.__args__}
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def emit(event: Event) -> None:
    for listener in _listeners.get():
        listener(event)


@contextmanager
def listening(listener: Listener, *, alone: bool = False) -> Iterator[None]:
    """Hand this thread's events to `listener`, and if `alone` to nobody else."""
    token = _listeners.set((listener,) if alone else (*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


def to_line(event: Event, time: float) -> str:
    return json.dumps({"event": type(event).__name__, "time": time, **vars(event)}) + "\n"


def from_line(line: str) -> tuple[Event, float]:
    fields = json.loads(line)
    kind, time = _KINDS[fields.pop("event")], fields.pop("time")
    return kind(**fields), time
