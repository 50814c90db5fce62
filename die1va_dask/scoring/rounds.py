"""Losses on the caller's own splits: the mean over them all, whichever rows they use."""

from collections.abc import Callable, Sequence

import numpy as np

from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.splits import NEVER_TESTED, Round
from die1va_dask.scoring.problem import Problem
from die1va_dask.scoring.scorer import Member, Scorer, Subset


def scorer_over(
    rounds: Sequence[Round], member: Member, matrix: Matrix, labels: np.ndarray, balanced: bool
) -> Scorer:
    scorers = [_round_scorer(each, member, matrix, labels, balanced) for each in rounds]
    if len(scorers) == 1:
        return scorers[0]
    return _MeanScorer(scorers, [each.splits for each in rounds])


def _round_scorer(
    one: Round, member: Member, matrix: Matrix, labels: np.ndarray, balanced: bool
) -> Scorer:
    if (rows := one.rows) is not None:
        whole = matrix
        matrix = whole.remember(
            ("rows", rows.tobytes()), lambda: Matrix(whole.values[:, rows], whole.unit)
        )
        labels = np.unique(labels[rows], return_inverse=True)[1]
    folds, tested = one.folds - one.folds.min(), one.folds != NEVER_TESTED
    problem = Problem(labels, folds, balanced, mean_of_folds=True, tested=tested)
    return member.scorer(matrix, problem) if labels.any() else _OneClassScorer(matrix, problem)


class _OneClassScorer(Scorer):
    """An early split of sorted rows can hold one class alone, and then nothing can go wrong."""

    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray:
        return np.zeros(len(subsets))


class _MeanScorer(Scorer):
    """A limit on the mean is none on a single round, so every loss is worked out in full."""

    def __init__(self, scorers: list[Scorer], splits: list[int]) -> None:
        self._scorers, self._splits = scorers, splits

    def losses(self, subsets: Sequence[Subset], limit: float = np.inf) -> np.ndarray:
        return self._mean(lambda scorer: scorer.losses(subsets))

    def additions(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        return self._mean(lambda scorer: scorer.additions(base, features))

    def removals(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        return self._mean(lambda scorer: scorer.removals(base, features))

    def _mean(self, score: Callable[[Scorer], np.ndarray]) -> np.ndarray:
        total = np.zeros(1)
        for scorer, splits in zip(self._scorers, self._splits, strict=True):
            total = total + splits * score(scorer)  # in one order, whatever the batch
        return total / sum(self._splits)
