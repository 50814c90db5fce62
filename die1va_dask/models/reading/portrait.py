"""What a model keeps of its training trees, so that it can be described and explain itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from die1va_dask.features.catalogue import describe, families_of
from die1va_dask.features.vocabulary import NO_UNIT

RANGE = (0.1, 0.5, 0.9)
"""The quantiles that are a species' low, typical and high value."""


@dataclass(frozen=True)
class Portrait:
    """Features are those of the model's scaling, in its order."""

    trees: np.ndarray
    """How many each class had."""
    ranges: np.ndarray
    """`RANGE` by classes by features, in their own units. NaN if a class has no values."""
    traits: np.ndarray
    """For each feature, the place of the simplest of its near-copies, which names their trait."""
    importances: np.ndarray
    """Each feature's share of what tells the training trees' species from their rivals."""

    @property
    def typical(self) -> np.ndarray:
        return self.ranges[1]


def in_words(names: Sequence[object]) -> list[tuple[str, str]]:
    """Each feature's meaning and unit. Of a user's own column we know only the name."""
    texts = [name if isinstance(name, str) else f"column {name}" for name in names]
    worded = []
    for name, family in zip(texts, families_of(texts), strict=True):
        if family:
            found = describe(name)
            worded.append((found.text.removesuffix("."), found.unit.replace(NO_UNIT, "")))
        else:
            worded.append((name, ""))
    return worded


def number(value: float) -> str:
    """Three significant digits, but no exponent for an everyday large number."""
    if not abs(value) < np.inf:
        return "missing"
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
