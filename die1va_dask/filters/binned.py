"""Filters on binned features: the chi-squared test and mRMR."""

import numpy as np
from scipy import special

from die1va_dask.compiled import inlined, kernel
from die1va_dask.preparation.matrix import Matrix

BINS = 10


def bins_of(matrix: Matrix) -> np.ndarray:
    """Quantile bins by each value's middle rank, so that equal values stay together."""

    def compute() -> np.ndarray:
        bins = np.empty(matrix.values.shape, np.uint8)
        for start in range(0, len(matrix), 256):
            values = np.array(matrix.values[start : start + 256], dtype=np.float64, order="C")
            _assign_bins(values, np.sort(values, axis=1), bins[start : start + 256])
        return bins

    return matrix.remember("bins", compute)


def chi2_scores(bins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Minus the log of the p-value for independence of bin and class."""
    labels = np.unique(labels, return_inverse=True)[1]
    statistic, freedom = _chi2_statistics(bins, labels, np.bincount(labels))
    a, x = np.maximum(freedom, 1) / 2, statistic / 2
    p = special.gammaincc(a, x)
    scores = -np.log(np.maximum(p, 1e-300))
    # Where p underflows: the upper incomplete gamma function is exp(-x) x^a U(1, 1 + a, x).
    a, x = a[p < 1e-300], x[p < 1e-300]
    scores[p < 1e-300] = (
        x - a * np.log(x) - np.log(special.hyperu(1, 1 + a, x)) + special.gammaln(a)
    )
    return scores


def mrmr_order(
    bins: np.ndarray, labels: np.ndarray, count: int, *, difference: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` features, and the criterion at which each was taken."""
    counts = np.arange(len(labels) + 1)
    xlogx = special.xlogy(counts, counts)
    relevance, spread = _relevance(bins, labels, labels.max() + 1, xlogx)
    by_relevance = np.argsort(-relevance, kind="stable")
    return _mrmr(bins, relevance, spread, by_relevance, count, difference, xlogx)


@kernel
def _assign_bins(values: np.ndarray, ordered: np.ndarray, bins: np.ndarray) -> None:
    features, rows = values.shape
    edges = np.empty(BINS)
    for feature in range(features):
        start = opened = 0
        for end in range(1, rows + 1):
            if end == rows or ordered[feature, end] != ordered[feature, start]:
                while BINS * (start + end) >= 2 * rows * opened and opened < BINS:
                    edges[opened] = ordered[feature, start]
                    opened += 1
                start = end
        for row in range(rows):
            bins[feature, row] = 0
        for edge in edges[1:opened]:
            for row in range(rows):
                bins[feature, row] += values[feature, row] >= edge


@inlined
def _cross_tabulate(bins: np.ndarray, feature: int, other: np.ndarray, table: np.ndarray) -> None:
    for cell in range(len(table)):
        table[cell] = 0
    for row in range(len(other)):
        table[np.uint64(other[row] * BINS + bins[feature, row])] += 1


@inlined
def _sum_xlogx(table: np.ndarray, xlogx: np.ndarray) -> float:
    result = 0.0
    for count in table:
        result += xlogx[count]
    return result


@kernel
def _chi2_statistics(
    bins: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    statistic, freedom = np.zeros(len(bins)), np.full(len(bins), 1 - len(counts))
    table = np.empty(len(counts) * BINS, np.uint32)
    for feature in range(len(bins)):
        _cross_tabulate(bins, feature, labels, table)
        for level in range(BINS):
            size = table[level::BINS].sum()
            if size:
                freedom[feature] += len(counts) - 1
                for label in range(len(counts)):
                    expected = size * counts[label] / len(labels)
                    statistic[feature] += (table[label * BINS + level] - expected) ** 2 / expected
    return statistic, freedom


@kernel
def _relevance(
    bins: np.ndarray, labels: np.ndarray, classes: int, xlogx: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mutual information with the class, and the sum of n log n over each feature's bins."""
    rows = len(labels)
    relevance, spread = np.empty(len(bins)), np.zeros(len(bins))
    table = np.empty(classes * BINS, np.uint32)
    label_spread = _sum_xlogx(np.bincount(labels), xlogx)
    for feature in range(len(bins)):
        _cross_tabulate(bins, feature, labels, table)
        for level in range(BINS):
            spread[feature] += xlogx[table[level::BINS].sum()]
        joint = _sum_xlogx(table, xlogx)
        relevance[feature] = max(joint - spread[feature] - label_spread + xlogx[rows], 0) / rows
    return relevance, spread


@kernel
def _mrmr(
    bins: np.ndarray,
    relevance: np.ndarray,
    spread: np.ndarray,
    by_relevance: np.ndarray,
    count: int,
    difference: bool,
    xlogx: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Redundancy only grows, so a feature is brought up to date only while it could still win."""
    rows = bins.shape[1]
    order, scores = np.empty(count, np.int64), np.empty(count)
    redundancy, compared = np.zeros(len(bins)), np.zeros(len(bins), np.int64)
    table = np.empty(BINS * BINS, np.uint32)
    order[0], scores[0] = by_relevance[0], relevance[by_relevance[0]]
    for step in range(1, count):
        compared[order[step - 1]] = -1
        scores[step] = -np.inf
        for feature in by_relevance:
            while compared[feature] >= 0:
                mean = redundancy[feature] / step
                if relevance[feature] < 1e-12 and not difference:
                    score = 0.0
                else:
                    score = relevance[feature] - mean if difference else relevance[feature] / mean
                if score <= scores[step]:
                    break
                if compared[feature] == step:
                    order[step], scores[step] = feature, score
                    break
                other = order[compared[feature]]
                _cross_tabulate(bins, feature, bins[other], table)
                shared = _sum_xlogx(table, xlogx) - spread[feature] - spread[other] + xlogx[rows]
                redundancy[feature] += max(shared, 0) / rows
                compared[feature] += 1
    return order, scores
