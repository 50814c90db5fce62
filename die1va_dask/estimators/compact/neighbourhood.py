"""A soft vote of neighbours that grows by one term at a time. It sees what a line cannot."""

import numpy as np

from die1va_dask.preparation.folds import one_model_each, thinned

_MOST_TREES = 250
_SHARPNESS = 0.75  # a neighbour's vote falls e-fold with the inverse of this in squared distance
_FARTHEST = 30.0  # in such e-folds. It keeps votes clear of subnormal numbers, which are slow
_MERCY = 0.02  # added to each tree's share of right votes, so that hopeless ones do not rule


def sample_trees(
    labels: np.ndarray, trees: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """As many of `rows` as a neighbourhood can afford, and no two of one tree."""
    rows = one_model_each(trees, rows, rng)
    return rows[thinned(labels[rows], _MOST_TREES, rng)]


class GrowingNeighbourhood:
    """Each row is named by those of other `units`. `emphasis` is each class's part in the loss."""

    def __init__(self, labels: np.ndarray, units: np.ndarray, emphasis: np.ndarray) -> None:
        self._agree = labels[:, None] == labels
        self._weights = emphasis[labels] / np.bincount(labels)[labels]
        self._may_vote = units[:, None] != units
        self._distances = np.zeros(self._agree.shape, np.float32)

    def gains(self, values: np.ndarray) -> np.ndarray:
        """For terms by rows, the share of the log loss that each term would take away."""
        distances = np.where(self._may_vote, self._distances, np.finfo(np.float32).max)
        votes = _fading(distances - distances.min(axis=1, keepdims=True))
        right_votes = votes * self._agree
        before = self._log_loss(right_votes.sum(axis=1) / votes.sum(axis=1))
        after = np.empty(len(values))
        for place, term in enumerate(values):
            kept = _fading(_distances_along(term))
            after[place] = self._log_loss(np.vecdot(kept, right_votes) / np.vecdot(kept, votes))
        return 1 - after / before

    def add(self, term: np.ndarray) -> None:
        self._distances += _distances_along(term)

    def _log_loss(self, right_shares: np.ndarray) -> float:
        losses = np.log((1 + _MERCY) / (right_shares.astype(float) + _MERCY))
        return self._weights @ losses + 1e-3  # a perfect vote leaves nothing to gain


def _distances_along(term: np.ndarray) -> np.ndarray:
    return _SHARPNESS * np.square(term[:, None] - term)


def _fading(distances: np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(distances, _FARTHEST))
