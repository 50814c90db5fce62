"""A linear SVM with the squared hinge, the problem that scikit-learn's `LinearSVC` solves.

Newton steps in the primal reach the exact optimum. Each fold starts from the optimum of all rows,
and the Hessian changes only by the rows that enter or leave the margin.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.linear.algebra import LinearRule, LinearScorer, factorise, solve
from die1va_dask.scoring.problem import Problem, class_weights
from die1va_dask.scoring.scorer import Member, Scorer

_MOST_STEPS = 100


@dataclass(frozen=True)
class SupportVectors(Member):
    C: float = 1.0

    def scorer(self, matrix: Matrix, problem: Problem) -> Scorer:
        return _SupportVectorScorer(matrix, problem, self)

    def fit(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> LinearRule:
        no_folds = np.full(len(labels), -1)
        solved = self.solve(values.T.copy(), labels, self.penalties(labels, balanced), no_folds)[0]
        return LinearRule(solved[:-1].copy(), solved[-1])

    def penalties(self, labels: np.ndarray, balanced: bool) -> np.ndarray:
        return self.C * class_weights(labels, balanced)[labels]

    @staticmethod
    def solve(
        values: np.ndarray, labels: np.ndarray, penalties: np.ndarray, folds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights (the bias last) and held-out scores, by class, each against the rest."""
        classes = int(labels.max()) + 1
        weights, scores = np.zeros((classes, len(values) + 1)), np.zeros((classes, len(labels)))
        for label in range(classes == 2, classes):
            _cross_validate(
                values, labels == label, penalties, folds, weights[label], scores[label]
            )
        return weights.T, scores


class _SupportVectorScorer(LinearScorer):
    def __init__(self, matrix: Matrix, problem: Problem, member: SupportVectors) -> None:
        super().__init__(matrix, problem)
        self._penalties = member.penalties(problem.labels, problem.balanced)

    def held_out_labels(self, values: np.ndarray) -> np.ndarray:
        problem = self.problem
        scores = SupportVectors.solve(values, problem.labels, self._penalties, problem.folds)[1]
        return scores[1] > 0 if len(scores) == 2 else scores.argmax(axis=0)


class _State(NamedTuple):
    signed: np.ndarray  # (feature, row), times the row's sign; the last feature is the bias
    weights: np.ndarray
    margins: np.ndarray
    active: np.ndarray  # each row's penalty as the Hessian now holds it
    hessian: np.ndarray
    target: np.ndarray


@kernel
def _cross_validate(
    values: np.ndarray,
    positive: np.ndarray,
    penalties: np.ndarray,
    folds: np.ndarray,
    solution: np.ndarray,
    scores: np.ndarray,
) -> None:
    size, rows = len(values) + 1, len(positive)
    signed = np.empty((size, rows))
    for row in range(rows):
        signed[size - 1, row] = 1.0 if positive[row] else -1.0
    for feature in range(size - 1):
        for row in range(rows):
            signed[feature, row] = values[feature, row] * signed[size - 1, row]
    state = _State(signed, solution, np.zeros(rows), np.zeros(rows), np.eye(size), np.zeros(size))
    _minimise(state, penalties)
    kept = np.empty(rows)
    for fold in range(folds.max() + 1):
        for row in range(rows):
            kept[row] = 0.0 if folds[row] == fold else penalties[row]
        copy = _State(
            signed,
            solution.copy(),
            state.margins.copy(),
            state.active.copy(),
            state.hessian.copy(),
            state.target.copy(),
        )
        _minimise(copy, kept)
        for row in range(rows):
            if folds[row] == fold:
                scores[row] = copy.margins[row] * signed[size - 1, row]


@kernel
def _minimise(state: _State, penalties: np.ndarray) -> None:
    signed, weights, margins, active, hessian, target = state
    size, rows = signed.shape
    factor, goal, goal_margins = np.empty((size, size)), np.empty(size), np.empty(rows)
    step = 0.0
    for _ in range(_MOST_STEPS):
        changed = False
        for row in range(rows):
            change = penalties[row] * (margins[row] < 1) - active[row]
            if change != 0:
                changed = True
                active[row] += change
                for i in range(size):
                    scaled = 2 * change * signed[i, row]
                    target[i] += scaled
                    for j in range(i + 1):
                        hessian[i, j] += scaled * signed[j, row]
        if step == 1 and not changed:
            return
        factorise(hessian, factor)
        solve(factor, target, goal)
        for row in range(rows):
            goal_margins[row] = 0.0
        for feature in range(size):
            for row in range(rows):
                goal_margins[row] += goal[feature] * signed[feature, row]
        step = 1.0
        while step > 1e-9 and _change(state, penalties, goal, goal_margins, step) > 1e-12:
            step /= 2
        for feature in range(size):
            weights[feature] += step * (goal[feature] - weights[feature])
        for row in range(rows):
            margins[row] += step * (goal_margins[row] - margins[row])


@kernel
def _change(
    state: _State, penalties: np.ndarray, goal: np.ndarray, goal_margins: np.ndarray, step: float
) -> float:
    """How the objective changes with a step of this length towards the goal."""
    weights, margins = state.weights, state.margins
    change = 0.0
    for feature in range(len(goal)):
        move = step * (goal[feature] - weights[feature])
        change += move * (weights[feature] + move / 2)
    for row in range(len(margins)):
        before = max(1 - margins[row], 0.0)
        after = max(1 - margins[row] - step * (goal_margins[row] - margins[row]), 0.0)
        change += penalties[row] * (after - before) * (after + before)
    return change
