"""A random forest's exact effects. Only the branches that another value changes are walked."""

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.models.baseline_rules import ForestRule


def of_forest(rule: ForestRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Features by rows, in log odds of the shares. Each class starts with one tree's vote."""
    pairs = np.column_stack([pull.argmax(axis=0), pull.argmin(axis=0)])
    nodes = rule.children, rule.features, rule.thresholds
    return _effects(rule.roots, nodes, rule.shares, own, other, pairs, pull.max(axis=0))


@kernel
def _effects(
    roots: np.ndarray,
    nodes: tuple[np.ndarray, ...],
    shares: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    pairs: np.ndarray,
    strengths: np.ndarray,
) -> np.ndarray:
    children, features, thresholds = nodes
    found = np.zeros(own.shape, np.float32)
    changes = np.zeros((len(own), 2))  # in the pair's votes, when each feature is replaced
    tried_in = np.full(len(own), -1)  # the last tree in which it was
    for row in range(len(pairs)):
        values, others, pair, votes = own[:, row], other[:, row], pairs[row], np.ones(2)
        for root in roots:
            leaf, node = _leaf(nodes, root, values, -1, 0), root
            for side in range(2):
                votes[side] += shares[leaf, pair[side]]
            while node != leaf:
                feature = features[node]
                right = values[feature] > thresholds[node]
                if right != (others[feature] > thresholds[node]) and tried_in[feature] != root:
                    tried_in[feature] = root
                    end = _leaf(nodes, node, values, feature, others[feature])
                    for side in range(2):
                        changes[feature, side] += shares[end, pair[side]] - shares[leaf, pair[side]]
                node = children[node, int(right)]
        for feature in np.flatnonzero(tried_in >= 0):
            odds = (votes[0] + changes[feature, 0]) / (votes[1] + changes[feature, 1])
            found[feature, row] = strengths[row] * np.log(votes[0] / votes[1] / odds)
            changes[feature], tried_in[feature] = 0, -1
    return found


@kernel
def _leaf(
    nodes: tuple[np.ndarray, ...], node: int, values: np.ndarray, replaced: int, by: float
) -> int:
    """Where a row ends from `node` on, with one feature's value replaced."""
    children, features, thresholds = nodes
    while children[node, 0] != node:
        value = by if features[node] == replaced else values[features[node]]
        node = children[node, int(value > thresholds[node])]
    return node
