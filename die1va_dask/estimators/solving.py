"""The two drivers of a search: all of it in one task, or each batch of candidates as a task."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from die1va_dask.filters.ranking import Ranker
from die1va_dask.filters.scatter import Scatter, joint_fisher_gains
from die1va_dask.preparation.folds import inner_folds
from die1va_dask.preparation.training import ALL_SPECIES, Training, labels_for
from die1va_dask.runtime.events import Searched, emit
from die1va_dask.runtime.granularity import Split
from die1va_dask.runtime.plan import Call, Plan, drive
from die1va_dask.scoring.problem import Problem
from die1va_dask.scoring.rounds import scorer_over
from die1va_dask.scoring.scorer import Member, Scorer
from die1va_dask.search.trail import Add, Found, Remove, Request, Rerank, Score, Search

_COSTLY_BATCH = 4  # at 30 ms or more each, a task of over 100 ms
_CHEAP_BATCH = 256


@dataclass(frozen=True)
class Target:
    """What a search separates, with which member and on which inner folds. Small to send."""

    member: Member
    species: int
    balanced: bool
    cv: int
    seed: int
    mean_of_folds: bool = False

    def scorer(self, training: Training) -> Scorer:
        labels = labels_for(training.labels, self.species)
        member = self.member.reading(training.names, training.columns)
        if training.rounds:
            return scorer_over(training.rounds, member, training.matrix, labels, self.balanced)
        key = ("folds", self.species, self.cv, self.seed)
        folds = training.matrix.remember(
            key, lambda: inner_folds(labels, training.units, self.cv, self.seed)
        )
        problem = Problem(labels, folds, self.balanced, self.mean_of_folds)
        return member.scorer(training.matrix, problem)

    def look_ahead(self, split: Split) -> tuple[int, ...]:
        """How many candidates of a ranking to score before reading their losses."""
        if split.candidates:
            return (self.batch * min(split.workers, 64),)
        return (1,) if self.member.costly else self.member.look_ahead

    @property
    def batch(self) -> int:
        return _COSTLY_BATCH if self.member.costly else _CHEAP_BATCH


def search_call(
    stage: str, name: str, training: Any, target: Target, start: Callable[[], Any], split: Split
) -> Call:
    """A call that runs the search `start()`, and gives its `Found` in plain form.

    `name` tells the search from all others of a fit, so that a resumed run finds its losses.
    """
    if split.candidates:
        return Call(stage, _as_tasks, (training, target, start, name), expand=True, memo=name)
    return Call(stage, _in_one_task, (training, target, start), memo=name)


def announce(stage: str, species: int, found: Found, classes: tuple[str, ...]) -> Found:
    name = "all species" if species == ALL_SPECIES else classes[species]
    emit(Searched(stage, name, [move.loss for move in found.trail.moves], found.trail.candidates))
    return found


def top_features(training: Training, ranker: Ranker, species: int, count: int) -> list[int]:
    return ranker.rank(training.matrix, training.labels, count, species).order.tolist()


def _in_one_task(training: Training, target: Target, start: Callable[[], Search[Found]]) -> Any:
    return drive(start(), _Answerer(training, target)).to_plain()


def _as_tasks(
    training: Any, target: Target, start: Callable[[], Search[Found]], name: str
) -> Plan[Any]:
    search, answer = start(), None
    while True:
        try:
            request = search.send(answer)  # type: ignore[arg-type]
        except StopIteration as stop:
            return stop.value.to_plain()
        parts = _parts(request, target.batch)
        answer = np.concatenate((yield [score_call(name, training, target, p) for p in parts]))


def _parts(request: Request, size: int) -> Iterator[Request]:
    if isinstance(request, Rerank):
        yield request
    elif isinstance(request, Score):
        for start in range(0, len(request.subsets), size):
            yield request._replace(subsets=request.subsets[start : start + size])
    else:
        for start in range(0, len(request.features), size):
            yield request._replace(features=request.features[start : start + size])


def score_call(name: str, training: Any, target: Target, request: Request) -> Call:
    """A call that answers one request, as a list."""
    args = (training, target, request)
    if isinstance(request, Rerank):
        return Call("rank", _answer_part, args)
    fields = [field.tolist() if isinstance(field, np.ndarray) else field for field in request]
    return Call("score", _answer_part, args, memo=f"{name} {type(request).__name__} {fields}")


def _answer_part(training: Training, target: Target, request: Request) -> list[float]:
    return _Answerer(training, target)(request).tolist()


@dataclass
class _Answerer:
    training: Training
    target: Target

    @cached_property
    def _scorer(self) -> Scorer:
        return self.target.scorer(self.training)

    @cached_property
    def _scatter(self) -> Scatter:
        return Scatter(self.training.matrix, self.training.labels, self.target.species)

    def __call__(self, request: Request) -> np.ndarray:
        match request:
            case Score():
                return self._scorer.losses(*request)
            case Add():
                return self._scorer.additions(*request)
            case Remove():
                return self._scorer.removals(*request)
            case Rerank(base, most):
                gains = joint_fisher_gains(self._scatter, base)
                gains[list(base)] = -1
                count = min(most, len(gains) - len(base))
                contenders = np.flatnonzero(gains >= np.partition(gains, -count)[-count])
                return contenders[np.argsort(-gains[contenders], kind="stable")[:count]]
