"""The feature values that filters and scorers read."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from die1va_dask.compiled import kernel

T = TypeVar("T")

GRID = 14_414_400.0
"""Prepared values are stored as float32 multiples of this. It is below 2**24 and divisible by 1 to
16 and by 100, so that evenly spaced values become whole numbers and their ties stay exact."""


@dataclass(frozen=True)
class Matrix:
    values: np.ndarray
    """Features by rows, in multiples of `unit`."""
    unit: float = 1.0

    @classmethod
    def of(cls, X: np.ndarray) -> "Matrix":
        """Rows by features, as they are."""
        return cls(np.asarray(X, dtype=np.float64).T)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, features: Sequence[int] | np.ndarray) -> np.ndarray:
        """Rows by the given features, as float64."""
        return np.divide(self.values[np.asarray(features, dtype=int)].T, self.unit, dtype=float)

    def medians(self, features: np.ndarray) -> np.ndarray:
        """Sorting is several times as fast as `np.median`."""
        ordered, rows = np.sort(self.values[features], axis=1), self.values.shape[1]
        middle = ordered[:, [(rows - 1) // 2, rows // 2]]
        return np.divide(middle, self.unit, dtype=float).mean(axis=1)

    def scores(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The given features by the given rows, as float32."""
        scores = np.empty((len(features), len(rows)), np.float32)
        _gather(self.values, features, rows, np.float32(1 / self.unit), scores)
        return scores

    @cached_property
    def grid(self) -> np.ndarray:
        """float32 values for distances, all scaled by one power of ten so that decimals tie."""
        if self.values.dtype == np.float32:
            return self.values
        low = self.values.min(axis=1)
        spans = self.values.max(axis=1) - low
        typical = np.median(spans[spans > 0]) if spans.any() else 1.0
        scale = 10.0 ** np.floor(np.log10(2**22 / max(typical, 1e-10 * spans.max())))
        grid = np.empty(self.values.shape, np.float32)
        for start in range(0, len(grid), 32):  # in blocks, which stay in the cache
            block = slice(start, start + 32)
            grid[block] = (self.values[block] - low[block, None]) * scale
        return grid

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once what several searches on this matrix need."""
        entry = vars(self).setdefault("_memory", {}).setdefault(key, [Lock()])
        with entry[0]:  # threads that want it at once wait for the first
            if len(entry) == 1:
                entry.append(compute())
        return entry[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self.values, self.unit)


@kernel
def _gather(
    values: np.ndarray, features: np.ndarray, rows: np.ndarray, factor: float, out: np.ndarray
) -> None:
    for place, feature in enumerate(features):
        for row in range(len(rows)):
            out[place, row] = values[feature, np.uint64(rows[row])] * factor
