"""ReliefF (Eqs. 2.14 and 2.15) over all rows. Of equally near rows, the earlier is a neighbour."""

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import LANES, absolute, load, multiply_add, padded, splat, store, total
from die1va_dask.preparation.matrix import Matrix

_MOST_ROWS_AT_ONCE = 1024
_DISTANCES_AT_ONCE = 2**22  # 32 MB
_FEATURES_AT_ONCE = 1024
_TILE = 32
_FEW_NEIGHBOURS = 200  # For more, sorting all rows is quicker than keeping the nearest in order.


def relieff_scores(matrix: Matrix, labels: np.ndarray, neighbours: int) -> np.ndarray:
    rows = len(labels)
    X = _scaled_rows(matrix)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    shares = np.bincount(labels) / rows
    scores = np.zeros(X.shape[1])
    step = min(max(_DISTANCES_AT_ONCE // rows, _TILE), _MOST_ROWS_AT_ONCE)
    for start in range(0, rows, step):
        block = np.arange(start, min(start + step, rows))
        distance = _manhattan(X, start, block[-1] + 1)
        distance[block - start, block] = np.inf
        nearest, weights = [], []
        for others in members:
            label = labels[others[0]]
            hit = (labels[block] == label)[:, None]
            near = _nearest(distance, others, neighbours)
            real = near != block[:, None]
            weight = np.where(hit, -1.0, shares[label] / (1 - shares[labels[block]])[:, None])
            nearest.append(near)
            weights.append(weight * real / np.maximum(real.sum(axis=1, keepdims=True), 1))
        _add_gaps(X, start, np.hstack(nearest).copy(), np.hstack(weights).astype("f4", "C"), scores)
    return scores[: len(matrix)] / rows


def _nearest(distance: np.ndarray, others: np.ndarray, most: int) -> np.ndarray:
    """For each row of distances, up to `most` of `others`, from the nearest on."""
    if most <= _FEW_NEIGHBOURS:
        return _nearest_few(distance, others, min(most, len(others)))
    return others[np.argsort(distance[:, others], axis=1, kind="stable")[:, :most]]


def _scaled_rows(matrix: Matrix) -> np.ndarray:
    """Rows by features on [0, 1], padded with zeros to whole vectors and an even number of rows."""
    values = matrix.values.T
    rows, features = values.shape
    low = values.min(axis=0)
    span = values.max(axis=0) - low
    span[span == 0] = 1
    X = np.zeros((rows + 1, padded(features)), np.float32)
    for row, scaled in zip(values, X, strict=False):
        scaled[:features] = (row - low) / span
    return X


@kernel
def _manhattan(X: np.ndarray, start: int, stop: int) -> np.ndarray:
    """From rows start..stop to all rows, in tiles that fit the cache."""
    rows = len(X) - 1
    distance = np.zeros((stop - start, rows + 1))
    for first in range(0, X.shape[1], _FEATURES_AT_ONCE):
        last = min(first + _FEATURES_AT_ONCE, X.shape[1])
        for tile in range(0, rows, _TILE):
            for i in range(start, stop):
                for j in range(tile, min(tile + _TILE, rows), 2):
                    if start <= j < i - 1:
                        continue  # mirrored below
                    one = two = splat(np.float32(0))
                    for feature in range(first, last, LANES):
                        here = load(X, (i, feature))
                        one = one + absolute(load(X, (j, feature)) - here)
                        two = two + absolute(load(X, (j + 1, feature)) - here)
                    distance[i - start, j] += total(one)
                    distance[i - start, j + 1] += total(two)
    for i in range(start, stop):
        for j in range(start, i):
            distance[i - start, j] = distance[j - start, i]
    return distance


@kernel
def _nearest_few(distance: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    nearest, gaps = np.empty((len(distance), count), np.int64), np.empty(count)
    for row in range(len(distance)):
        for seen, other in enumerate(others):
            gap = distance[row, other]
            if seen < count or gap < gaps[count - 1]:
                rank = min(seen, count - 1)
                while rank and gaps[rank - 1] > gap:
                    gaps[rank], nearest[row, rank] = gaps[rank - 1], nearest[row, rank - 1]
                    rank -= 1
                gaps[rank], nearest[row, rank] = gap, other
    return nearest


@kernel
def _add_gaps(
    X: np.ndarray, start: int, nearest: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> None:
    lanes = np.empty(LANES, np.float32)
    for first in range(0, X.shape[1], 4 * LANES):
        for row in range(len(nearest)):
            for feature in range(first, min(first + 4 * LANES, X.shape[1]), LANES):
                here, sums = load(X, (start + row, feature)), splat(np.float32(0))
                for place in range(nearest.shape[1]):
                    gap = absolute(load(X, (nearest[row, place], feature)) - here)
                    sums = multiply_add(gap, splat(weights[row, place]), sums)
                store(lanes, 0, sums)
                for lane in range(LANES):
                    scores[np.uint64(feature + lane)] += lanes[lane]
