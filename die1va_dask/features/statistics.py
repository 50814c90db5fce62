"""Statistics of lists in which whatever is undefined is NaN."""

import numpy as np
from numpy.typing import ArrayLike

LEVELS = np.arange(5, 100, 5)
# The order of `summarise`.
SUMMARY = {
    "mean": "the mean",
    "min": "the least value",
    "max": "the greatest value",
    "min/max": "the ratio of the least to the greatest value",
    "mean/max": "the ratio of the mean to the greatest value",
    "std": "the standard deviation",
    "std/max": "the ratio of the standard deviation to the greatest value",
}


def divide(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def quotients(numerators: np.ndarray, denominators: np.ndarray | float) -> np.ndarray:
    """Leaves out each entry whose denominator is not positive."""
    ratios = numerators / np.where(denominators > 0, denominators, np.nan)
    return ratios[~np.isnan(ratios)]


def mean(values: np.ndarray) -> float:
    return values.sum() / len(values) if len(values) else np.nan


def centre_and_range(values: np.ndarray) -> tuple[float, float, float, float]:
    """The median, mean, minimum and maximum, skipping NaN."""
    ordered = np.sort(values[~np.isnan(values)])
    if not (count := len(ordered)):
        return np.nan, np.nan, np.nan, np.nan
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    return median, mean(ordered), ordered[0], ordered[-1]


def summarise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The seven statistics of SUMMARY, and the percentiles at LEVELS."""
    if not (count := len(values)):
        return np.full(len(SUMMARY), np.nan), np.full(len(LEVELS), np.nan)
    ordered = np.sort(values)
    centre, least, greatest = mean(ordered), ordered[0], ordered[-1]
    deviations = ordered - centre
    spread = np.sqrt((deviations * deviations).sum() / (count - 1)) if count > 1 else np.nan
    scale = greatest or np.nan
    summary = [centre, least, greatest, least / scale, centre / scale, spread, spread / scale]
    return np.array(summary), ordered[LEVELS * count // 100]
