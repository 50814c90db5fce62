"""What a run's events add up to, in bounded memory however many there are."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from die1va_dask.runtime.events import (
    Advanced,
    ClusterStarted,
    Ended,
    Event,
    FoldScored,
    FoldsResumed,
    Halted,
    MethodFailed,
    Notice,
    Planned,
    Published,
    Searched,
    Started,
)

KEPT_TRAILS = 8
KEPT_FOLDS = 200
_KEPT_SECONDS = 600
_KEPT_NOTICES = 12
_TRAIL_POINTS = 40
_RATE_SECONDS = 10


@dataclass
class Stage:
    total: int
    resumed: int
    started: float
    advanced: float
    done: int
    dropped: int = 0
    """Steps that will not be made, since their method has failed."""

    @property
    def left(self) -> int:
        return self.total - self.done - self.dropped

    def seconds_left(self, now: float) -> float | None:
        """At the mean pace of the steps that this run has made, if it has made any."""
        if self.done == self.resumed:
            return None
        pace = (self.advanced - self.started) / (self.done - self.resumed)
        return max(pace * self.left - min(now - self.advanced, pace), 0)


@dataclass
class MethodProgress:
    folds: int = 0
    right: int = 0
    trees: int = 0
    scores: deque[tuple[int, float, float]] = field(
        default_factory=lambda: deque(maxlen=KEPT_FOLDS)
    )
    """Of the latest folds: its number, its accuracy, and the accuracy of all up to it."""
    trails: dict[str, deque[list[tuple[int, float]]]] = field(default_factory=dict)
    """Per species, the moves and losses of its latest searches."""
    refines: bool = False

    def add_fold(self, right: int, trees: int) -> None:
        self.folds += 1
        self.right += right
        self.trees += trees
        self.scores.append((self.folds, right / trees, self.right / self.trees))

    def add_search(self, search: Searched) -> None:
        """Searches for seeds count only for a method that refines none."""
        refining = search.stage != "seed"
        if refining and not self.refines:
            self.refines, self.trails = True, {}
        if search.losses and refining == self.refines:
            moves, last = len(search.losses), len(search.losses) - 1
            kept = [*range(0, last, moves // _TRAIL_POINTS + 1), last]
            trails = self.trails.setdefault(search.species, deque(maxlen=KEPT_TRAILS))
            trails.append([(move + 1, search.losses[move]) for move in kept])


class Progress:
    def __init__(self) -> None:
        self.events = self.candidates = 0
        self.started = self.latest = 0.0
        self.stages: dict[str, Stage] = {}
        self.methods: dict[str, MethodProgress] = {}
        self.notices: deque[str] = deque(maxlen=_KEPT_NOTICES)
        self.dashboard = ""
        self.command = Started()
        self.failures: list[MethodFailed] = []
        self.pages: list[str] = []
        self.halted: Halted | None = None
        self.ended: Ended | None = None
        self._totals: deque[tuple[float, int]] = deque(maxlen=_KEPT_SECONDS)

    def add(self, event: Event, moment: float) -> None:
        if self.ended:  # the heartbeat goes on while a cluster closes
            return
        self.events += 1
        self.started, self.latest = self.started or moment, moment
        match event:
            case Started():
                self.command = event
            case Planned(stage, total, done):
                self.stages[stage] = Stage(total, done, moment, moment, done)
                if not self.candidates:
                    self._totals.clear()
                    self._totals.append((moment, 0))
            case Advanced(stage, count) if stage in self.stages:
                self.stages[stage].done += count
                self.stages[stage].advanced = moment
            case Searched():
                self._method(event.method).add_search(event)
                self._count(event.candidates, moment)
            case FoldScored(method, right, trees):
                self._method(method).add_fold(right, trees)
            case FoldsResumed():
                for fold in zip(event.right, event.trees, strict=True):
                    self._method(event.method).add_fold(*fold)
            case MethodFailed():
                self.failures.append(event)
                self.methods.pop(event.method, None)  # its folds so far hold only some trees
                self.stages["fit"].dropped += event.fits_left
            case ClusterStarted(dashboard):
                self.dashboard = dashboard
            case Notice(text):
                self.notices.append(text)
            case Published(pages):
                self.pages = pages
            case Halted():
                self.halted = event
            case Ended():
                self.ended = event

    @property
    def every_method_failed(self) -> bool:
        return bool(self.failures) and len(self.failures) == self.failures[0].methods

    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        """Seconds into the run, and candidates per second, smoothed as searches end in bursts."""
        moments, totals = np.array(self._totals).reshape(-1, 2).T
        earlier = (np.searchsorted(moments, moments[1:] - _RATE_SECONDS, "right") - 1).clip(0)
        seconds = np.maximum(moments[1:] - moments[earlier], 1)
        return moments[1:] - self.started, (totals[1:] - totals[earlier]) / seconds

    def _method(self, name: str) -> MethodProgress:
        if name not in self.methods:
            self.methods[name] = MethodProgress()
        return self.methods[name]

    def _count(self, candidates: int, moment: float) -> None:
        """Keep the last total of each second."""
        self.candidates += candidates
        if len(self._totals) > 1 and int(self._totals[-1][0]) == int(moment):
            self._totals.pop()
        self._totals.append((moment, self.candidates))
