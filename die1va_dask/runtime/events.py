"""One stream of progress events, which the terminal, the run's log and the live page all read."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

HEARTBEAT_SECONDS = 3.0


@dataclass(frozen=True)
class Started:
    """A command has begun. What a log holds above this came from earlier ones."""

    host: str = ""
    pid: int = 0


@dataclass(frozen=True)
class Alive:
    """Logged every few seconds, since a command that is killed cannot say so."""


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
    method: str = ""


@dataclass(frozen=True)
class FoldScored:
    """A method named `right` of the `trees` in one held-out fold rightly."""

    method: str
    right: int
    trees: int


@dataclass(frozen=True)
class FoldsResumed:
    """What `FoldScored` said of each of the method's folds that an earlier command finished."""

    method: str
    right: list[int]
    trees: list[int]


@dataclass(frozen=True)
class MethodFailed:
    """One of the study's `methods` has failed, so `fits_left` of its fits will not be made."""

    method: str
    error: str
    fits_left: int
    methods: int


@dataclass(frozen=True)
class ClusterStarted:
    dashboard: str


@dataclass(frozen=True)
class Notice:
    """Something that the user should read."""

    text: str


@dataclass(frozen=True)
class Published:
    """The results are in the run's folder, and these files there show them."""

    pages: list[str]


@dataclass(frozen=True)
class Halted:
    """Why the command ends early: the name of a signal, or an error. Neither if a method failed."""

    signal: str = ""
    error: str = ""


@dataclass(frozen=True)
class Ended:
    complete: bool


Event = (
    Started
    | Alive
    | Planned
    | Advanced
    | Searched
    | FoldScored
    | FoldsResumed
    | MethodFailed
    | ClusterStarted
    | Notice
    | Published
    | Halted
    | Ended
)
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


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Add each event to `path` as a line of JSON."""
    with path.open("a", encoding="utf-8", newline="\n", buffering=1) as file:
        if file.tell():
            file.write("\n")  # never go on from a line that a kill has cut

        writing = threading.Lock()

        def write(event: Event) -> None:
            with writing:
                fields = {"event": type(event).__name__, "time": time.time(), **vars(event)}
                file.write(json.dumps(fields) + "\n")

        write(Started(socket.gethostname(), os.getpid()))
        with listening(write), _heartbeat(write):
            yield


@contextmanager
def _heartbeat(listener: Listener) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # a full disk is for the run itself to report
                listener(Alive())

    thread = threading.Thread(target=beat, name="die1va heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def from_line(line: str | bytes) -> tuple[Event, float]:
    """An event from the log, and when it happened."""
    fields = json.loads(line)
    kind, moment = _KINDS[fields.pop("event")], fields.pop("time")
    return kind(**fields), moment
