"""Rules that project rows onto directions: a tree of discriminants, and principal components."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.scoring.scorer import Rule, hard_votes


@dataclass(frozen=True)
class TreeRule:
    """Nodes in depth-first order. A row goes left where `weights @ row + bias > 0`."""

    children: np.ndarray
    """Left and right; -1 at a leaf."""
    weights: np.ndarray
    bias: np.ndarray
    counts: np.ndarray
    """Weighted training rows, nodes by classes."""

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.zeros(len(values), int)
        for node in np.flatnonzero(self.children[:, 0] >= 0):
            here = nodes == node
            left = values[here] @ self.weights[node] + self.bias[node] > 0
            nodes[here] = np.where(left, *self.children[node])
        counts = self.counts[nodes] + 1 / self.counts.shape[1]  # no leaf is certain
        shares = counts / counts.sum(axis=1, keepdims=True)
        return hard_votes(shares), shares


@dataclass(frozen=True)
class ProjectedRule:
    axes: np.ndarray
    rule: Rule

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rule.judge(values @ self.axes)
