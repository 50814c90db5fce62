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
    forks = np.empty(len(own) + 1, np.int64)  # where each feature's other value first turns off
    for row in range(len(pairs)):
        values, others, pair, votes = own[:, row], other[:, row], pairs[row], np.ones(2)
        for root in roots:
            leaf, count = root, 0
            while children[leaf, 0] != leaf:
                feature, threshold = features[leaf], thresholds[leaf]
                right = values[feature] > threshold
                turns_off = (right != (others[feature] > threshold)) & (tried_in[feature] != root)
                tried_in[feature] = root if turns_off else tried_in[feature]
                forks[count], count = leaf, count + turns_off
                leaf = children[leaf, int(right)]
            for side in range(2):
                votes[side] += shares[leaf, pair[side]]
            for fork in range(count):
                end, replaced = forks[fork], features[forks[fork]]
                while children[end, 0] != end:
                    feature = features[end]
                    value = others[feature] if feature == replaced else values[feature]
                    end = children[end, int(value > thresholds[end])]
                for side in range(2):
                    changes[replaced, side] += shares[end, pair[side]] - shares[leaf, pair[side]]
        for feature in np.flatnonzero(tried_in >= 0):
            odds = (votes[0] + changes[feature, 0]) / (votes[1] + changes[feature, 1])
            found[feature, row] = strengths[row] * np.log(votes[0] / votes[1] / odds)
            changes[feature], tried_in[feature] = 0, -1
    return found
