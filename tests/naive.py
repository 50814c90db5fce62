"""Slow, plain versions of the kernels, and the data to try them on."""

import numpy as np
from hypothesis import strategies as st

KINDS = ("continuous", "tenths", "binary", "mixed", "heavy", "duplicated")


def make_table(seed, rows, features, classes, kind):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.r_[np.arange(2 * classes) % classes, rng.integers(classes, size=rows)])
    X = rng.normal(size=(len(y), features)) + 0.7 * (y[:, None] == np.arange(features) % classes)
    if kind == "tenths":
        X = np.round(X / 4, 1)
    elif kind == "binary":
        X = (X > 0.5).astype(float)
    elif kind == "mixed":
        X[:, ::2] = np.round(X[:, ::2])
        X[:, 1] = 3.0
    elif kind == "heavy":
        X = np.exp(3 * X)
    elif kind == "duplicated":
        X = X[rng.integers(len(X) // 2, size=len(X))]
    return X, y


@st.composite
def tables(draw, features=8, kinds=KINDS, least_rows=6):
    return make_table(
        draw(st.integers(0, 10**6)),
        draw(st.integers(least_rows, 90)),
        features,
        draw(st.integers(2, 4)),
        draw(st.sampled_from(kinds)),
    )


def knn_loss(X, y, folds, k=1, manhattan=False, balanced=False):
    """Equally near neighbours share the places that are left."""
    gaps = X[:, None].astype(float) - X
    distances = np.zeros((len(X), len(X)))
    for gap in np.moveaxis(gaps, 2, 0):
        distances += abs(gap) if manhattan else gap**2
    weights = 1 / np.bincount(y) if balanced else np.ones(y.max() + 1)
    errors = []
    for row in range(len(y)):
        near, labels = distances[row, folds != folds[row]], y[folds != folds[row]]
        radius = np.sort(near)[:k][-1]
        inside, edge = near < radius, near == radius
        places = inside + edge * (k - inside.sum()) / edge.sum()
        votes = np.bincount(labels, places, len(weights))
        if k > 1:
            winners = np.isclose(votes * weights, max(votes * weights), rtol=1e-10)
            votes = winners / winners.sum()
        errors.append(1 - votes[y[row]])
    return np.average(errors, weights=weights[y])


def uncorrelated(X):
    partners = abs(np.corrcoef(X.T)) > 0.99
    np.fill_diagonal(partners, False)
    kept = np.ones(X.shape[1], bool)
    while partners.any():
        dropped = partners[partners.sum(axis=1).argmax()].copy()
        kept[dropped] = partners[dropped] = partners[:, dropped] = False
    return kept


def joint_fisher(X, y):
    centred = X - X.mean(axis=0)
    offsets = np.array([np.sqrt((y == c).sum()) * centred[y == c].mean(axis=0) for c in set(y)])
    return np.trace(offsets.T @ offsets @ np.linalg.pinv(centred.T @ centred))


def quantile_bins(column):
    middle = ((column[:, None] > column).sum(1) + (column[:, None] >= column).sum(1)) / 2
    return (10 * middle // len(column)).astype(int)


def relieff(X, y, k):
    X = (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300)
    shares, scores = np.bincount(y) / len(y), np.zeros(X.shape[1])
    for row in range(len(y)):
        gaps = abs(X - X[row])
        for label in set(y):
            others = np.flatnonzero((y == label) & (np.arange(len(y)) != row))
            near = others[np.argsort(gaps[others].sum(axis=1), kind="stable")[:k]]
            weight = -1 if label == y[row] else shares[label] / (1 - shares[y[row]])
            scores += weight * gaps[near].mean(axis=0)
    return scores / len(y)
