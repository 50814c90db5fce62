"""The fitted part of preparation, which turns any raw row into what the voters read."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.preparation.matrix import GRID
from die1va_dask.preparation.normal import normal_scores

MOST_MISSING = 0.1
"""The thesis's limit: a feature or a row that misses more than this share has many gaps."""

FARTHEST = 1e6  # training ranges; keeps squared distances finite in float32


@dataclass(frozen=True)
class Scaling:
    """For the columns that a model uses: an origin and a span, and the median on that scale."""

    columns: np.ndarray
    low: np.ndarray
    span: np.ndarray
    fill: np.ndarray
    knots: np.ndarray | None = None
    scores: np.ndarray | None = None
    """If given, values go on to normal scores."""

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """`raw` holds this scaling's columns only."""
        with np.errstate(over="ignore"):
            scaled = np.clip((raw - self.low) / self.span, -FARTHEST, FARTHEST)
        scaled = np.where(np.isfinite(raw), scaled, self.fill)
        if self.knots is None:
            return scaled
        on_grid = np.ascontiguousarray(scaled.T * GRID, dtype=np.float32)
        return normal_scores(on_grid, self.knots, self.scores).T.astype(float)


def many_undefined(raw: np.ndarray) -> np.ndarray:
    """Which rows have many gaps."""
    return (~np.isfinite(raw)).sum(axis=1) > MOST_MISSING * raw.shape[1]
