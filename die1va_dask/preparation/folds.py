"""Stratified folds that keep trees and groups whole."""

import numpy as np

from die1va_dask.compiled import kernel


def deal_folds(
    labels: np.ndarray, units: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """A fold for each row. Rows of one unit share it, and each class is spread evenly."""
    units = np.unique(units, return_inverse=True)[1]
    counts = np.zeros((units.max() + 1, labels.max() + 1))
    np.add.at(counts, (units, labels), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    shuffled = rng.permutation(len(shares))
    # Roughly the weightiest first; exactly so would deal unequal groups the same way every time.
    sizes = counts.sum(axis=1)
    weights = shares.max(axis=1) * np.where(sizes > 1, rng.lognormal(0, 0.5, len(sizes)), 1)
    weightiest_first = shuffled[np.argsort(-weights[shuffled], kind="stable")]
    return _deal(shares, sizes, weightiest_first, folds)[units]


@kernel
def _deal(shares: np.ndarray, sizes: np.ndarray, order: np.ndarray, folds: int) -> np.ndarray:
    """Give each unit to the fold that has least of its classes, and of those to the smallest."""
    held = np.zeros((folds, shares.shape[1]))
    fold_sizes = np.zeros(folds)
    assigned = np.zeros(len(shares), np.int64)
    for unit in order:
        best, least = 0, np.inf
        for fold in range(folds):
            overlap = 0.0
            for label in range(shares.shape[1]):
                overlap += held[fold, label] * shares[unit, label]
            if overlap < least or (overlap == least and fold_sizes[fold] < fold_sizes[best]):
                best, least = fold, overlap
        assigned[unit] = best
        fold_sizes[best] += sizes[unit]
        for label in range(shares.shape[1]):
            held[best, label] += shares[unit, label]
    return assigned


def units_per_class(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each class, the number of distinct trees or groups that hold it."""
    stride = units.max() + 1
    return np.bincount(np.unique(labels * stride + units) // stride)


def inner_folds(labels: np.ndarray, units: np.ndarray, cv: int, seed: int) -> np.ndarray:
    """`cv` folds, or fewer where a class has fewer units than that."""
    spread = units_per_class(labels, units)
    folds = max(2, min(cv, spread[spread > 0].min()))
    return deal_folds(labels, units, folds, np.random.default_rng(seed))


def inner_units(labels: np.ndarray, trees: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """What inner folds keep whole: groups too, unless a class lies within one of them."""
    units = whole_units(trees, groups)
    return trees if 1 in units_per_class(labels, units) else units


def whole_units(trees: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Codes of what must share a fold: a tree, a group, and groups that share a tree."""
    if groups.max() < 0:
        return trees
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    grouped = groups >= 0
    size = trees.max() + groups.max() + 2
    ends = (trees[grouped], trees.max() + 1 + groups[grouped])
    links = coo_array((np.ones(grouped.sum(), bool), ends), shape=(size, size))
    return connected_components(links, directed=False)[1][trees].astype(np.int64)


def one_model_each(trees: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of `rows`, one for each tree, in order. Leaving out a row then leaves out a tree."""
    shuffled = rng.permutation(rows)
    return np.sort(shuffled[np.unique(trees[shuffled], return_index=True)[1]])


def thinned(labels: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """At most `most` rows, in random order. The commonest classes give up theirs first."""
    shuffled = rng.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    place_in_class = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return rng.permutation(by_class[np.argsort(place_in_class, kind="stable")[:most]])
