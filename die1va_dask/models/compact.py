"""The fitted compact model: one smooth function of a few features for each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from die1va_dask.scoring.gaussian import gaussian_kernel
from die1va_dask.scoring.scorer import hard_votes

_FARTHEST = 2.0  # normal scores farther from the middle count as this far
_MEAN_DISTANCE, _DISTANCE_SD = 0.78, 0.56  # of a standard normal variable, so limited
_TAIL_START = 1.3  # a tenth of the trees lie beyond
_MEAN_EXCESS, _EXCESS_SD = 0.046, 0.19  # of a standard normal variable over that


def extremeness(scores: np.ndarray) -> np.ndarray:
    """How far normal scores lie from the middle, on either side."""
    return (np.minimum(abs(scores), _FARTHEST) - _MEAN_DISTANCE) / _DISTANCE_SD


def high_tail(scores: np.ndarray) -> np.ndarray:
    return (np.maximum(scores - _TAIL_START, 0) - _MEAN_EXCESS) / _EXCESS_SD


def low_tail(scores: np.ndarray) -> np.ndarray:
    return high_tail(-scores)


SHAPES = (extremeness, high_tail, low_tail)
"""Each turns normal scores into other standard scores. Saved models know them by number."""
EXTREMENESS, HIGH_TAIL, LOW_TAIL = range(len(SHAPES))


def terms_of(values: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """Rows by terms: every feature, and then one for each (feature's place, shape) in `bends`."""
    return np.column_stack([values, *(SHAPES[shape](values[:, place]) for place, shape in bends)])


@dataclass(frozen=True)
class CompactRule:
    """A class's log odds are linear in the terms, plus a Gaussian bump around each centre."""

    bends: np.ndarray
    """The terms beside the features themselves: see `terms_of`."""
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
        terms = terms_of(values, self.bends)
        bumps = gaussian_kernel(terms @ self.axes, self.centres, 1.0)
        return terms @ self.slopes + bumps @ self.heights + self.bias

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(values)
        return hard_votes(scores), softmax(scores, axis=1)
