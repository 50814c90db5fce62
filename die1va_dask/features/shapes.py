"""Compare a distribution with 50 reference shapes: triangles, bell curves and flat bands."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from die1va_dask.features.statistics import divide
from die1va_dask.features.vocabulary import Term, digits

_TRIANGLES = digits(
    "001 002 003 004 011 012 013 014 022 023 024 033 034 044 "
    "112 113 114 122 123 124 133 134 144 223 224 233 234 244 344"
)
_BELLS = digits("11 12 21 22 31 32")
_BANDS = digits("01 02 03 04 05 15 25 35 45 14 24 34 13 12 23")
GAPS = {"mean": "the mean", "max": "the greatest"}


@cache
def _shapes() -> dict[str, str]:
    shapes = {
        f"triad_{i}_{j}_{k}": f"a triangle from {25 * i}% to {25 * k}% of the range "
        f"that peaks at {25 * j}%"
        for i, j, k in _TRIANGLES
    }
    shapes |= {
        f"normd_{i}_{j}": f"a bell curve centred at {25 * i}% of the range "
        f"with a standard deviation of {20 * j}%"
        for i, j in _BELLS
    }
    return shapes | {
        f"unid_{i}_{j}": f"an even spread from {20 * i}% to {20 * j}% of the range"
        for i, j in _BANDS
    }


def gap_term(gap: str, subject: str, shape: str) -> Term:
    return Term(
        f"how far {subject} is from {shape}: {GAPS[gap]} difference between their shares of a "
        "class (0 is a perfect match)"
    )


def comparison_terms(subject: str) -> Iterator[tuple[str, Term]]:
    """The name and meaning of each value of `compare_with_shapes`."""
    for name, shape in _shapes().items():
        for gap in GAPS:
            yield f"{name}_{gap}", gap_term(gap, subject, shape)


def shares_of(amounts: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1."""
    return divide(amounts, amounts.sum(axis=1, keepdims=True))


def gaps_between(shares: np.ndarray, references: np.ndarray) -> np.ndarray:
    """For each row of shares: the mean and the greatest gap to each reference in turn."""
    gaps = np.abs(shares[:, None, :] - references)
    return np.stack([gaps.mean(axis=2), gaps.max(axis=2)], axis=2).reshape(len(shares), -1)


def compare_with_shapes(shares: np.ndarray) -> np.ndarray:
    return gaps_between(shares, _references(shares.shape[1]))


@lru_cache(maxsize=256)
def _references(classes: int) -> np.ndarray:
    def limits(parameters: tuple[tuple[int, ...], ...], parts: int) -> np.ndarray:
        return -(-np.array(parameters).T[:, :, None] * classes // parts)

    k = np.arange(1, classes + 1)
    left, peak, right = limits(_TRIANGLES, 4)
    rising = (k - 0.5 - left) / np.maximum(peak - left, 1)
    falling = (right - k + 0.5) / np.maximum(right - peak, 1)
    triangles = np.where(k <= peak, rising, falling) * ((left < k) & (k <= right))
    bells = np.exp(-0.5 * ((k - limits(_BELLS, 4)[0]) / limits(_BELLS, 5)[1]) ** 2)
    low, high = limits(_BANDS, 5)
    return shares_of(np.concatenate([triangles, bells, (low < k) & (k <= high)]))
