"""A random forest's exact effects. Only the branches that another value changes are walked."""

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.models.baseline_rules import ForestRule

_VALUES_AT_ONCE = 2**16  # Rows take each tree together, while its nodes are in the cache.


def of_forest(rule: ForestRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Features by rows, in log odds of the shares. Each class starts with one tree's vote."""
    pairs = np.column_stack([pull.argmax(axis=0), pull.argmin(axis=0)])
    nodes = rule.children, rule.features, rule.thresholds
    found, step = np.zeros(own.shape, np.float32), max(_VALUES_AT_ONCE // len(own), 1)
    for start in range(0, len(pairs), step):
        rows = slice(start, start + step)
        sides = (np.ascontiguousarray(side[:, rows].T) for side in (own, other))
        _fill_effects(rule.roots, nodes, rule.shares, *sides, pairs[rows], found[:, rows])
    found *= pull.max(axis=0)
    return found


@kernel
def _fill_effects(
    roots: np.ndarray,
    nodes: tuple[np.ndarray, ...],
    shares: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    pairs: np.ndarray,
    found: np.ndarray,
) -> None:
    """`own` and `other` are rows by features."""
    children, features, thresholds = nodes
    rows, width = own.shape
    votes = np.ones((rows, 2))  # for each row's pair of classes
    changes = np.zeros((rows, width, 2))  # in those, when a feature is replaced
    forks = np.empty(width + 1, np.int64)  # the nodes at which a feature first turns the other way
    forked_in, walk = np.zeros(width, np.int64), 0  # the last walk in which each did
    for root in roots:
        for row in range(rows):
            leaf, count, walk = root, 0, walk + 1
            while children[leaf, 0] != leaf:
                feature, threshold = features[leaf], thresholds[leaf]
                right = own[row, feature] > threshold
                is_fork = (right != (other[row, feature] > threshold)) & (forked_in[feature] < walk)
                forked_in[feature] = walk if is_fork else forked_in[feature]
                forks[count], count = leaf, count + is_fork
                leaf = children[leaf, int(right)]
            for side in range(2):
                votes[row, side] += shares[leaf, pairs[row, side]]
            for fork in range(count):
                end, replaced = forks[fork], features[forks[fork]]
                while children[end, 0] != end:
                    feature = features[end]
                    value = other[row, feature] if feature == replaced else own[row, feature]
                    end = children[end, int(value > thresholds[end])]
                for side in range(2):
                    label = pairs[row, side]
                    changes[row, replaced, side] += shares[end, label] - shares[leaf, label]
    for row in range(rows):
        odds = votes[row, 0] / votes[row, 1]
        for feature in range(width):
            gained, rival_gained = changes[row, feature, 0], changes[row, feature, 1]
            if gained or rival_gained:
                replaced_odds = (votes[row, 0] + gained) / (votes[row, 1] + rival_gained)
                found[feature, row] = np.log(odds / replaced_odds)
