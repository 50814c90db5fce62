"""A table of points: each range of a trait gives each species some, and the highest sum wins."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Points:
    """Features are those of the model's scaling, in its order. All points are whole numbers."""

    start: np.ndarray
    """What each class has to begin with."""
    cuts: tuple[np.ndarray, ...]
    """For each feature, the values at which a new range begins."""
    points: tuple[np.ndarray, ...]
    """For each feature, ranges by classes. One more row, the last, is for a missing value."""
    accuracy: float = np.nan
    balanced_accuracy: float = np.nan
    """Of tables that were made in the same way without the trees that they named."""
    tested_trees: int = 0

    def sums(self, raw: np.ndarray) -> np.ndarray:
        """Rows by classes."""
        total = np.tile(self.start, (len(raw), 1))
        for values, cuts, points in zip(raw.T.astype(float), self.cuts, self.points, strict=True):
            ranges = np.searchsorted(cuts, values, side="right")
            total += points[np.where(np.isfinite(values), ranges, -1)]
        return total
