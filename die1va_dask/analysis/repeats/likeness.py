"""Which rows of a table of measures are the same thing, measured twice?

Rows are compared by their ranks in each column. A row and its k nearest rows form a set when the
distance leaps between the k-th and the next. Among distinct rows that fill m dimensions, a leap by
a factor r has a chance of r ** -(k * m), so a narrow table needs a greater leap than a wide one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from die1va_dask.analysis.repeats.neighbourhoods import nearest_rows

MOST_MODELS = 50
"""Of one tree: well over the ten or so that are usually made."""
_NEIGHBOURS = MOST_MODELS + 10
FEWEST_SETS = 5  # fewer are no pattern, and a set of over a fifth of the rows is no single tree
_BLURS_IN_TIE = 3  # two random points of a span are a third of it apart

# A set that stands alone. Distinct real trees seldom leap by more than 2.
CLEAR_LEAP = 3.0
_CLEAR_SURPRISE = 4.0  # a chance of e ** -4 that any row of the table leaps so
WIDE_COLUMNS = 20  # with fewer, one close value by chance sways a geometric mean
_WHOLE_BLUR = 0.05  # two bare poles agree in many a 0 and 1, which must not weigh as fine values do

# Sets that count only when they are common. They hold up to 3% of the rows of real tables
# without repeats, and 13% or more of those with noisy repeats throughout.
FAINT_LEAP = 1.5
_FAINT_SURPRISE = 5.0
_COMMON_SHARE = 0.08
# In a small table no single leap surprises, but it does that so many rows leap at the same place.
# Up to 30% of distinct real trees do, and 55% or more of those with two or three models each.
_SLIGHT_SURPRISE = 2.0
_PREVAILING_SHARE = 0.4
_NEAR_LEAPS = slice(1, 6)  # not the first, which is the leap in question for a pair
_REWEIGHTINGS = 3  # the weights change little after that
_REACH = 3.0  # the sets that leap are the tightest: others may be this much wider,
_OVERSIZE = 3  # and a chain of near rows is cut at this many times the usual set's size


@dataclass(frozen=True)
class Neighbours:
    """For each row its nearest rows, nearest first, and their distances."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def sorting(cls, rows: np.ndarray, distances: np.ndarray) -> "Neighbours":
        order = np.argsort(distances, axis=1, kind="stable")
        return cls(*(np.take_along_axis(array, order, axis=1) for array in (rows, distances)))

    @cached_property
    def _log_leaps(self) -> np.ndarray:
        return np.diff(np.log(self.distances), axis=1)

    @cached_property
    def dimensions(self) -> float:
        """How many the rows fill."""
        return self._dimensions(slice(None))

    @property
    def near_dimensions(self) -> float:
        """Seen from afar, trees lie along the one line of size. Close up they fill more."""
        return max(self.dimensions, self._dimensions(_NEAR_LEAPS))

    def _dimensions(self, leaps: slice) -> float:
        """k times the k-th log leap is exponential, with the dimensions as its rate."""
        scaled = (self._log_leaps * np.arange(1, self.rows.shape[1]))[:, leaps]
        # Equal distances come of coarse values, and would pass for countless dimensions.
        return float(np.log(2) / np.median(scaled[scaled > 0])) if scaled.any() else 0.0

    def mates(self, leap: float, surprise: float, dimensions: float | None = None) -> np.ndarray:
        """How many rows lie before each row's most surprising leap, if its nearest row agrees.

        A leap counts if its factor is over `leap` and its chance under e ** -`surprise`.
        """
        leaps = self._log_leaps[:, : min(MOST_MODELS, len(self.rows) // FEWEST_SETS)]
        surprises = leaps * np.arange(1, leaps.shape[1] + 1) * (dimensions or self.dimensions)
        surprises[(leaps < np.log(leap)) | (surprises < surprise)] = 0
        counts = np.where(surprises.any(axis=1), surprises.argmax(axis=1) + 1, 0)
        return np.where(counts == counts[self.rows[:, 0]], counts, 0)

    def pairs(self, counts: np.ndarray) -> np.ndarray:
        """Each row with as many of its nearest rows as `counts` says, the closest pairs first."""
        row, place = np.nonzero(np.arange(self.rows.shape[1]) < counts[:, None])
        order = np.argsort(self.distances[row, place], kind="stable")
        return np.column_stack([row, self.rows[row, place]])[order]


@dataclass(frozen=True)
class Ranks:
    """Each value's rank in its column, from 0 to 1."""

    values: np.ndarray
    blur: np.ndarray
    """The mean gap between two ranks of its tie, had it been broken: the least gap to believe."""
    whole: np.ndarray
    """Whether the value is a whole number."""

    @classmethod
    def of(cls, measures: pd.DataFrame) -> "Ranks":
        low, high = (measures.rank(method=end) / len(measures) for end in ("min", "max"))
        middle, width = ((low + high) / 2).fillna(0.5), (high - low + 1 / len(measures)).fillna(1)
        ranks, blur = (
            np.ascontiguousarray(part, np.float32) for part in (middle, width / _BLURS_IN_TIE)
        )
        return cls(ranks, blur, (measures == measures.round()).to_numpy())

    def search(self, weights: np.ndarray) -> Neighbours:
        rows, distances = nearest_rows(self.values * weights, min(_NEIGHBOURS, len(self.blur) - 1))
        return Neighbours(rows, distances + self.row_blur(weights)[:, None])

    def row_blur(self, weights: np.ndarray) -> np.ndarray:
        return (self.blur * weights).mean(axis=1)

    def by_geometric_mean(self, candidates: np.ndarray) -> Neighbours:
        """This distance is short when some columns agree closely, however the others differ."""
        least = np.where(self.whole, np.maximum(self.blur, _WHOLE_BLUR), self.blur)
        logs = [np.log(np.maximum(self.gaps(to), least)).mean(axis=1) for to in candidates.T]
        return Neighbours.sorting(candidates, np.exp(np.column_stack(logs)))

    def by_weighted_mean(self, candidates: np.ndarray, weights: np.ndarray) -> Neighbours:
        sums = [np.einsum("ij,j->i", self.gaps(to), weights) for to in candidates.T]
        return Neighbours.sorting(candidates, np.column_stack(sums))

    def weights(self, neighbours: Neighbours) -> np.ndarray:
        """High for the columns in which rows that are each other's nearest agree best."""
        nearest = neighbours.rows[:, 0]
        mutual = nearest[nearest] == np.arange(len(nearest))
        gaps = self.gaps(nearest)[mutual if mutual.any() else slice(None)]
        # Agreeing in a coarse column means little: it counts as a gap of a whole tie.
        return 1 / (gaps.mean(axis=0) + _BLURS_IN_TIE * self.blur.mean(axis=0))

    def gaps(self, others: np.ndarray) -> np.ndarray:
        return np.abs(self.values - self.values[others])


def lookalikes(ranks: Ranks, plain: Neighbours) -> np.ndarray:
    """Pairs of rows that are repeats. `plain` holds the neighbours with all columns alike."""
    rows, width = ranks.values.shape
    geometric = ranks.by_geometric_mean(plain.rows)
    by_chance_once = np.log(rows)
    pairs = [plain.pairs(plain.mates(CLEAR_LEAP, by_chance_once + _CLEAR_SURPRISE))]
    if width >= WIDE_COLUMNS:
        mates = geometric.mates(CLEAR_LEAP, by_chance_once, plain.dimensions)
        pairs.append(geometric.pairs(mates))
    weighted = geometric
    for _ in range(_REWEIGHTINGS - 1):
        weighted = ranks.by_weighted_mean(plain.rows, ranks.weights(weighted))
    weights = ranks.weights(weighted)
    pairs.append(_common_repeats(ranks.search(weights), ranks.row_blur(weights)))
    return np.concatenate(pairs)


def _common_repeats(neighbours: Neighbours, blur: np.ndarray) -> np.ndarray:
    """Where many rows form sets, the rest are linked to rows that are about as near, leap or not.

    That joins some distinct trees too, which costs little, whereas a missed repeat inflates.
    """
    mates = _faint_mates(neighbours, blur, _FAINT_SURPRISE, neighbours.dimensions)
    if not _are_common(mates, _COMMON_SHARE):
        mates = _faint_mates(neighbours, blur, _SLIGHT_SURPRISE, neighbours.near_dimensions)
        commonest = np.bincount(mates, minlength=2)[1:].argmax() + 1
        mates[mates != commonest] = 0
        if not _are_common(mates, _PREVAILING_SHARE):
            return np.empty((0, 2), int)
    in_sets = np.flatnonzero(mates)
    usual = int(np.median(mates[in_sets]))
    reach = _REACH * np.median(neighbours.distances[in_sets, mates[in_sets] - 1])
    within_reach = (neighbours.distances[:, :usual] < reach).sum(axis=1)
    sets, pairs = DisjointSet(range(len(mates))), []
    for one, other in neighbours.pairs(np.where(mates > 0, mates, within_reach)).tolist():
        if not sets.connected(one, other):
            size = sets.subset_size(one) + sets.subset_size(other)
            if size <= _OVERSIZE * (max(usual, mates[one]) + 1):
                sets.merge(one, other)
                pairs.append((one, other))
    return np.array(pairs)


def _faint_mates(
    neighbours: Neighbours, blur: np.ndarray, surprise: float, dimensions: float
) -> np.ndarray:
    mates = neighbours.mates(FAINT_LEAP, surprise, dimensions)
    # Going from one count to the next is no leap.
    beyond = neighbours.distances[np.arange(len(mates)), mates] - blur
    return np.where(beyond < _BLURS_IN_TIE * blur, 0, mates)


def _are_common(mates: np.ndarray, share: float) -> bool:
    """Whether that share of the rows have mates, in enough sets to be a pattern."""
    sizes = mates[mates > 0] + 1
    return bool(len(sizes) >= share * len(mates) and round(np.sum(1 / sizes), 6) >= FEWEST_SETS)
