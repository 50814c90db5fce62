"""Sums of squares between and within classes, and the scores that are built from them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from die1va_dask.compiled import kernel, summing_kernel
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.training import ALL_SPECIES

EXPLAINED = 1e-8
"""A feature with less than this share of its variance left is explained by the others."""


class Scatter:
    """The scatter matrices' diagonals, and their rows on demand. Never the whole matrices."""

    def __init__(self, matrix: Matrix, labels: np.ndarray, species: int = ALL_SPECIES) -> None:
        """Of all classes, or of one species against the rest. One pass serves every species."""
        self.matrix = matrix
        classes, codes, self.counts = np.unique(labels, return_inverse=True, return_counts=True)
        step = len(matrix) if matrix.values.flags.f_contiguous else 32
        means, self.class_squares = matrix.remember(
            ("moments", labels.tobytes()),
            lambda: _class_moments(matrix.values.T, codes, self.counts, step),
        )
        means = means - means[0]
        if species != ALL_SPECIES:
            sides = np.array([classes != species, classes == species])
            sizes = sides * self.counts
            self.counts, by_class = sizes.sum(axis=1), means
            means = sizes @ by_class / self.counts[:, None]
            self.class_squares = sides @ self.class_squares
            self.class_squares[0] += sizes[0] @ (by_class - means[0]) ** 2
        self.within = self.class_squares.sum(axis=0)
        self.offsets = np.sqrt(self.counts)[:, None] * (means - self.counts @ means / len(labels))
        """Classes by features; the between-class scatter is `offsets.T @ offsets`."""
        self.between = np.einsum("cf,cf->f", self.offsets, self.offsets)
        self.total = self.within + self.between

    def total_rows(self, features: Sequence[int]) -> np.ndarray:
        known: dict[int, np.ndarray] = self.matrix.remember("total rows", dict)
        if missing := [feature for feature in features if feature not in known]:
            centred = self._values[missing].astype(np.float64)
            centred -= centred.mean(axis=1, keepdims=True)
            known.update(zip(missing, _dot_each(self._values, centred), strict=True))
        return np.array([known[feature] for feature in features])

    def within_rows(self, features: Sequence[int]) -> np.ndarray:
        return self.total_rows(features) - self.offsets[:, list(features)].T @ self.offsets

    @cached_property
    def _values(self) -> np.ndarray:
        """Raw values can be far from zero, which would cost the products their precision."""
        values = self.matrix.values
        if values.dtype == np.float32:
            return values
        return np.subtract(values, values.mean(axis=1, keepdims=True), order="C")


def whiten(rows: np.ndarray, features: Sequence[int]) -> np.ndarray:
    """W such that `W @ rows` holds each feature's coordinates in the span of `features`."""
    block = rows[:, list(features)]
    scale = 1 / np.sqrt(np.maximum(np.diag(block), np.finfo(float).tiny))
    sizes, axes = np.linalg.eigh(block * scale * scale[:, None])
    real = sizes > EXPLAINED
    return (axes[:, real] / np.sqrt(sizes[real])).T * scale


def quotient(top: np.ndarray, bottom: np.ndarray, undefined: float = 0.0) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((top == 0) & (bottom == 0), undefined, top / bottom)


def fisher_scores(scatter: Scatter) -> np.ndarray:
    """Eq. 2.19 of the thesis."""
    return quotient(scatter.between, scatter.within)


def joint_fisher_gains(scatter: Scatter, chosen: Sequence[int]) -> np.ndarray:
    """What each feature adds to the joint Fisher score (Eq. 2.16) of the chosen ones."""
    left, offsets = scatter.total, scatter.offsets
    if chosen:
        rows = scatter.total_rows(chosen)
        transform = whiten(rows, chosen)
        coordinates = transform @ rows
        left = left - np.einsum("kf,kf->f", coordinates, coordinates)
        offsets = offsets - offsets[:, list(chosen)] @ transform.T @ coordinates
    gains = quotient(np.einsum("cf,cf->f", offsets, offsets), left)
    return np.where(left > EXPLAINED * scatter.total, gains, 0.0)


def variance_ratios(scatter: Scatter) -> np.ndarray:
    """The variance of all rows over the sum of the variances of the classes."""
    variances = scatter.class_squares / np.maximum(scatter.counts - 1, 1)[:, None]
    return quotient(scatter.total / (scatter.counts.sum() - 1), variances.sum(axis=0))


@kernel
def _class_moments(
    X: np.ndarray, labels: np.ndarray, counts: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Means and centred sums of squares, in one pass about each class's first row."""
    rows, features = X.shape
    origin = np.empty((len(counts), features))
    sums, squares = np.zeros((len(counts), features)), np.zeros((len(counts), features))
    for start in range(0, features, step):
        span = range(np.uint64(start), np.uint64(min(start + step, features)))
        seen = np.zeros(len(counts), np.bool_)
        for row in range(rows):
            label = labels[row]
            if not seen[label]:
                seen[label] = True
                for feature in span:
                    origin[label, feature] = X[row, feature]
            for feature in span:
                gap = X[row, feature] - origin[label, feature]
                sums[label, feature] += gap
                squares[label, feature] += gap * gap
    for label in range(len(counts)):
        for column in range(features):
            shift = sums[label, column] / counts[label]
            origin[label, column] += shift
            squares[label, column] = max(squares[label, column] - shift * sums[label, column], 0.0)
    return origin, squares


@summing_kernel
def _dot_each(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Vectors by features, in one pass over the matrix."""
    products = np.empty((len(vectors), len(values)))
    for feature in range(len(values)):
        for vector in range(len(vectors)):
            product = 0.0
            for row in range(values.shape[1]):
                product += values[feature, row] * vectors[vector, row]
            products[vector, feature] = product
    return products
