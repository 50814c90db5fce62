"""A soft vote of neighbours that grows by one term at a time. It sees what a line cannot."""

import numpy as np

from die1va_dask.compiled import summing_kernel
from die1va_dask.preparation.folds import one_model_each, thinned

_MOST_TREES = 250
_SHARPNESS = 0.75  # a neighbour's vote falls e-fold with the inverse of this in squared distance
_SHARP_TERMS = 7  # more terms share the sharpness of so many, or the nearest tree alone would vote
_FARTHEST = 30.0  # in such e-folds. It keeps votes clear of subnormal numbers, which are slow
_SQUARINGS = 4  # for a candidate, exp(-x) is taken as (1 - x / 16) ** 16
_FAINTEST_ROOT = 0.2  # likewise keeps clear of subnormal numbers
_BARRED = np.float32(1e30)  # the distance of a row that may not vote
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
        self._distances = np.where(units[:, None] == units, _BARRED, np.float32(0))
        self._terms = 0

    def gains(self, values: np.ndarray) -> np.ndarray:
        """For terms by rows, the share of the log loss that each term would take away."""
        sharpness = _SHARPNESS * min(1, _SHARP_TERMS / (self._terms + 1))
        excess = self._distances - self._distances.min(axis=1, keepdims=True)
        votes = np.exp(-np.minimum(sharpness * excess, _FARTHEST))
        right_votes = votes * self._agree
        before = self._log_loss(right_votes.sum(axis=1) / votes.sum(axis=1))
        stretched = values * np.float32(np.sqrt(sharpness / 2**_SQUARINGS))
        return 1 - self._log_loss(_right_shares(stretched, votes, right_votes)) / before

    def add(self, term: np.ndarray) -> None:
        self._distances += np.square(term[:, None] - term)
        self._terms += 1

    def _log_loss(self, right_shares: np.ndarray) -> np.ndarray:
        losses = np.log((1 + _MERCY) / (right_shares.astype(float) + _MERCY))
        return losses @ self._weights + 1e-3  # a perfect vote leaves nothing to gain


@summing_kernel
def _right_shares(terms: np.ndarray, votes: np.ndarray, right_votes: np.ndarray) -> np.ndarray:
    """Terms by rows: the share of a row's votes that are right, once they fade along that term."""
    shares = np.empty(terms.shape, np.float32)
    for row in range(len(votes)):
        for term in range(len(terms)):
            own, right, total = terms[term, row], np.float32(0), np.float32(0)
            for voter in range(len(votes)):
                gap = terms[term, voter] - own
                kept = max(np.float32(1) - gap * gap, np.float32(_FAINTEST_ROOT))
                for _ in range(_SQUARINGS):
                    kept *= kept
                right += kept * right_votes[row, voter]
                total += kept * votes[row, voter]
            shares[term, row] = right / total
    return shares
