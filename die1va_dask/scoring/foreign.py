"""Any scikit-learn classifier as a member."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.problem import Problem, class_weights
from die1va_dask.scoring.scorer import Member, Scorer, Subset


@dataclass(frozen=True)
class Foreign(Member):
    classifier: Any
    costly: ClassVar[bool] = True

    def rough_seconds(self, rows: int, folds: int) -> float:
        parts = getattr(self.classifier, "n_estimators", None) or 1
        return folds * (1e-3 + parts * (1e-3 + 2e-6 * rows))

    def scorer(self, matrix: Matrix, problem: Problem) -> Scorer:
        return _ForeignScorer(matrix, problem, self.classifier)

    def fit(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> "ForeignRule":
        return ForeignRule(self.classifier, values, labels, balanced)


@dataclass(frozen=True)
class ForeignRule:
    """An unfitted, seeded classifier and its training rows, so that a model needs no pickle."""

    classifier: Any
    values: np.ndarray
    labels: np.ndarray
    balanced: bool

    @cached_property
    def fitted(self) -> Any:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        options = {}
        if self.balanced and has_fit_parameter(self.classifier, "sample_weight"):
            options["sample_weight"] = class_weights(self.labels, True)[self.labels]
        return clone(self.classifier).fit(self.values, self.labels, **options)

    def predict(self, values: np.ndarray) -> np.ndarray:
        return self.fitted.predict(values)

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = np.eye(self.labels.max() + 1)[self.predict(values)]
        margins = votes.copy()
        if hasattr(self.fitted, "predict_proba"):
            margins[:, self.fitted.classes_] = self.fitted.predict_proba(values)
        elif hasattr(self.fitted, "decision_function"):
            from scipy.special import softmax

            scores = self.fitted.decision_function(values)
            scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
            margins[:, self.fitted.classes_] = softmax(scores, axis=1)
        return votes, margins


class _ForeignScorer(Scorer):
    def __init__(self, matrix: Matrix, problem: Problem, classifier: Any) -> None:
        super().__init__(matrix, problem)
        self._classifier = classifier

    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray:
        return np.array([self._loss(self.matrix.take(sorted(s)), limit) for s in subsets])

    def _loss(self, values: np.ndarray, limit: float) -> float:
        problem, cost = self.problem, 0
        for fold in np.unique(problem.folds):
            held = problem.folds == fold
            labels = problem.labels[~held]
            if labels.min() == labels.max():
                predicted = labels[0]
            else:
                rule = ForeignRule(self._classifier, values[~held], labels, problem.balanced)
                predicted = rule.predict(values[held])
            cost += problem.costs[held] @ (predicted != problem.labels[held])
            if cost / problem.total_cost >= limit:
                break
        return cost / problem.total_cost


@cache
def _classifiers() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(type_filter="classifier"))


def named_classifier(name: str, params: dict[str, Any]) -> Any:
    """One of scikit-learn's own classifiers. No other class can be reached by name."""
    if name not in _classifiers():
        raise InputError(
            f"unknown classifier {name!r}: use knn, svm, lda, or the class name of a scikit-learn "
            "classifier, such as RandomForestClassifier"
        )
    try:
        return _classifiers()[name](**params)
    except TypeError as error:
        raise InputError(f"classifier_params: {error}") from error


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every `random_state` that is not a number is `seed`."""
    from sklearn.base import clone

    params = estimator.get_params().items()
    seeds = {key: value for key, value in params if key.split("__")[-1] == "random_state"}
    unset = [key for key, value in seeds.items() if not isinstance(value, int | np.integer)]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
