"""The fitted compact model: one smooth function of a few features for each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from die1va_dask.scoring.gaussian import gaussian_kernel
from die1va_dask.scoring.scorer import hard_votes

_FARTHEST = 2.0  # normal scores farther from the middle count as this far
_MEAN_DISTANCE, _DISTANCE_SD = 0.78, 0.56  # of a standard normal variable, so limited


def extremeness(scores: np.ndarray) -> np.ndarray:
    """How far normal scores lie from the middle, on either side, as standard scores."""
    return (np.minimum(abs(scores), _FARTHEST) - _MEAN_DISTANCE) / _DISTANCE_SD


def terms_of(values: np.ndarray, folded: np.ndarray) -> np.ndarray:
    """Rows by terms: every feature, and then the extremeness of those at the places `folded`."""
    return np.column_stack([values, extremeness(values[:, folded])])


@dataclass(frozen=True)
class CompactRule:
    """A class's log odds are linear in the terms, plus a Gaussian bump around each centre."""

    folded: np.ndarray
    """The features whose extremeness is a term too."""
    slopes: np.ndarray
    """Terms by classes."""
    bias: np.ndarray
    axes: np.ndarray
    """Terms by axes. Distances to the centres are measured along these."""
    centres: np.ndarray
    """Training rows by axes."""
    heights: np.ndarray
    """Centres by classes."""

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Rows by classes, from the features' normal scores."""
        terms = terms_of(values, self.folded)
        bumps = gaussian_kernel(terms @ self.axes, self.centres, 1.0)
        return terms @ self.slopes + bumps @ self.heights + self.bias

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(values)
        return hard_votes(scores), softmax(scores, axis=1)
