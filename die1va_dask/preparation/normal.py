"""Normal scores: each feature bent, piece by piece, towards a standard normal distribution.

Ratios have heavy tails, and on [0, 1] one outlier squeezes all other trees into a corner. Ranks
alone would also close the gap between two groups of trees, so gaps are opened again.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from die1va_dask.compiled import inlined, kernel, summing_kernel
from die1va_dask.lanes import (
    LANES,
    load,
    maximum,
    minimum,
    multiply_add,
    padded,
    splat,
    store,
)

_KNOTS = 17
_FEATURES_AT_ONCE = 256
_NARROWEST_GAP = 1.0  # in standard deviations of the bulk
_LONGEST_TAIL = 4.0  # likewise: how far from the median a light tail reaches
_STRETCH = 3.5  # scores per standard deviation: a clear gap must outweigh many features of noise
_WIDEST_GAP = 9.0  # in scores
_LIGHT_TAIL = 0.5  # how far a sample's extreme commonly lies beyond its normal score
_BULK = 2.5  # scores farther out count as this far in a feature's variance
_TAIL_SCORE = 1.0  # gained beyond the training range, over as far again from the median


def fit_knots(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For features by rows: the values at which each bends, their scores, and its median."""
    rows = values.shape[1]
    by_half_rank = ndtri((np.arange(2 * rows - 1) / 2 + 1) / (rows + 1))
    levels = ndtr(np.linspace(by_half_rank[0], by_half_rank[-1], _KNOTS))
    places = np.clip(np.round(levels * (rows + 1) - 1), 0, rows - 1).astype(int)
    knots, scores = np.empty((2, len(values), _KNOTS + 2), np.float32)
    inner = slice(1, -1)
    medians = np.empty(len(values))
    for start in range(0, len(values), _FEATURES_AT_ONCE):
        block = slice(start, start + _FEATURES_AT_ONCE)
        ordered = np.sort(values[block], axis=1)
        _read_knots(ordered, places, by_half_rank, knots[block, inner], scores[block, inner])
        _open_gaps(ordered, knots[block, inner], scores[block, inner])
        _straighten(ordered, by_half_rank[-1], knots[block, inner], scores[block, inner])
        medians[block] = ordered[:, [(rows - 1) // 2, rows // 2]].mean(axis=1, dtype=float)
    for outer, end, side in ((0, 1, -1), (-1, -2, 1)):
        knots[:, outer] = 2 * knots[:, end] - medians
        scores[:, outer] = scores[:, end] + side * _TAIL_SCORE * (knots[:, outer] != knots[:, end])
    return knots, scores, medians


@summing_kernel
def standardise(values: np.ndarray, scores: np.ndarray, unit: float) -> None:
    """Give normal scores mean 0 and a spread of `unit`, in place, and shift their knots' likewise.

    A few trees beyond a gap do not count in full, so that they stay as far out as they are.
    """
    rows = values.shape[1]
    for feature in range(len(values)):
        mean = squares = np.float32(0)
        for row in range(rows):
            mean += values[feature, row]
        mean /= np.float32(rows)
        for row in range(rows):
            squares += min(abs(values[feature, row] - mean), np.float32(_BULK)) ** 2
        factor = np.float32(1 / np.sqrt(max(squares / rows, 1)))
        for row in range(rows):
            values[feature, row] = (values[feature, row] - mean) * factor * np.float32(unit)
        for knot in range(scores.shape[1]):
            scores[feature, knot] = (scores[feature, knot] - mean) * factor


@kernel
def _open_gaps(ordered: np.ndarray, knots: np.ndarray, scores: np.ndarray) -> None:
    """On each side of the median, stretch the piece that holds the widest gap, if there is one."""
    rows = ordered.shape[1]
    for feature in range(len(ordered)):
        values = ordered[feature]
        spread = (values[rows - 1 - rows // 6] - values[rows // 6]) / 2  # a normal sample's SD
        if spread <= 0:
            continue
        for side in (-1, 1):
            outer, gap = _widest_gap(values, side, _LONGEST_TAIL * spread)
            added = min(_STRETCH * max(gap / spread - _NARROWEST_GAP, 0), _WIDEST_GAP)
            for knot in range(knots.shape[1]):
                if side * knots[feature, knot] >= side * outer:
                    scores[feature, knot] += side * added


@inlined
def _widest_gap(values: np.ndarray, side: int, reach: float) -> tuple[float, float]:
    """The value beyond the gap, and its width.

    Beyond a gap lie two or more trees, most of them within its width. A heavy tail has such steps
    too. So farther than `reach` from the median, it takes three trees, twice as far out as all
    others.
    """
    middle, end = len(values) // 2, len(values) - 1 if side > 0 else 0
    outer, widest = values[middle], 0.0
    for place in range(middle + side, end, side):
        inner = values[place - side]
        gap, distance = abs(values[place] - inner), abs(inner - values[middle])
        if gap > widest and (distance <= reach or (gap > distance and abs(end - place) > 1)):
            most_beyond = values[end - side * (abs(end - place) // 3)]
            if gap > abs(most_beyond - values[place]):
                outer, widest = values[place], gap
    return outer, widest


def _straighten(ordered: np.ndarray, reach: float, knots: np.ndarray, scores: np.ndarray) -> None:
    """Leave unbent the features whose tails are no longer than a normal sample's, `reach`."""
    means, spreads = ordered.mean(axis=1, keepdims=True), ordered.std(axis=1, keepdims=True)
    straight = (knots - means) / np.maximum(spreads, 1e-30)
    light = abs(straight).max(axis=1) <= reach + _LIGHT_TAIL
    scores[light] = straight[light]


@kernel
def _read_knots(
    ordered: np.ndarray,
    places: np.ndarray,
    by_half_rank: np.ndarray,
    knots: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Equal values share the score of their middle rank. Scores get mean 0 and variance 1."""
    rows = ordered.shape[1]
    for feature in range(len(ordered)):
        total = squares = 0.0
        start = knot = 0
        for end in range(1, rows + 1):
            if end == rows or ordered[feature, end] != ordered[feature, start]:
                score = by_half_rank[start + end - 1]
                total, squares = total + (end - start) * score, squares + (end - start) * score**2
                while knot < len(places) and places[knot] < end:
                    knots[feature, knot], scores[feature, knot] = ordered[feature, start], score
                    knot += 1
                start = end
        spread = np.sqrt(max(squares / rows - (total / rows) ** 2, 1e-12))
        for knot in range(len(places)):
            scores[feature, knot] = (scores[feature, knot] - total / rows) / spread


@kernel
def normal_scores(values: np.ndarray, knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Interpolate between the knots. Values beyond the outermost get their scores."""
    features, rows = values.shape
    result = np.empty((features, rows), np.float32)
    buffer, slopes = np.zeros(padded(rows), np.float32), np.empty(knots.shape[1], np.float32)
    for feature in range(features):
        for row in range(rows):
            buffer[row] = values[feature, row]
        for knot in range(1, knots.shape[1]):
            width = knots[feature, knot] - knots[feature, knot - 1]
            slopes[knot] = (
                (scores[feature, knot] - scores[feature, knot - 1]) / width if width > 1e-25 else 0
            )
        for block in range(0, rows, LANES):
            here, sums = load(buffer, block), splat(scores[feature, 0])
            for knot in range(1, knots.shape[1]):
                low = splat(knots[feature, knot - 1])
                reach = minimum(maximum(here, low), splat(knots[feature, knot])) - low
                sums = multiply_add(reach, splat(slopes[knot]), sums)
            store(buffer, block, sums)
        for row in range(rows):
            result[feature, row] = buffer[row]
    return result
