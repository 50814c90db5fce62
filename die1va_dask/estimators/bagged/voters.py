"""The kinds of voter, and how each finds its features in a bag."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from die1va_dask.filters.curved import explained
from die1va_dask.filters.ranking import Ranker
from die1va_dask.models.ensemble import Voter
from die1va_dask.preparation.folds import thinned
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.bumps import Smoothness, Targets, fit_bumps
from die1va_dask.scoring.nearby import NearbyRows
from die1va_dask.scoring.ridge import GrowingRidge
from die1va_dask.search.sequential import Sequential
from die1va_dask.search.trail import Add, Found, Request, Score, Subset, drive

FOCUSED, BROAD, SPARSE, LOCAL = range(4)
"""Focused and sparse voters draw their pools from the top of the filter's ranking, and broad ones
from anywhere. A sparse voter takes only features that gain more than the luckiest noise would. So
it finds a few strong features, where a broad one gathers many weak ones. A local voter searches
by neighbours, and finds a species of any shape in a few features."""

TURNS = (FOCUSED, BROAD, SPARSE, LOCAL, FOCUSED, BROAD)
"""The kinds of one bag's voters for one species."""

_POOL = 300
_RANKED = 1200
_BENT = 30  # a feature's absolute value joins a pool if it would be among this many best features
_BENT_SPREAD = 0.625  # about that of a normal score's absolute value
_RIDGE_PENALTY = 0.03  # per row
_BALANCE = 0.25  # of the way to balanced class weights
_SMOOTH = Smoothness(widths=(0.8,))
_SHARPER = Smoothness(widths=(0.8, 3.0, 12.0))
_ROWS_PER_LOCAL_LANDMARK = 6
_LOCAL_POOL = 24
_LOCAL_RANKED = 6
_LOCAL_PAIRS = 5
_LOCAL_ROWS = 768
_LOCAL_TESTED = 256
_LOCAL_SIZE = 8  # in more dimensions no row is near


class Suspects(NamedTuple):
    """Features in which a species seems to have a shape that means do not show."""

    banded: np.ndarray
    pairs: np.ndarray


@dataclass(frozen=True)
class BagData:
    matrix: Matrix
    """The bag's features by its rows, as normal scores."""
    labels: np.ndarray
    ranker: Ranker
    max_features: int
    landmarks: int

    @cached_property
    def by_slope(self) -> np.ndarray:
        return explained(self.matrix.values, self.labels)

    @cached_property
    def by_spread(self) -> np.ndarray:
        return explained(self.matrix.values, self.labels, np.abs)


class SpeciesSearch:
    """Finds and fits one species' voters in one bag."""

    def __init__(
        self, bag: BagData, species: int, suspects: Suspects, rng: np.random.Generator
    ) -> None:
        self._bag, self._species, self._suspects, self._rng = bag, species, suspects, rng
        self._values = bag.matrix.values
        self._own = (bag.labels == species).astype(int)
        self._targets = Targets.partly_balanced(self._own[None], self._own, _BALANCE)
        self._ranking = bag.ranker.rank(bag.matrix, bag.labels, _RANKED, species).order
        self._luck = 2 * np.log(len(self._values)) / len(self._own)
        """The share of the error that the luckiest of so many features of noise would remove."""

    def voter(self, kind: int) -> tuple[Voter, Found]:
        if kind == LOCAL:
            features, found = self._search_by_neighbours()
            bent, smoothness = features[:0], _SHARPER
        else:
            features, bent, found = self._search_by_ridge(kind)
            smoothness = _SMOOTH
        centres = thinned(self._own, self._landmarks(kind), self._rng)
        rule = fit_bumps(self._values[features], self._targets, centres, smoothness, bent)
        return Voter(self._species, features, rule, True, found.best.loss, kind), found

    def _landmarks(self, kind: int) -> int:
        """A local voter draws a finer boundary, the more so with many trees."""
        usual = self._bag.landmarks
        if kind != LOCAL:
            return usual
        return int(np.clip(len(self._own) // _ROWS_PER_LOCAL_LANDMARK, 2 * usual, 5 * usual))

    def _search_by_ridge(self, kind: int) -> tuple[np.ndarray, np.ndarray, Found]:
        """The features, the places among them of those that were taken bent, and the search."""
        if kind == BROAD:
            straight = self._any_features(_POOL)
            bent = straight[:0]
        else:
            straight, bent = self._from_the_top(self._ranking, _POOL), self._telling_by_spread
        pool = np.concatenate([straight, bent])
        values = self._values[pool]
        values[len(straight) :] = abs(values[len(straight) :]) / _BENT_SPREAD
        penalty = _RIDGE_PENALTY * len(self._own)
        ridge = GrowingRidge(values, 2.0 * self._own - 1, self._targets.weights, penalty)
        search = _forward(len(pool), self._bag.max_features, self._luck if kind == SPARSE else 0)
        found = drive(search.search(), lambda request: ridge.additions(*request))
        terms = np.array(found.best.features)
        features = list(dict.fromkeys(pool[terms].tolist()))
        places = [features.index(feature) for feature in pool[terms[terms >= len(straight)]]]
        return np.array(features), np.array(places, np.int64), found

    def _search_by_neighbours(self) -> tuple[np.ndarray, Found]:
        pairs = self._from_the_top(self._suspects.pairs, _LOCAL_PAIRS)
        pool = self._local_pool(pairs)
        rows = thinned(self._own, _LOCAL_ROWS, self._rng)
        tested = thinned(self._own[rows], _LOCAL_TESTED, self._rng)
        nearby = NearbyRows(self._values[pool][:, rows], self._own[rows], tested)
        luck = max(self._luck, np.log(len(pool)) / len(tested))
        size = min(self._bag.max_features, _LOCAL_SIZE)
        starts = [tuple(map(pool.index, pair)) for pair in pairs.tolist() if size > 1]
        start = _best_start(nearby, starts, len(pool), luck)

        def answer(request: Request) -> np.ndarray:
            assert isinstance(request, Score | Add)
            return (nearby.losses if isinstance(request, Score) else nearby.additions)(*request)

        found = drive(_forward(len(pool), size, luck, start).search(), answer)
        return np.array(pool)[list(found.best.features)], found

    def _local_pool(self, pairs: np.ndarray) -> list[int]:
        """The likeliest features first, and then any, so that a narrow table is searched whole."""
        parts = [
            self._ranking[:1],
            self._suspects.banded,
            pairs.ravel(),
            self._from_the_top(self._ranking, _LOCAL_RANKED),
            self._rng.permutation(self._suspects.pairs.ravel()),
            self._any_features(_LOCAL_POOL),
        ]
        return list(dict.fromkeys(np.concatenate(parts).tolist()))[:_LOCAL_POOL]

    @cached_property
    def _telling_by_spread(self) -> np.ndarray:
        slopes, spreads = self._bag.by_slope[self._species], self._bag.by_spread[self._species]
        bar = np.sort(slopes)[-min(_BENT, len(slopes))]
        best = np.flatnonzero(spreads > np.maximum(bar, slopes))
        return best[np.argsort(-spreads[best], kind="stable")[:_BENT]]

    def _any_features(self, count: int) -> np.ndarray:
        return self._rng.choice(len(self._values), min(count, len(self._values)), replace=False)

    def _from_the_top(self, ranking: np.ndarray, count: int) -> np.ndarray:
        """A draw that favours the first ten about equally, and the later ones less and less."""
        waits = self._rng.exponential(size=len(ranking)) * (np.arange(len(ranking)) + 10)
        return ranking[np.sort(np.argsort(waits)[:count])]


def _forward(pool: int, most: int, luck: float, start: Subset = ()) -> Sequential:
    free = tuple(np.delete(np.arange(pool), list(start)).tolist())
    return Sequential("forward", free, start, min(most, pool), tolerance=0.0, share=min(luck, 0.9))


def _best_start(nearby: NearbyRows, pairs: list[Subset], pool: int, luck: float) -> Subset:
    """The best pair if it beats every single feature, since two may tell only together."""
    if not pairs:
        return ()
    losses, alone = nearby.losses(pairs), nearby.additions((), np.arange(pool)).min()
    return pairs[losses.argmin()] if losses.min() < (1 - luck) * alone else ()
