"""Answering a search's requests for losses from a prepared matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from die1va_dask.filters.ranking import Ranker
from die1va_dask.filters.scatter import Scatter, joint_fisher_gains
from die1va_dask.preparation.folds import inner_folds
from die1va_dask.preparation.training import ALL_SPECIES, Training, labels_for
from die1va_dask.runtime.events import Searched, emit
from die1va_dask.scoring.problem import Problem
from die1va_dask.scoring.rounds import scorer_over
from die1va_dask.scoring.scorer import Member, Scorer
from die1va_dask.search.trail import Add, Found, Remove, Request, Rerank, Score, Search, drive


@dataclass(frozen=True)
class Job:
    """What is known of one fit beside its data."""

    classes: tuple[str, ...]
    seed: int
    method: str = ""
    """The name that its events carry."""
    prepared: bool = False
    """Whether a selector runs as part of a classifier."""
    keeps_model: bool = False
    """Whether a study wants the fitted model back, and not only its votes."""
    final: bool = False
    """Whether the model is the user's, and so must know how far to trust itself."""

    def announce(self, stage: str, species: int, found: Found) -> Found:
        name = "all species" if species == ALL_SPECIES else self.classes[species]
        losses = [move.loss for move in found.trail.moves]
        emit(Searched(stage, name, losses, found.trail.candidates, self.method))
        return found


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


class PendingSearch(NamedTuple):
    """The search `start(*inputs)`, whose inputs may be tasks that have yet to run."""

    target: Target
    start: Callable[..., Search[Found]]
    inputs: tuple[Any, ...]


def run_search(
    training: Training,
    job: Job,
    stage: str,
    target: Target,
    start: Callable[..., Search[Found]],
    *inputs: Any,
) -> Found:
    """A whole search, in this thread."""
    return job.announce(stage, target.species, drive(start(*inputs), Answerer(training, target)))


def top_features(training: Training, ranker: Ranker, species: int, count: int) -> list[int]:
    return ranker.rank(training.matrix, training.labels, count, species).order.tolist()


@dataclass
class Answerer:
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
