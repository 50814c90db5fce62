"""The default search: each voter has its own trees and its own pool of features.

A bag is all trees but one inner fold. Voters are ranked, searched and fitted on their bag alone,
so their margins on the trees that it leaves out are unbiased, and can weigh and calibrate them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from die1va_dask.estimators.bagged.joint import credit_from, diluted, fit_jointly
from die1va_dask.estimators.bagged.survey import Survey, survey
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

_FEWEST_FOLDS = 5  # so that even a few voters see most trees
_LANDMARKS = (24, 64)  # the fewest and most for a voter
_ALL_LANDMARKS = 200_000  # shared by all voters, which keeps a model of many species small


class Bag(NamedTuple):
    voters: list[Voter]
    """Their features are numbered as in the prepared matrix."""
    left_out: np.ndarray
    margins: np.ndarray
    """Kinds by left-out rows by classes; 0 where the bag has no such voter."""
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
    def _folds(self) -> int:
        return min(self.cv, max(_FEWEST_FOLDS, self.n_sets // len(TURNS)))

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        surveyed = stages.add("rank", survey, training, job.seed)
        count = min(self._folds, -(-self.n_sets // len(TURNS)))
        bags = [
            stages.add("refine", self._search_bag, training, surveyed, bag, job)
            for bag in range(count)
        ]
        return stages.add("gather", _gather, *bags)

    def _search_bag(self, training: Training, surveyed: Survey, bag: int, job: Job) -> Bag:
        rng = np.random.default_rng(child_seed(job.seed, bag))
        folds = self._deal(training, job.seed)
        rows = one_model_each(training.trees, np.flatnonzero(folds != bag), rng)
        left_out, labels = np.flatnonzero(folds == bag), training.labels[rows]
        present = np.unique(labels).tolist()
        if len(present) < 2:
            return Bag([], left_out[:0], np.zeros((0, 0, 0)), 0)
        offered = surveyed.offer(rng)
        data = BagData(
            Matrix(training.matrix.scores(offered, rows)),
            labels,
            Ranker(self.ranker, job.seed),
            self.max_features,
            int(np.clip(_ALL_LANDMARKS // (self.n_sets * training.classes), *_LANDMARKS)),
        )
        voters, candidates = [], 0
        for species in present:
            suspects = Suspects(*(np.searchsorted(offered, f) for f in surveyed.suspects[species]))
            search = SpeciesSearch(data, species, suspects, rng)
            for kind in self._kinds(bag):
                voter, found = search.voter(kind)
                voters.append(replace(voter, features=offered[voter.features]))
                candidates += job.announce("refine", species, found).trail.candidates
        credit = diluted(credit_from(voters, len(training.matrix)), offered, len(rows), rng)
        joint = fit_jointly(training, rows, credit, rng)
        return Bag(voters, left_out, _margins(training, left_out, [*voters, *joint]), candidates)

    def _kinds(self, bag: int) -> list[int]:
        """The bags take the voters in turn, a round of `TURNS` at a time."""
        numbers = (n for n in range(self.n_sets) if n // len(TURNS) % self._folds == bag)
        return [TURNS[number % len(TURNS)] for number in numbers]

    def _deal(self, training: Training, seed: int) -> np.ndarray:
        rng = np.random.default_rng(seed)
        return training.matrix.remember(
            ("bags", self._folds, seed),
            lambda: deal_folds(training.labels, training.units, self._folds, rng),
        )


def _margins(training: Training, rows: np.ndarray, voters: list[Voter]) -> np.ndarray:
    used, placed = renumbered(voters)
    return mean_margins(placed, training.matrix.scores(used, rows), training.classes)[1]


def renumbered(voters: list[Voter]) -> tuple[np.ndarray, list[Voter]]:
    """The features that any voter reads, and the voters with theirs numbered among those."""
    used = np.unique(np.concatenate([voter.features for voter in voters]))
    return used, [replace(v, features=np.searchsorted(used, v.features)) for v in voters]


def _gather(*bags: Bag) -> Bags:
    return Bags([bag for bag in bags if bag.voters], sum(bag.candidates for bag in bags))
