"""Small dense algebra for the linear kernels, and what they share as members."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from die1va_dask.compiled import kernel
from die1va_dask.scoring.scorer import Scorer, Subset, hard_votes


@dataclass(frozen=True)
class LinearRule:
    weights: np.ndarray
    """Features by classes."""
    bias: np.ndarray

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = values @ self.weights + self.bias
        return hard_votes(scores), softmax(scores, axis=1)


class LinearScorer(Scorer):
    @abstractmethod
    def held_out_labels(self, values: np.ndarray) -> np.ndarray:
        """Each row's class as the other folds predict it. `values` is features by rows."""

    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray:
        problem = self.problem
        costs = np.empty(len(subsets), np.int64)
        for place, subset in enumerate(subsets):
            values = np.ascontiguousarray(self.matrix.take(sorted(subset)).T)
            costs[place] = problem.costs @ (self.held_out_labels(values) != problem.labels)
        return costs / problem.total_cost


@kernel
def factorise(matrix: np.ndarray, factor: np.ndarray) -> None:
    """Cholesky, from the lower triangle. A dependent direction is left out of every solution."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            left = matrix[i, j]
            for k in range(j):
                left -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = left * factor[j, j]
            else:  # the diagonal is kept as its reciprocal
                factor[i, i] = 1 / np.sqrt(left) if left > 1e-12 * matrix[i, i] else 0.0


@kernel
def solve(factor: np.ndarray, target: np.ndarray, solution: np.ndarray) -> None:
    size = len(target)
    for i in range(size):
        left = target[i]
        for k in range(i):
            left -= factor[i, k] * solution[k]
        solution[i] = left * factor[i, i]
    for i in range(size - 1, -1, -1):
        left = solution[i]
        for k in range(i + 1, size):
            left -= factor[k, i] * solution[k]
        solution[i] = left * factor[i, i]
