"""The default search: each voter has its own trees and its own pool of features.

A bag is all trees but one inner fold. Voters are ranked, searched and fitted on their bag alone,
so their margins on the trees that it leaves out are unbiased, and can weigh and calibrate them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from die1va_dask.estimators.bagged.joint import (
    KINDS,
    credit_from,
    diluted,
    faith_in_choices,
    fit_jointly,
)
from die1va_dask.estimators.bagged.other_tool import remeasured
from die1va_dask.estimators.bagged.survey import Bench, survey
from die1va_dask.estimators.bagged.voters import TURNS, BagData, SpeciesSearch, Suspects
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.ranking import Ranker, RankerName
from die1va_dask.models.committee import mean_margins
from die1va_dask.models.ensemble import Voter
from die1va_dask.preparation.folds import deal_folds, one_model_each
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.training import Training
from die1va_dask.search.trail import Found

_FEWEST_FOLDS = 5  # so that even a few voters see most trees
_BENCH_OF_TURN = (0, 0, 0, 0, 1, 1)  # if there are two
_LANDMARKS = (24, 64)  # the fewest and most for a voter
_ALL_LANDMARKS = 200_000  # shared by all voters, which keeps a model of many species small
_NO_MARGINS = np.zeros((0, 0, 0))


class Bag(NamedTuple):
    voters: list[Voter]
    """Their features are numbered as in the prepared matrix."""
    left_out: np.ndarray
    margins: np.ndarray
    """Kinds by left-out rows by classes; 0 where the bag has no such voter."""
    candidates: int
    remeasured_margins: np.ndarray = _NO_MARGINS
    """If there are two benches, the first one's on those rows as another tool might give them."""


class Bags(NamedTuple):
    bags: list[Bag]
    benches: list[Bench]
    candidates: int


@dataclass(frozen=True)
class BaggedSearch:
    ranker: RankerName
    n_sets: int
    max_features: int
    cv: int

    @property
    def _folds(self) -> int:
        return min(self.cv, max(_FEWEST_FOLDS, self.n_sets // len(TURNS)))

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        benches = stages.add("rank", survey, training, job.seed)
        count = min(self._folds, -(-self.n_sets // len(TURNS)))
        bags = [
            stages.add("refine", self._search_bag, training, benches, bag, job)
            for bag in range(count)
        ]
        return stages.add("gather", _gather, benches, *bags)

    def _search_bag(self, training: Training, benches: list[Bench], bag: int, job: Job) -> Bag:
        rng = np.random.default_rng(child_seed(job.seed, bag))
        folds = self._deal(training, job.seed)
        rows = one_model_each(training.trees, np.flatnonzero(folds != bag), rng)
        left_out = np.flatnonzero(folds == bag)
        if len(np.unique(training.labels[rows])) < 2:
            return Bag([], left_out[:0], _NO_MARGINS, 0)
        voters: list[Voter] = []
        joint: list[Voter] = []
        candidates, faith = 0, faith_in_choices(training)
        for number, bench in enumerate(benches):
            offered, kinds = bench.offer(rng), self._kinds(bag, number, len(benches))
            data = self._data(training, offered, rows, job.seed)
            for voter, found in _search_bench(data, bench, offered, kinds, rng):
                voters.append(on_bench(voter, number))
                candidates += job.announce("refine", voter.species, found).trail.candidates
            credit = diluted(credit_from(voters, len(training.matrix)), offered, faith, rng)
            fits = fit_jointly(training, rows, credit, offered, rng)
            joint += [on_bench(fit, number) for fit in fits]
        everyone = [*voters, *joint]
        margins = _margins(training, left_out, everyone)
        if len(benches) == 1:
            return Bag(voters, left_out, margins, candidates)
        remeasured_margins = _remeasured_margins(training, left_out, everyone, rng)
        return Bag(voters, left_out, margins, candidates, remeasured_margins)

    def _data(
        self, training: Training, offered: np.ndarray, rows: np.ndarray, seed: int
    ) -> BagData:
        landmarks = _ALL_LANDMARKS // (self.n_sets * training.classes)
        return BagData(
            Matrix(training.matrix.scores(offered, rows)),
            training.labels[rows],
            Ranker(self.ranker, seed),
            self.max_features,
            int(np.clip(landmarks, *_LANDMARKS)),
        )

    def _kinds(self, bag: int, bench: int, benches: int) -> list[int]:
        """The bags take the voters in turn, a round of `TURNS` at a time."""
        turns = (n % len(TURNS) for n in range(self.n_sets) if n // len(TURNS) % self._folds == bag)
        return [TURNS[turn] for turn in turns if min(_BENCH_OF_TURN[turn], benches - 1) == bench]

    def _deal(self, training: Training, seed: int) -> np.ndarray:
        rng = np.random.default_rng(seed)
        return training.matrix.remember(
            ("bags", self._folds, seed),
            lambda: deal_folds(training.labels, training.units, self._folds, rng),
        )


def _search_bench(
    data: BagData, bench: Bench, offered: np.ndarray, kinds: list[int], rng: np.random.Generator
) -> Iterator[tuple[Voter, Found]]:
    """Each species' voters, with their features numbered as in the prepared matrix."""
    for species in np.unique(data.labels).tolist():
        suspects = Suspects(*(np.searchsorted(offered, each) for each in bench.suspects[species]))
        search = SpeciesSearch(data, species, suspects, rng)
        for voter, found in map(search.voter, kinds):
            yield replace(voter, features=offered[voter.features]), found


def on_bench(voter: Voter, bench: int) -> Voter:
    """Each bench has kinds of its own."""
    return replace(voter, kind=bench * KINDS + voter.kind)


def _margins(training: Training, rows: np.ndarray, voters: list[Voter]) -> np.ndarray:
    used, placed = renumbered(voters)
    return mean_margins(placed, training.matrix.scores(used, rows), training.classes)[1]


def _remeasured_margins(
    training: Training, rows: np.ndarray, voters: list[Voter], rng: np.random.Generator
) -> np.ndarray:
    used, placed = renumbered([voter for voter in voters if voter.kind < KINDS])
    return mean_margins(placed, remeasured(training, used, rows, rng), training.classes)[1]


def renumbered(voters: list[Voter]) -> tuple[np.ndarray, list[Voter]]:
    """The features that any voter reads, and the voters with theirs numbered among those."""
    used = np.unique(np.concatenate([voter.features for voter in voters]))
    return used, [replace(v, features=np.searchsorted(used, v.features)) for v in voters]


def _gather(benches: list[Bench], *bags: Bag) -> Bags:
    return Bags([bag for bag in bags if bag.voters], benches, sum(bag.candidates for bag in bags))
