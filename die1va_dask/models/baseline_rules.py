"""A fitted random forest and a fitted RBF SVM as plain data."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax

from die1va_dask.scoring.gaussian import gaussian_kernel
from die1va_dask.scoring.scorer import hard_votes


@dataclass(frozen=True)
class ForestRule:
    """The nodes of all trees, end to end. A leaf is its own child."""

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, forest: Any) -> "ForestRule":
        trees = [member.tree_ for member in forest.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        return cls(
            roots,
            np.concatenate(children),
            np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0] for tree in trees]),
        )

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, rows = values.astype(np.float32), np.arange(len(values))[:, None]
        nodes = np.tile(self.roots, (len(values), 1))
        for _ in self.features:
            right = values[rows, self.features[nodes]] > self.thresholds[nodes]
            nodes, before = self.children[nodes, right.astype(int)], nodes
            if (nodes == before).all():
                break
        shares = self.shares[nodes].mean(axis=1)
        return hard_votes(shares), shares


@dataclass(frozen=True)
class PairwiseRule:
    """One RBF machine for each pair of classes."""

    points: np.ndarray
    gamma: float
    weights: np.ndarray
    """Points by pairs. A positive decision is for the first class of the pair."""
    bias: np.ndarray
    classes: int
    sharpness: float

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        decisions = gaussian_kernel(values, self.points, self.gamma) @ self.weights + self.bias
        wins, strength = pairwise_scores(decisions, self.classes)
        shares = softmax(self.sharpness * strength, axis=1)
        return hard_votes(wins + shares / 2), shares


def pairwise_scores(decisions: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each class, the pairs that it wins, and its weakest decision."""
    wins, strength = np.zeros((len(decisions), classes)), np.full((len(decisions), classes), np.inf)
    for (first, second), decision in zip(combinations(range(classes), 2), decisions.T, strict=True):
        for label, signed in ((first, decision), (second, -decision)):
            wins[:, label] += signed > 0
            strength[:, label] = np.minimum(strength[:, label], signed)
    return wins, strength


def fit_machines(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray, C: float, **options: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The support rows, their weights for each pair of classes, and the pairs' biases."""
    from sklearn.svm import SVC

    model = SVC(C=C, **{"kernel": "precomputed", **options}).fit(X, labels, weights)
    own = labels[model.support_]
    pairs = [
        (own == first) * model.dual_coef_[second - 1] + (own == second) * model.dual_coef_[first]
        for first, second in combinations(model.classes_, 2)
    ]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns the two-class case around
    return model.support_, sign * np.column_stack(pairs), sign * model.intercept_
