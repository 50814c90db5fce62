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

from die1va_dask.experiment.neighbourhoods import nearest_rows

MOST_MODELS = 50
"""Of one tree: well over the ten or so that are usually made."""
_NEIGHBOURS = MOST_MODELS + 10
_FEWEST_SETS = 5  # fewer are no pattern, and a set of over a fifth of the rows is no single tree
_CHANCE_OF_EQUALS = 0.01  # of two distinct rows being equal, anywhere in the table

# A set that stands alone. Distinct real trees leap by up to 2.7.
_CLEAR_LEAP = 3.0
_CLEAR_SURPRISE = 4.0  # a chance of e ** -4 that any row of the table leaps so
_WIDE_COLUMNS = 20  # with fewer, one close value by chance sways a geometric mean

# Sets that count only when they are common. They hold up to 3% of the rows of real tables
# without repeats, and 13% or more of those with noisy repeats throughout.
_FAINT_LEAP = 1.5
_FAINT_SURPRISE = 5.0
_COMMON_SHARE = 0.08
_REWEIGHTINGS = 3  # the weights change little after that
_REACH = 3.0  # the sets that leap are the tightest: others may be this much wider,
_OVERSIZE = 3  # and a chain of near rows is cut at this many times the usual set's size


def equal_rows(values: np.ndarray) -> np.ndarray:
    """Pairs of rows that are equal in values too fine to be so by chance, as counts can be."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)  # a copy that went through text differs in its last bits
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) == len(values) or len(first) < _FEWEST_SETS:
        return np.empty((0, 2), int)
    chances = np.column_stack([_chance_of_value(column) for column in values[first].T])
    # Only the two finest values count, since columns can follow from each other.
    chance = np.sort(chances, axis=1)[:, :2].prod(axis=1) * len(values) ** 2 / 2
    copies = np.flatnonzero(chance[kind] < _CHANCE_OF_EQUALS)
    return np.column_stack([copies, first[kind[copies]]])


def _chance_of_value(column: np.ndarray) -> np.ndarray:
    """The column's finest step as a share of its spread; 1 for a value that distinct rows share."""
    distinct = np.unique(column[np.isfinite(column)]).astype(float)
    if len(distinct) < 2:
        return np.ones(len(column))
    step = np.diff(distinct).min() / np.ptp(np.quantile(distinct, [0.25, 0.75]))
    return np.where(pd.Series(column).duplicated(keep=False) | np.isnan(column), 1, min(step, 1))


def alike_rows(values: np.ndarray) -> np.ndarray:
    """Pairs of rows that are far more alike than the rows around them."""
    measures = pd.DataFrame(values)
    measures = measures.loc[:, measures.nunique() > 1]
    if measures.empty or len(measures) < 2 * _FEWEST_SETS:
        return np.empty((0, 2), int)
    ranks = _Ranks.of(measures)
    plain = ranks.search(np.ones(measures.shape[1], np.float32))
    geometric = ranks.by_geometric_mean(plain.rows)
    by_chance_once = np.log(len(measures))
    pairs = [plain.pairs(plain.mates(_CLEAR_LEAP, by_chance_once + _CLEAR_SURPRISE))]
    if measures.shape[1] >= _WIDE_COLUMNS:
        mates = geometric.mates(_CLEAR_LEAP, by_chance_once, plain.dimensions)
        pairs.append(geometric.pairs(mates))
        pairs.append(ranks.lone_copies(plain.rows))
    weighted = geometric
    for _ in range(_REWEIGHTINGS - 1):
        weighted = ranks.by_weighted_mean(plain.rows, ranks.weights(weighted))
    return np.concatenate([*pairs, _common_repeats(ranks.search(ranks.weights(weighted)))])


@dataclass(frozen=True)
class _Neighbours:
    """For each row its nearest rows, nearest first, and their distances."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def sorting(cls, rows: np.ndarray, distances: np.ndarray) -> "_Neighbours":
        order = np.argsort(distances, axis=1, kind="stable")
        return cls(*(np.take_along_axis(array, order, axis=1) for array in (rows, distances)))

    @cached_property
    def _log_leaps(self) -> np.ndarray:
        return np.diff(np.log(self.distances), axis=1)

    @cached_property
    def dimensions(self) -> float:
        """How many the rows fill: k times the k-th log leap is exponential, at that rate."""
        scaled = self._log_leaps * np.arange(1, self.rows.shape[1])
        # Equal distances come of coarse values, and would pass for countless dimensions.
        return float(np.log(2) / np.median(scaled[scaled > 0])) if scaled.any() else 0.0

    def mates(self, leap: float, surprise: float, dimensions: float | None = None) -> np.ndarray:
        """How many rows lie before each row's most surprising leap, if its nearest row agrees.

        A leap counts if its factor is over `leap` and its chance under e ** -`surprise`.
        """
        leaps = self._log_leaps[:, : min(MOST_MODELS, len(self.rows) // _FEWEST_SETS)]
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
class _Ranks:
    """Each value's rank in its column, from 0 to 1."""

    values: np.ndarray
    blur: np.ndarray
    """The mean gap between two ranks of its tie, had it been broken: the least gap to believe."""

    @classmethod
    def of(cls, measures: pd.DataFrame) -> "_Ranks":
        low, high = (measures.rank(method=end) / len(measures) for end in ("min", "max"))
        middle, width = ((low + high) / 2).fillna(0.5), (high - low + 1 / len(measures)).fillna(1)
        return cls(*(np.ascontiguousarray(part, np.float32) for part in (middle, width / 3)))

    def search(self, weights: np.ndarray) -> _Neighbours:
        rows, distances = nearest_rows(self.values * weights, min(_NEIGHBOURS, len(self.blur) - 1))
        return _Neighbours(rows, distances + (self.blur * weights).mean(axis=1, keepdims=True))

    def by_geometric_mean(self, candidates: np.ndarray) -> _Neighbours:
        """This distance is short when some columns agree closely, however the others differ."""
        logs = [np.log(np.maximum(self._gaps(to), self.blur)).mean(axis=1) for to in candidates.T]
        return _Neighbours.sorting(candidates, np.exp(np.column_stack(logs)))

    def by_weighted_mean(self, candidates: np.ndarray, weights: np.ndarray) -> _Neighbours:
        sums = [np.einsum("ij,j->i", self._gaps(to), weights) for to in candidates.T]
        return _Neighbours.sorting(candidates, np.column_stack(sums))

    def weights(self, neighbours: _Neighbours) -> np.ndarray:
        """High for the columns in which rows that are each other's nearest agree best."""
        nearest = neighbours.rows[:, 0]
        mutual = nearest[nearest] == np.arange(len(nearest))
        gaps = self._gaps(nearest)[mutual if mutual.any() else slice(None)]
        return 1 / (gaps.mean(axis=0) + self.blur.mean(axis=0))

    def lone_copies(self, candidates: np.ndarray) -> np.ndarray:
        """Pairs of equal rows from which every other row differs in many columns.

        Coarse values, such as presences, that are equal by chance have near misses beside them.
        """
        copies = np.flatnonzero(~self._gaps(candidates[:, 0]).any(axis=1))
        own, near = self.values[copies], candidates[copies]
        differing = np.column_stack([(own != self.values[to]).sum(axis=1) for to in near.T])
        near_miss = ((differing > 0) & (differing < _WIDE_COLUMNS)).any(axis=1)
        row, place = np.nonzero((differing == 0) & (differing.any(axis=1) & ~near_miss)[:, None])
        return np.column_stack([copies[row], near[row, place]])

    def _gaps(self, others: np.ndarray) -> np.ndarray:
        return np.abs(self.values - self.values[others])


def _common_repeats(neighbours: _Neighbours) -> np.ndarray:
    """Where many rows form sets, the rest are linked to rows that are about as near, leap or not.

    That joins some distinct trees too, which costs little, whereas a missed repeat inflates.
    """
    mates = neighbours.mates(_FAINT_LEAP, _FAINT_SURPRISE)
    in_sets = np.flatnonzero(mates)
    if len(in_sets) < _COMMON_SHARE * len(mates) or np.sum(1 / (mates[in_sets] + 1)) < _FEWEST_SETS:
        return np.empty((0, 2), int)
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
