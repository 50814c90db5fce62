"""Filters for what a difference in means cannot show: spreads, bands, and pairs of features.

They read normal scores, as features by rows.
"""

from collections.abc import Callable

import numpy as np

_CELLS_PER_BLOCK = 2**17  # fits in cache
_BAND_CENTRES = (-1.2, -0.6, 0.0, 0.6, 1.2)
_BAND_SHARPNESS = 4.0
_FEWEST_TREES = 8  # with fewer, a band or a correlation is too often luck
_BEYOND_LUCK = 4.0  # in deviance, above that of the luckiest noise: about one false find in 50
_FEATURES_AT_ONCE = 256


def explained(
    values: np.ndarray, labels: np.ndarray, bend: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """Classes by features: the squared correlation of `bend(feature)` with being of that class."""
    rows = len(labels)
    members = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)
    shares = members.mean(axis=0)
    members = (members - shares) / np.sqrt(np.maximum(rows * shares * (1 - shares), 1e-9))
    squares = np.empty((len(values), len(shares)), np.float32)
    step = max(32, _CELLS_PER_BLOCK // rows)
    for start in range(0, len(values), step):
        block = bend(values[start : start + step])
        block = block - block.mean(axis=1, keepdims=True)
        lengths = np.einsum("fr,fr->f", block, block) + np.float32(1e-4)
        squares[start : start + step] = (block @ members) ** 2 / lengths[:, None]
    return squares.T


def banded_features(values: np.ndarray, labels: np.ndarray, most: int) -> list[np.ndarray]:
    """For each class, the features in which a band tells more than a slope does, beyond luck."""
    best = explained(values, labels, np.abs)
    for centre in _BAND_CENTRES:
        best = np.maximum(best, explained(values, labels, lambda z, c=centre: _band(z, c)))  # type: ignore[misc]
    left, left_by_slope = 1.001 - best, 1.001 - explained(values, labels)
    deviances = len(labels) * np.log(left_by_slope / left)
    deviances[np.bincount(labels) < _FEWEST_TREES] = 0
    bar = luck((len(_BAND_CENTRES) + 1) * len(values))
    return [_best_above(each, bar, most) for each in deviances]


def paired_features(values: np.ndarray, labels: np.ndarray, most: int) -> list[np.ndarray]:
    """For each class, pairs that correlate otherwise within it than in the rest, beyond luck."""
    counts = np.bincount(labels)
    parts = [_standardised(values[:, labels == label]) for label in range(len(counts))]
    everything = np.hstack(parts)
    tested = np.flatnonzero(np.minimum(counts, len(labels) - counts) >= 2 * _FEWEST_TREES)
    bar = luck(len(values) ** 2 / 2)
    pairs = [[np.zeros((0, 2), int)] for _ in counts]
    deviances = [[np.zeros(0)] for _ in counts]
    for start in range(0, len(values) if len(tested) else 0, _FEATURES_AT_ONCE):
        block = slice(start, start + _FEATURES_AT_ONCE)
        products = everything[block] @ everything[start:].T
        for label in tested:
            own, rest = int(counts[label]), int(len(labels) - counts[label])
            within = parts[label][block] @ parts[label][start:].T
            gaps = within * (1 / own + 1 / rest) - products * (1 / rest)
            found = np.triu(gaps * gaps * (own * rest / len(labels)), 1)
            best = _best_above(found.ravel(), bar, most)
            pairs[label].append(start + np.column_stack(np.unravel_index(best, found.shape)))
            deviances[label].append(found.ravel()[best])
    return [
        np.concatenate(each)[_best_above(np.concatenate(found), bar, most)]
        for each, found in zip(pairs, deviances, strict=True)
    ]


def _band(values: np.ndarray, centre: float) -> np.ndarray:
    squares = np.square(values - np.float32(centre))
    return np.exp(-_BAND_SHARPNESS * np.minimum(squares, 4, out=squares))


def _standardised(values: np.ndarray) -> np.ndarray:
    if not values.size:
        return values
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.maximum(centred.std(axis=1, keepdims=True), np.float32(0.01))


def luck(tests: float) -> float:
    return float(2 * np.log(max(tests, 1)) + _BEYOND_LUCK)


def _best_above(scores: np.ndarray, bar: float, most: int) -> np.ndarray:
    above = np.flatnonzero(scores > bar)
    if len(above) > most:
        above = above[np.argpartition(-scores[above], most)[:most]]
    return above[np.argsort(-scores[above], kind="stable")]
