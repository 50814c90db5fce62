"""The k-NN member: which kernel scores what, and the fitted voter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from die1va_dask.preparation.matrix import GRID, Matrix
from die1va_dask.scoring.neighbours.additions import addition_costs, hardness
from die1va_dask.scoring.neighbours.boxes import boxed_costs
from die1va_dask.scoring.neighbours.exact import exact_costs, judge_queries
from die1va_dask.scoring.neighbours.layout import arrange
from die1va_dask.scoring.neighbours.removals import removal_costs
from die1va_dask.scoring.neighbours.subsets import subset_costs
from die1va_dask.scoring.problem import Problem, class_weights
from die1va_dask.scoring.scorer import Member, Scorer, Subset, pack

# Below these sizes, scoring each subset on its own is quicker than the shared set-up.
_FEWEST_ADDITIONS = 48
_FEWEST_REMOVALS = 7
_ADDITIONS_AT_ONCE = 1024
# Boxes rule out most rows only where the rows are many for the subset's size.
_FEWEST_BOXED_ROWS, _BOXED_ROWS_PER_SQUARED_SIZE = 2500, 45


@dataclass(frozen=True)
class Neighbours(Member):
    k: int = 1
    manhattan: bool = False
    look_ahead: ClassVar[tuple[int, ...]] = (12, 256, 1024)

    scan_gain: ClassVar[float] = 8.0

    def rough_seconds(self, rows: int, folds: int) -> float:
        return 5e-6 + rows**2 * (1.2e-10 if self.k == 1 else 4e-9)

    def scorer(self, matrix: Matrix, problem: Problem) -> Scorer:
        return NeighbourScorer(matrix, problem, self)

    def fit(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> "NeighbourRule":
        points = np.ascontiguousarray(values.T * GRID, dtype=np.float32)
        return NeighbourRule(
            points, labels, class_weights(labels, balanced), self.k, self.manhattan
        )


class NeighbourScorer(Scorer):
    def __init__(self, matrix: Matrix, problem: Problem, member: Neighbours) -> None:
        super().__init__(matrix, problem)
        weights = class_weights(problem.labels, problem.balanced)
        self._layout = arrange(
            problem.labels, problem.folds, problem.costs, weights, member.k, member.manhattan
        )

    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray:
        score = self._kernel_for(max(map(len, subsets), default=0))
        costs = score(self.matrix.grid, *pack(subsets), self._layout, self._cost_limit(limit))
        return costs / self.problem.total_cost

    def additions(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        if self._layout.k > 1 or len(features) < _FEWEST_ADDITIONS or not base:
            return super().additions(base, features, limit)
        values, layout, ordered = self.matrix.grid, self._layout, np.sort(base)
        slots = np.flatnonzero(layout.rows >= 0)
        if limit < 1:
            urgency = (hardness(values, ordered, layout) * layout.costs**0.25)[slots]
            slots = slots[np.argsort(-urgency)]
        batches = np.array_split(features.astype(np.int64), -(-len(features) // _ADDITIONS_AT_ONCE))
        ceiling = self._cost_limit(limit)
        costs = [addition_costs(values, ordered, b, slots, layout, ceiling) for b in batches]
        return np.concatenate(costs) / self.problem.total_cost

    def removals(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        if self._layout.k > 1 or len(features) < _FEWEST_REMOVALS:
            return super().removals(base, features, limit)
        ordered = np.sort(base)
        costs = removal_costs(self.matrix.grid, ordered, self._layout)
        return costs[np.searchsorted(ordered, features)] / self.problem.total_cost

    def _kernel_for(self, size: int) -> Callable[..., np.ndarray]:
        if self._layout.k > 1:
            return exact_costs
        fewest = max(_FEWEST_BOXED_ROWS, _BOXED_ROWS_PER_SQUARED_SIZE * size**2)
        return boxed_costs if len(self.problem.labels) >= fewest else subset_costs

    def _cost_limit(self, limit: float) -> int:
        """A cost that stands for a loss of at least `limit`, rounding included."""
        return int(np.clip(limit + 1e-12, 0, 1.001) * self.problem.total_cost) + 1


@dataclass(frozen=True)
class NeighbourRule:
    points: np.ndarray
    """Features by training rows, on the grid."""
    labels: np.ndarray
    weights: np.ndarray
    k: int
    manhattan: bool

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A class's margin is d(other) / (d(own) + d(other)), from the nearest rows."""
        unused = np.zeros(len(self.labels), np.int64)
        layout = arrange(self.labels, unused, unused, self.weights, self.k, self.manhattan)
        queries = np.ascontiguousarray(values * GRID, dtype=np.float32)
        votes, own = judge_queries(self.points, queries, layout)
        two_nearest = np.sort(own, axis=1)[:, :2]
        other = np.where(own == two_nearest[:, :1], two_nearest[:, -1:], two_nearest[:, :1])
        with np.errstate(invalid="ignore", divide="ignore"):
            return votes, np.nan_to_num(1 / (1 + own / other), nan=0.5)
