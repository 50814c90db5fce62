"""Any scikit-learn classifier as a member."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.problem import Problem, class_weights
from die1va_dask.scoring.scorer import Member, Scorer, Subset

_WITNESS_ROWS = 50  # enough to tell two fits apart, and quick to judge
_WITNESS_TOLERANCE = 1e-3  # above what another processor's rounding does to a probability


@dataclass(frozen=True)
class Foreign(Member):
    classifier: Any
    table_names: np.ndarray | None = None
    names: np.ndarray | None = None
    """Of the user's whole table and of the columns at hand, if the classifier may read them."""
    costly: ClassVar[bool] = True

    def rough_seconds(self, rows: int, folds: int) -> float:
        parts = getattr(self.classifier, "n_estimators", None) or 1
        return folds * (1e-3 + parts * (1e-3 + 2e-6 * rows))

    def reading(self, names: np.ndarray | None, columns: np.ndarray) -> "Foreign":
        from die1va_dask.scoring.pipelines import may_read_names

        if names is None or not may_read_names(self.classifier):
            return self
        return Foreign(self.classifier, names, names[columns])

    def narrowed(self, features: list[int]) -> "Foreign":
        """This member for some of the columns at hand."""
        return self if self.names is None else replace(self, names=self.names[features])

    def scorer(self, matrix: Matrix, problem: Problem) -> Scorer:
        return _ForeignScorer(matrix, problem, self)

    def fit(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> "ForeignRule":
        rule = self.lazy_rule(values, labels, balanced)
        rule.witness = rule.margins(values[:_WITNESS_ROWS])
        return rule

    def lazy_rule(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> "ForeignRule":
        """A rule that fits when it is first asked, and keeps no witness."""
        from die1va_dask.scoring.pipelines import weight_parameter, without_columns

        classifier = self.classifier
        if self.table_names is not None and self.names is not None:
            classifier = without_columns(classifier, set(self.table_names) - set(self.names))
        rule = ForeignRule(classifier, values, labels, balanced, self.names)
        if balanced and not weight_parameter(classifier) and _learns_class_shares(classifier):
            rule.priorities = class_weights(labels, True)
        return rule


def _learns_class_shares(classifier: Any) -> bool:
    """Whether it gives probabilities, with the training rows' shares as its priors."""
    params = classifier.get_params().items()
    priors = [value for key, value in params if key.split("__")[-1] == "priors"]
    return hasattr(classifier, "predict_proba") and all(value is None for value in priors)


@dataclass
class ForeignRule:
    """An unfitted, seeded classifier and its training rows, so that a model needs no pickle."""

    classifier: Any
    values: np.ndarray
    labels: np.ndarray
    balanced: bool
    names: np.ndarray | None = None
    """If given, the classifier gets DataFrames."""
    priorities: np.ndarray | None = None
    """By class. They balance the probabilities of a classifier that takes no row weights."""
    witness: np.ndarray | None = None
    """The first fit's margins on its first rows, which a fit after loading must repeat."""

    @cached_property
    def fitted(self) -> Any:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier

        from die1va_dask.scoring.pipelines import picks_nothing, weight_parameter

        options, table = {}, self._table(self.values)
        if self.balanced and (name := weight_parameter(self.classifier)):
            options[name] = class_weights(self.labels, True)[self.labels]
        try:
            return clone(self.classifier).fit(table, self.labels, **options)
        except ValueError:
            if not picks_nothing(self.classifier, table, self.labels):
                raise
        return DummyClassifier().fit(table, self.labels)  # these features tell it nothing

    def predict(self, values: np.ndarray) -> np.ndarray:
        if self.priorities is not None:
            return self.margins(values).argmax(axis=1)
        return self.fitted.predict(self._table(values))

    def margins(self, values: np.ndarray) -> np.ndarray:
        fitted, table = self.fitted, self._table(values)
        margins = np.zeros((len(values), self.labels.max() + 1))
        if hasattr(fitted, "predict_proba"):
            margins[:, fitted.classes_] = fitted.predict_proba(table)
        elif hasattr(fitted, "decision_function"):
            from scipy.special import softmax

            scores = fitted.decision_function(table)
            scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
            margins[:, fitted.classes_] = softmax(scores, axis=1)
        else:
            margins[np.arange(len(values)), fitted.predict(table)] = 1
        if self.priorities is not None:
            margins *= self.priorities
            margins /= margins.sum(axis=1, keepdims=True)
        return margins

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._repeats_first_fit:
            raise InputError(
                f"the model's {type(self.classifier).__name__} no longer fits as it did: install "
                "the version of scikit-learn that made the model, or fit the model again"
            )
        return np.eye(self.labels.max() + 1)[self.predict(values)], self.margins(values)

    @cached_property
    def _repeats_first_fit(self) -> bool:
        if self.witness is None or "fitted" in vars(self):  # nothing to check, or the first fit
            return True
        again = self.margins(self.values[: len(self.witness)])
        return np.allclose(again, self.witness, rtol=0, atol=_WITNESS_TOLERANCE, equal_nan=True)

    def _table(self, values: np.ndarray) -> Any:
        if self.names is None:
            return values
        import pandas as pd

        return pd.DataFrame(values, columns=self.names, copy=False)


class _ForeignScorer(Scorer):
    def __init__(self, matrix: Matrix, problem: Problem, member: Foreign) -> None:
        super().__init__(matrix, problem)
        self._member = member

    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray:
        return np.array([self._loss(sorted(subset), limit) for subset in subsets])

    def _loss(self, features: list[int], limit: float) -> float:
        values, member = self.matrix.take(features), self._member.narrowed(features)
        problem, cost = self.problem, 0
        for fold in np.unique(problem.folds[problem.costs > 0]):
            held = problem.folds == fold
            labels = problem.labels[~held]
            if labels.min() == labels.max():
                predicted = labels[0]
            else:
                rule = member.lazy_rule(values[~held], labels, problem.balanced)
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
    """A copy in which every `random_state` that is not a number is `seed`, in splitters too."""
    from sklearn.base import clone

    params = estimator.get_params().items()
    seeds = {key: value for key, value in params if key.split("__")[-1] == "random_state"}
    unset = [key for key, value in seeds.items() if not isinstance(value, int | np.integer)]
    splitters = {
        key: seeded_splitter(cv, seed) for key, cv in params if hasattr(cv, "get_n_splits")
    }
    return clone(estimator).set_params(**dict.fromkeys(unset, seed), **splitters)


def seeded_splitter(splitter: Any, seed: int) -> Any:
    """A copy, so that the user's `RandomState` stays as it is. Without one it takes `seed`."""
    splitter = deepcopy(splitter)
    if hasattr(splitter, "random_state") and splitter.random_state is None:
        splitter.random_state = seed
    return splitter
