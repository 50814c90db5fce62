"""Stepwise discriminant analysis by Wilks' lambda, as in SAS's STEPDISC."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from die1va_dask.estimators.params import Count, Share
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.selectors import StagedSelector
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.scatter import Scatter, whiten
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.training import Training
from die1va_dask.scoring.linear.discriminant import Discriminant
from die1va_dask.scoring.scorer import Member
from die1va_dask.search.trail import Found, Scored, Trail


class _Step(NamedTuple):
    move: str
    feature: int
    F: float
    p_value: float
    wilks_lambda: float


class StepwiseDiscriminantSelector(StagedSelector):
    """Enter and remove features by their partial F tests, as SAS's STEPDISC does.

    Each test asks whether a feature parts the classes' means beyond what the chosen features do,
    by Wilks' lambda. If none is significant, none is chosen. Fill the columns' gaps first.

    Parameters
    ----------
    alpha_enter : float, default=0.15
        The best of the other features enters if its p-value is below this.
    alpha_remove : float, default=0.15
        The weakest chosen feature leaves if its p-value is above this.
    correction : {"auto", "bonferroni", None}, default="auto"
        Among many features, some pass by luck. "bonferroni" divides `alpha_enter` by the number of
        candidates, "auto" does so for data with more than one feature per ten rows, and None never.
    tolerance : float, default=1e-6
        A feature is skipped if the chosen ones leave less than this share of its variance
        unexplained.
    max_features : int or None, default=None
        The most features to choose. With None, the tests decide.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the chosen columns, in the order in which they entered.
    steps_ : DataFrame
        For each step, from 1: the ``move`` ("enter" or "remove"), the ``feature``, its ``F`` and
        ``p_value``, and ``wilks_lambda`` after it, which falls from 1 as the classes come apart.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from die1va_dask import StepwiseDiscriminantSelector
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = StepwiseDiscriminantSelector(max_features=3).fit(X, y)
    >>> selector.steps_[["move", "feature", "F"]].round(1)
        move            feature       F
    1  enter  petal length (cm)  1180.2
    2  enter   sepal width (cm)    43.0
    3  enter   petal width (cm)    34.6
    """

    def __init__(
        self,
        alpha_enter: Share = 0.15,
        alpha_remove: Share = 0.15,
        *,
        correction: Literal["auto", "bonferroni"] | None = "auto",
        tolerance: Share = 1e-6,
        max_features: Count | None = None,
    ) -> None:
        self.alpha_enter = alpha_enter
        self.alpha_remove = alpha_remove
        self.correction = correction
        self.tolerance = tolerance
        self.max_features = max_features

    def member(self, seed: int) -> Member:
        return Discriminant()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Enter and remove features until no test calls for another step.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            A row of features for each sample, without gaps. Of a store, the tests take the first
            model of each tree.
        y : array-like of shape (n_samples,), default=None
            The classes. A store brings its own. Rows with None, NaN or "" are left out.

        Returns
        -------
        self
            The fitted selector.
        """
        steps = self._run(*self._training(X, y, None))[1]
        self.steps_ = pd.DataFrame(steps, columns=_Step._fields, index=range(1, len(steps) + 1))
        self.steps_["feature"] = self._names(self.steps_["feature"])
        return self

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        return stages.add("refine", self._steps, training)

    def found(self, result: Any) -> Found:
        chosen, steps = result
        return Found(Scored(tuple(chosen), steps[-1].wilks_lambda if steps else 1.0), Trail())

    def _steps(self, training: Training) -> tuple[list[int], list[_Step]]:
        matrix, firsts = training.matrix, np.sort(np.unique(training.trees, return_index=True)[1])
        if len(firsts) < len(training.trees):  # the tests count trees, so each gives one model
            matrix = Matrix(matrix.values.take(firsts, axis=1), matrix.unit)
        scatter = Scatter(matrix, training.labels[firsts])
        rows, classes, features = len(firsts), len(scatter.counts), len(matrix)
        corrects = self.correction == "bonferroni" or (self.correction and features > rows / 10)
        chosen: list[int] = []
        steps: list[_Step] = []
        visited, wilks = {frozenset(chosen)}, 1.0

        def test(partial: float, others: int) -> tuple[float, float]:
            freedom = rows - classes - others
            statistic = freedom / (classes - 1) * (1 - partial) / partial
            return statistic, float(fdtrc(classes - 1, freedom, max(statistic, 0)))

        while True:
            partials = _partial_lambdas(scatter, chosen, self.tolerance)
            weakest = max(chosen, key=partials.__getitem__, default=0)
            free = np.setdiff1d(np.flatnonzero(~np.isnan(partials)), chosen)
            if (
                chosen
                and (result := test(partials[weakest], len(chosen) - 1))[1] > self.alpha_remove
            ):
                chosen.remove(weakest)
                steps.append(_Step("remove", weakest, *result, wilks := wilks / partials[weakest]))
            elif len(free) and len(chosen) < min(self.max_features or rows, rows - classes):
                best = int(free[partials[free].argmin()])
                result = test(partials[best], len(chosen))
                level = self.alpha_enter / (len(free) if corrects else 1)
                if result[1] >= level or frozenset([*chosen, best]) in visited:
                    break
                chosen.append(best)
                steps.append(_Step("enter", best, *result, wilks := wilks * partials[best]))
            else:
                break
            visited.add(frozenset(chosen))
            if steps[-1].move == "enter" and partials[chosen[-1]] <= _PERFECT:
                break
        return chosen, steps


_PERFECT = 1e-12


def _partial_lambdas(scatter: Scatter, chosen: list[int], tolerance: float) -> np.ndarray:
    """Each feature's partial lambda given the other chosen ones; NaN if they explain it.

    These are the diagonals that sweeping W and T would leave, from the chosen rows alone.
    """
    left = []
    for diagonal, rows_of in (
        (scatter.within, scatter.within_rows),
        (scatter.total, scatter.total_rows),
    ):
        residual = diagonal.copy()
        if chosen:
            rows = rows_of(chosen)
            transform = whiten(rows, chosen)
            residual -= ((transform @ rows) ** 2).sum(axis=0)
            residual[chosen] = 1 / (transform**2).sum(axis=0)
        left.append(residual)
    within, total = left
    unexplained = total > tolerance * scatter.total
    unexplained[chosen] = True
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(unexplained, np.clip(within / total, _PERFECT, 1), np.nan)
