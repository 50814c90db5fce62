"""The default search: each voter has its own trees and its own pool of features.

A bag is all trees but one inner fold. Voters are ranked, searched and fitted on their bag alone,
so their margins on the trees that it leaves out are unbiased, and can weigh and calibrate them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stacking import fit_stack
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.ranking import Ranker, RankerName
from die1va_dask.models.ensemble import Ensemble, Voter
from die1va_dask.preparation.folds import deal_folds
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.training import Training, labels_for
from die1va_dask.scoring.problem import class_weights
from die1va_dask.scoring.ridge import GrowingRidge
from die1va_dask.scoring.smooth import SmoothRule
from die1va_dask.search.sequential import Sequential
from die1va_dask.search.trail import drive

FOCUSED, BROAD, SPARSE = KINDS = range(3)
"""Sparse and focused voters draw their pools from the top of the filter's ranking, and broad ones
from anywhere. A sparse voter takes only features that gain more than the luckiest noise would. So
they find a few strong features, where broad ones gather many weak ones."""

_POOL = 300
_RANKED = 1200
_RIDGE_PENALTY = 0.03  # per row
_TILT = 0.25  # a little towards rare species, which costs next to no overall accuracy
_BALANCE = 0.25  # of the way to balanced class weights


class Bag(NamedTuple):
    voters: list[Voter]
    """Their features are numbered as in the prepared matrix."""
    left_out: np.ndarray
    margins: np.ndarray
    """Kinds by left-out rows by classes."""
    candidates: int


class Bags(NamedTuple):
    bags: list[Bag]
    candidates: int


@dataclass(frozen=True)
class BaggedSearch:
    ranker: RankerName
    n_sets: int
    max_features: int
    cv: int

    @property
    def _bags(self) -> int:
        return min(self.cv, max(5, self.n_sets // len(KINDS)))

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        count = min(self._bags, -(-self.n_sets // len(KINDS)))
        bags = [stages.add("refine", self._search_bag, training, bag, job) for bag in range(count)]
        return stages.add("gather", _gather, *bags)

    def _search_bag(self, training: Training, bag: int, job: Job) -> Bag:
        rng = np.random.default_rng(child_seed(job.seed, bag))
        rows, left_out = self._rows(training, bag, job.seed, rng)
        matrix = Matrix(training.matrix.values.take(rows, axis=1), training.matrix.unit)
        numbers = [v for v in range(self.n_sets) if v // len(KINDS) % self._bags == bag]
        margins = np.full((len(numbers), len(left_out), training.classes), np.nan)
        labels, voters, candidates = training.labels[rows], [], 0
        for species in range(training.classes):
            own = labels_for(labels, species)
            if own.all() or not own.any():
                continue
            ranking = Ranker(self.ranker, job.seed).rank(matrix, labels, _RANKED, species).order
            signs, weights = 2.0 * own - 1, class_weights(own, True)[own] ** _BALANCE
            weights /= weights.mean()
            for place, number in enumerate(numbers):
                kind = number % len(KINDS)
                pool = _draw_pool(ranking, len(matrix), kind, rng)
                values = matrix.values[pool] / np.float32(matrix.unit)
                ridge = GrowingRidge(values, signs, weights, _RIDGE_PENALTY * len(rows))
                size = min(self.max_features, len(pool))
                luck = 2 * np.log(len(matrix)) / len(rows) if kind == SPARSE else 0.0
                free = tuple(range(len(pool)))
                search = Sequential("forward", free, size=size, tolerance=0.0, share=min(luck, 0.9))
                found = drive(search.search(), lambda request, r=ridge: r.additions(*request))  # type: ignore[misc]
                features = pool[list(found.best.features)]
                rule = SmoothRule.fit(matrix.take(features), signs, weights, rng)
                margins[place, :, species] = rule.judge(training.matrix.take(features)[left_out])[
                    1
                ][:, 1]
                voters.append(Voter(species, features, rule, True, found.best.loss, kind))
                candidates += job.announce("refine", species, found).trail.candidates
        kinds = np.array(numbers) % len(KINDS)
        by_kind = [
            margins[kinds == kind].mean(axis=0) if kind in kinds else np.nan * margins[0]
            for kind in KINDS[: self.n_sets]
        ]
        return Bag(voters, left_out, np.stack(by_kind), candidates)

    def _rows(
        self, training: Training, bag: int, seed: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """One model of each tree in the bag, so that leaving out a row leaves out a tree."""
        folds = training.matrix.remember(
            ("bags", self._bags, seed),
            lambda: deal_folds(
                training.labels, training.units, self._bags, np.random.default_rng(seed)
            ),
        )
        shuffled = rng.permutation(np.flatnonzero(folds != bag))
        firsts = np.unique(training.trees[shuffled], return_index=True)[1]
        return np.sort(shuffled[firsts]), np.flatnonzero(folds == bag)


def _gather(*bags: Bag) -> Bags:
    return Bags(list(bags), sum(bag.candidates for bag in bags))


def _draw_pool(
    ranking: np.ndarray, features: int, kind: int, rng: np.random.Generator
) -> np.ndarray:
    size = min(_POOL, features)
    if kind == BROAD:
        return rng.choice(features, size, replace=False)
    waits = rng.exponential(size=len(ranking)) * (np.arange(len(ranking)) + 10)
    return ranking[np.sort(np.argsort(waits)[:size])]


def assemble(training: Training, bags: list[Bag], balanced: bool) -> Ensemble:
    voters = sorted((voter for bag in bags for voter in bag.voters), key=lambda v: v.species)
    if not voters:
        raise InputError("too few trees: leaving any out leaves a single species")
    used = np.unique(np.concatenate([voter.features for voter in voters]))
    margins = np.full((len(bags[0].margins), len(training.labels), training.classes), np.nan)
    for bag in bags:
        margins[:, bag.left_out] = bag.margins
    per_model = 1 / np.bincount(training.trees)[training.trees]
    stack = fit_stack(margins, training.labels, per_model, 1.0 if balanced else _TILT)
    placed = tuple(replace(v, features=np.searchsorted(used, v.features)) for v in voters)
    return Ensemble(training.classes, training.scaling(used), placed, stack)
