"""Every filter by name."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from die1va_dask.filters.binned import bins_of, chi2_scores, mrmr_order
from die1va_dask.filters.constraint import constraint_scores, label_gaps
from die1va_dask.filters.forest import contribution_rates
from die1va_dask.filters.relieff import relieff_scores
from die1va_dask.filters.scatter import Scatter, fisher_scores, joint_fisher_gains, variance_ratios
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.training import ALL_SPECIES, labels_for

RankerName = Literal[
    "fisher",
    "fisher_joint",
    "chi2",
    "mrmr",
    "mrmr_mid",
    "relieff",
    "constraint",
    "constraint_difference",
    "variance_ratio",
    "forest",
]


class Ranking(NamedTuple):
    order: np.ndarray
    """The best features first; of equal ones, the earlier."""
    scores: np.ndarray
    """Per feature. Filters that pick one at a time leave NaN for those that they did not reach."""


@dataclass(frozen=True)
class Ranker:
    name: RankerName = "fisher"
    seed: int = 0
    neighbours: int = 10

    def rank(
        self, matrix: Matrix, labels: np.ndarray, count: int, species: int = ALL_SPECIES
    ) -> Ranking:
        count, scatter = min(count, len(matrix)), partial(Scatter, matrix, labels, species)
        labels = labels_for(labels, species)
        match self.name:
            case "fisher":
                scores = fisher_scores(scatter())
            case "variance_ratio":
                scores = variance_ratios(scatter())
            case "chi2":
                scores = chi2_scores(bins_of(matrix), labels)
            case "relieff":
                scores = relieff_scores(matrix, labels, self.neighbours)
            case "forest":
                from sklearn.ensemble import RandomForestClassifier

                forest = RandomForestClassifier(random_state=self.seed)
                scores = contribution_rates(forest.fit(matrix.grid.T, labels))
            case "constraint" | "constraint_difference":
                return self.rank_by_gaps(*label_gaps(scatter()), count)
            case "mrmr" | "mrmr_mid":
                picks = mrmr_order(bins_of(matrix), labels, count, difference=self.name != "mrmr")
                return _picked(*picks, len(matrix))
            case "fisher_joint":
                return _picked(*_joint_fisher_order(scatter(), count), len(matrix))
        return Ranking(np.argsort(-scores, kind="stable")[:count], scores)

    def rank_by_gaps(self, must: np.ndarray, cannot: np.ndarray, count: int) -> Ranking:
        scores = constraint_scores(must, cannot, difference=self.name != "constraint")
        constant = (must == 0) & (cannot == 0)
        return Ranking(np.lexsort((scores, constant))[:count], scores)


def _picked(order: np.ndarray, picked_scores: np.ndarray, features: int) -> Ranking:
    scores = np.full(features, np.nan)
    scores[order] = picked_scores
    return Ranking(order, scores)


def _joint_fisher_order(scatter: Scatter, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Greedy by joint score. Once nothing adds to it, the single scores decide."""
    single = fisher_scores(scatter)
    order: list[int] = []
    gained = np.zeros(count)
    while len(order) < count:
        gains = joint_fisher_gains(scatter, order)
        gains[order] = 0
        if gains.max() <= 0:
            break
        gained[len(order)] = gains.max()
        order.append(int(gains.argmax()))
    rest = np.argsort(-single, kind="stable")
    return np.concatenate([order, rest[~np.isin(rest, order)]]).astype(int)[:count], gained.cumsum()
