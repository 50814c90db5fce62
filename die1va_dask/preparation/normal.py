"""Normal scores: each feature bent, piece by piece, towards a standard normal distribution.

Ratios have heavy tails, and on [0, 1] one outlier squeezes all other trees into a corner.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from die1va_dask.compiled import kernel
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


def fit_knots(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For features by rows: the values at which each bends, their scores, and its median."""
    rows = values.shape[1]
    by_half_rank = ndtri((np.arange(2 * rows - 1) / 2 + 1) / (rows + 1))
    levels = ndtr(np.linspace(by_half_rank[0], by_half_rank[-1], _KNOTS))
    places = np.clip(np.round(levels * (rows + 1) - 1), 0, rows - 1).astype(int)
    knots, scores = np.empty((2, len(values), _KNOTS), np.float32)
    medians = np.empty(len(values))
    for start in range(0, len(values), _FEATURES_AT_ONCE):
        block = slice(start, start + _FEATURES_AT_ONCE)
        ordered = np.sort(values[block], axis=1)
        _read_knots(ordered, places, by_half_rank, knots[block], scores[block])
        medians[block] = ordered[:, [(rows - 1) // 2, rows // 2]].mean(axis=1, dtype=float)
    return knots, scores, medians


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
    """Interpolate between the knots. Values beyond the training range get its ends' scores."""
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
