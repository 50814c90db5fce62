"""Exact effects on the margin of nearest neighbours, for all features in one pass."""

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import LANES, load, minimum, splat, store
from die1va_dask.preparation.matrix import GRID
from die1va_dask.scoring.bumps import whole_lanes
from die1va_dask.scoring.neighbours.layout import lengthen
from die1va_dask.scoring.neighbours.member import NeighbourRule

_LOG_ODDS_PER_MARGIN = 4  # their slope at a margin of a half


def of_neighbours(
    rule: NeighbourRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """Features by rows. The margin is d(rival) / (d(species) + d(rival)), from the nearest rows."""
    to_species, to_rival = np.ones((2, len(own) + 1, own.shape[1]), np.float32)
    points = rule.points.T / np.float32(GRID)
    for label in np.unique(rule.labels):
        members = np.ascontiguousarray(points[rule.labels == label])
        for distances, asked in ((to_species, pull[label] > 0), (to_rival, pull[label] < 0)):
            if len(rows := np.flatnonzero(asked)):
                sides = (whole_lanes(side.take(rows, axis=1)) for side in (own, other))
                distances[:, rows] = _nearest(members, *sides, rule.manhattan)[:, : len(rows)]
    both = to_species + to_rival
    margins = np.divide(to_rival, both, out=np.full_like(both, 0.5), where=both > 0)
    return (margins[-1] - margins[:-1]) * (_LOG_ODDS_PER_MARGIN * pull.max(axis=0))


@kernel
def _nearest(points: np.ndarray, own: np.ndarray, other: np.ndarray, manhattan: bool) -> np.ndarray:
    """Each row's least distance with each feature replaced in turn, and last with none replaced.

    As in the rule itself, a Euclidean distance stays squared.
    """
    size, zero = len(own), splat(np.float32(0))
    nearest = np.full((size + 1, own.shape[1]), np.inf, np.float32)
    for start in range(0, own.shape[1], LANES):
        for point in range(len(points)):
            distance = zero
            for feature in range(size):
                gap = load(own, (feature, start)) - splat(points[point, feature])
                distance = lengthen(distance, gap, manhattan)
            store(nearest, (size, start), minimum(load(nearest, (size, start)), distance))
            for feature in range(size):
                at, value = (feature, start), splat(points[point, feature])
                without = distance - lengthen(zero, load(own, at) - value, manhattan)
                replaced = lengthen(without, load(other, at) - value, manhattan)
                store(nearest, at, minimum(load(nearest, at), replaced))
    return np.maximum(nearest, np.float32(0))  # rounding can leave a little less
