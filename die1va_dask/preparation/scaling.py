"""The fitted part of preparation, which turns any raw row into what the voters read."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.compiled import kernel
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

    def only(self, places: np.ndarray) -> "Scaling":
        """For some of its columns."""
        arrays = {name: part[places] for name, part in vars(self).items() if part is not None}
        return Scaling(**arrays)

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """`raw` holds this scaling's columns only."""
        if self.knots is not None:
            return self.normal_scores(raw).T.astype(float)
        return self._scaled(raw, np.empty(raw.shape[::-1]), 1.0).T

    def normal_scores(self, raw: np.ndarray) -> np.ndarray:
        """Features by rows, in float32."""
        on_grid = self._scaled(raw, np.empty(raw.shape[::-1], np.float32), GRID)
        return normal_scores(on_grid, self.knots, self.scores)

    def _scaled(self, raw: np.ndarray, out: np.ndarray, unit: float) -> np.ndarray:
        _scale(np.array(raw.T, float, order="C"), self.low, self.span, self.fill, unit, out)
        return out


@kernel
def _scale(
    raw: np.ndarray,
    low: np.ndarray,
    span: np.ndarray,
    fill: np.ndarray,
    unit: float,
    out: np.ndarray,
) -> None:
    for feature in range(len(raw)):
        origin, width, median = low[feature], span[feature], fill[feature]
        for row in range(raw.shape[1]):
            scaled = min(max((raw[feature, row] - origin) / width, -FARTHEST), FARTHEST)
            out[feature, row] = unit * (scaled if abs(raw[feature, row]) < np.inf else median)


def many_undefined(raw: np.ndarray) -> np.ndarray:
    """Which rows have many gaps."""
    return (~np.isfinite(raw)).sum(axis=1) > MOST_MISSING * raw.shape[1]
