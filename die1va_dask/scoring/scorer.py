"""What every member offers: losses of feature subsets, and a fitted rule on one subset."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.problem import Problem

Subset = tuple[int, ...]


class Rule(Protocol):
    """A fitted classifier as plain data."""

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Votes and margins, each rows by classes and from 0 to 1."""


class Scorer(ABC):
    """Cross-validated losses. One that reaches `limit` may come back as any value from there up.

    A loss depends on the set alone: not on its order, the batch, or which method scored it.
    """

    def __init__(self, matrix: Matrix, problem: Problem) -> None:
        self.matrix, self.problem = matrix, problem

    @abstractmethod
    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray: ...

    def additions(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        return self.losses([(*base, feature) for feature in features.tolist()], limit)

    def removals(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        subsets = [tuple(f for f in base if f != feature) for feature in features.tolist()]
        return self.losses(subsets, limit)


class Member(ABC):
    """A kind of classifier that a search can use."""

    costly: ClassVar[bool] = False
    """Whether one candidate takes long enough to be worth sending to another worker."""
    look_ahead: ClassVar[tuple[int, ...]] = (8,)
    """Batch sizes for going down a ranking; the last repeats."""

    scan_gain: ClassVar[float] = 1.0
    """How much cheaper a candidate is among many additions to one set."""

    def rough_seconds(self, rows: int, folds: int) -> float:
        """The order of the time for one candidate."""
        return 3e-5 + 2e-8 * rows * folds

    def reading(self, names: np.ndarray | None, columns: np.ndarray) -> "Member":
        """This member for values that are these `columns` of a table with these `names`."""
        return self

    @abstractmethod
    def scorer(self, matrix: Matrix, problem: Problem) -> Scorer: ...

    @abstractmethod
    def fit(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> Rule: ...


def pack(subsets: Sequence[Subset]) -> tuple[np.ndarray, np.ndarray]:
    """Subsets for a kernel: their features, each subset sorted, and where each begins."""
    features = np.array([f for subset in subsets for f in sorted(subset)], dtype=np.int64)
    return features, np.cumsum([0, *map(len, subsets)])


def hard_votes(scores: np.ndarray) -> np.ndarray:
    """One vote per row, for the first class with the highest score."""
    return np.eye(scores.shape[1])[scores.argmax(axis=1)]
