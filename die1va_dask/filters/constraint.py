"""The constraint score (Eqs. 2.20 and 2.21), with means over pairs. Lowest is best."""

import numpy as np

from die1va_dask.filters.scatter import Scatter, quotient
from die1va_dask.preparation.matrix import Matrix

BALANCE = 0.1


def label_gaps(scatter: Scatter) -> tuple[np.ndarray, np.ndarray]:
    """Mean squared differences over all pairs within a class, and all pairs across classes."""
    counts, rows = scatter.counts, scatter.counts.sum()
    must_pairs = (counts * (counts - 1)).sum() / 2
    must = counts @ scatter.class_squares
    cannot = np.maximum(rows * scatter.total - must, 0) / (rows * (rows - 1) / 2 - must_pairs)
    return must / max(must_pairs, 1) / scatter.matrix.unit**2, cannot / scatter.matrix.unit**2


def pair_gaps(matrix: Matrix, pairs: np.ndarray) -> np.ndarray:
    """Mean squared differences over the given pairs of rows."""
    sums = np.zeros(len(matrix))
    for start in range(0, len(pairs), 256):
        first, second = pairs[start : start + 256].T
        sums += ((matrix.values[:, first] - matrix.values[:, second]) ** 2).sum(axis=1)
    return sums / len(pairs) / matrix.unit**2


def constraint_scores(must: np.ndarray, cannot: np.ndarray, *, difference: bool) -> np.ndarray:
    return must - BALANCE * cannot if difference else quotient(must, cannot, undefined=np.inf)
