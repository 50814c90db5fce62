"""The usual classifiers on all features, tuned on inner folds as a careful user would."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from die1va_dask.estimators.base import Preparation, StagedClassifier
from die1va_dask.estimators.choices import Rows, single_voter
from die1va_dask.estimators.params import ClassWeights, Count, Seed
from die1va_dask.models.baseline_rules import (
    ForestRule,
    PairwiseRule,
    fit_machines,
    pairwise_scores,
)
from die1va_dask.models.ensemble import Ensemble, Majority
from die1va_dask.preparation.components import Spectrum
from die1va_dask.preparation.folds import inner_folds
from die1va_dask.preparation.training import Training
from die1va_dask.scoring.gaussian import gaussian_kernel
from die1va_dask.scoring.linear.algebra import LinearRule
from die1va_dask.scoring.logistic import fit_logistic
from die1va_dask.scoring.problem import class_weights
from die1va_dask.scoring.scorer import Rule

_TUNING_FOLDS = 5
_TUNING_STEPS = 200  # too few only far past the best C
_FINAL_STEPS = 5000


class _Baseline(StagedClassifier):
    def preparation(self) -> Preparation:
        return Preparation(normal=True)

    def refits_for_apparent(self) -> bool:
        return False

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        return 0.1 + 4e-10 * rows**2 * features + 1e-7 * rows * features

    def rough_bytes(self, rows: int, features: int) -> float:
        return 40.0 * rows * features + 24.0 * rows * min(rows, features)

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        features = np.arange(len(training.matrix))
        rule = self._fit_rule(training.matrix.take(features), training, seed)
        return single_voter(training, training.scaling(features), rule, Majority(0.0))

    def _fit_rule(self, values: np.ndarray, training: Training, seed: int) -> Rule:
        raise NotImplementedError

    def _weights(self, labels: np.ndarray) -> np.ndarray:
        return class_weights(labels, self.class_weight == "balanced")[labels]


def _tuning_splits(training: Training, seed: int) -> Iterator[np.ndarray]:
    """Masks of held-out rows, for the folds that leave every class in training."""
    folds = inner_folds(training.labels, training.units, _TUNING_FOLDS, seed)
    for fold in np.unique(folds):
        if len(np.unique(training.labels[folds != fold])) == training.classes:
            yield folds == fold


class ForestBaseline(_Baseline):
    """scikit-learn's random forest."""

    def __init__(
        self,
        n_estimators: Count = 500,
        *,
        class_weight: ClassWeights = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.class_weight = class_weight
        self.random_state = random_state

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        return self.n_estimators * (1e-3 + 4e-7 * rows * features**0.5)

    def _fit_rule(self, values: np.ndarray, training: Training, seed: int) -> Rule:
        from sklearn.ensemble import RandomForestClassifier

        weights = "balanced" if self.class_weight == "balanced" else None
        forest = RandomForestClassifier(self.n_estimators, class_weight=weights, random_state=seed)
        return ForestRule.of(forest.fit(np.asfortranarray(values, np.float32), training.labels))


class LogisticBaseline(_Baseline):
    """L2 logistic regression on normal scores. Inner folds choose `C` by log loss."""

    def __init__(self, *, class_weight: ClassWeights = None, random_state: Seed = 0) -> None:
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit_rule(self, values: np.ndarray, training: Training, seed: int) -> Rule:
        # The penalty is blind to rotation, so the fit can work in the span of the rows.
        axes = Spectrum.of(values).axes()
        X, labels, weights = values @ axes, training.labels, self._weights(training.labels)
        strengths = np.geomspace(0.003, 10, 8)
        losses = np.zeros(len(strengths))
        for held in _tuning_splits(training, seed):
            rule = None
            for place, C in enumerate(strengths):
                rule = fit_logistic(
                    X[~held], labels[~held], C * weights[~held], _TUNING_STEPS, rule
                )
                right = rule.judge(X[held])[1][np.arange(held.sum()), labels[held]]
                losses[place] -= weights[held] @ np.log(right + 1e-15)
        rule = fit_logistic(X, labels, strengths[losses.argmin()] * weights, _FINAL_STEPS)
        return LinearRule(axes @ rule.weights, rule.bias)


class SVMBaseline(_Baseline):
    """An RBF SVM on normal scores of `columns`, or of all. Inner folds choose `C` and the width."""

    def __init__(
        self,
        *,
        columns: list[int | str] | None = None,
        class_weight: ClassWeights = None,
        random_state: Seed = 0,
    ) -> None:
        self.columns = columns
        self.class_weight = class_weight
        self.random_state = random_state

    def preparation(self) -> Preparation:
        return Preparation(True, None if self.columns is None else tuple(self.columns))

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        return (
            super().rough_seconds(rows, len(self.columns or range(features)), classes)
            + 5e-7 * rows**2
        )

    def rough_bytes(self, rows: int, features: int) -> float:
        kernel = 16.0 * min(rows, _MOST_TUNING_ROWS) ** 2 + 2e8
        return 32.0 * rows * len(self.columns or range(features)) + kernel

    def _fit_rule(self, values: np.ndarray, training: Training, seed: int) -> Rule:
        labels, weights = training.labels, self._weights(training.labels)
        tuning = _at_most(training, _MOST_TUNING_ROWS, seed)
        splits = [(tuning & ~held, tuning & held) for held in _tuning_splits(training, seed)]
        best, sharpness = (-1.0, 10.0, 1 / values.shape[1]), 1.0
        for gamma in np.array([1, 0.25]) / values.shape[1] if splits else ():
            kernel = gaussian_kernel(values[tuning], values[tuning], gamma)
            for C in (1.0, 10.0, 100.0):
                parts = []
                for train, held in splits:
                    columns = kernel[:, train[tuning]]
                    fitted = fit_machines(columns[train[tuning]], labels[train], weights[train], C)
                    parts.append(columns[held[tuning]][:, fitted[0]] @ fitted[1] + fitted[2])
                rows = np.concatenate([np.flatnonzero(held) for _, held in splits])
                wins, strength = pairwise_scores(np.concatenate(parts), training.classes)
                right = weights[rows] @ (
                    (wins + np.tanh(strength) / 3).argmax(axis=1) == labels[rows]
                )
                if right > best[0]:
                    best, sharpness = (right, C, gamma), _sharpness(strength, labels[rows])
        _, C, gamma = best
        if tuning.all():
            support, *rest = fit_machines(
                gaussian_kernel(values, values, gamma), labels, weights, C
            )
        else:
            support, *rest = fit_machines(values, labels, weights, C, kernel="rbf", gamma=gamma)
        return PairwiseRule(
            values[support], float(gamma), rest[0], rest[1], training.classes, sharpness
        )


_MOST_TUNING_ROWS = 2000
"""Beyond this the SVM tunes on a sample, and holds no trees x trees matrix."""


def _at_most(training: Training, rows: int, seed: int) -> np.ndarray:
    """A mask of about `rows` rows, in which no class is thinned below 50."""
    counts = np.bincount(training.labels)
    chance = np.maximum(rows / counts.sum(), 50 / counts)[training.labels]
    return np.random.default_rng(seed).random(len(chance)) < chance


def _sharpness(strength: np.ndarray, labels: np.ndarray) -> float:
    def loss(factor: float) -> float:
        return -log_softmax(factor * strength, axis=1)[np.arange(len(labels)), labels].sum()

    return float(minimize_scalar(loss, bounds=(0.01, 10), method="bounded").x)
