"""The relief of the bark: furrows, plates and knots.

Each feature is the difference of two mean squares, from which the scanner's noise cancels.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from die1va_dask.clouds.trunk import Trunk, unrolled_bark
from die1va_dask.features.cloud.survey import Survey
from die1va_dask.features.vocabulary import Description, Term

_CELL = 0.01  # Metres
_STEPS = (1, 2, 4, 8)  # Cells, and so centimetres
_LEVELS = (0.3, 1.5, 5.0, 12.0)  # Metres above the foot
_BANDS = (*pairwise(_LEVELS), (_LEVELS[0], _LEVELS[-1]))
_WAYS = {"Along": "along the stem", "Around": "around the stem"}
_MILLIMETRES = 1000


def descriptions() -> Iterator[Description]:
    for low, high in _BANDS:
        for name, comparison in _comparisons():
            words = (
                f"from {low:g} to {high:g} m up, how much more the bark's relief changes over "
                f"{comparison}: the signed root of the difference in mean squares"
            )
            yield Term(words, "mm").named(f"{name}_{low:g}-{high:g}m", "shape_bark")


def _comparisons() -> Iterator[tuple[str, str]]:
    for way, words in _WAYS.items():
        for short, long in pairwise(_STEPS):
            yield f"Bark{way}_{short}-{long}cm", f"{long} cm {words} than over {short} cm"
    for step in _STEPS:
        yield f"BarkFurrows_{step}cm", f"{step} cm around the stem than along it"


def values(survey: Survey) -> np.ndarray:
    sums = np.zeros((len(_BANDS), len(_WAYS), len(_STEPS), 2))
    if survey.trunk is not None:
        sums[:-1] = [_band_sums(survey, survey.trunk, *band) for band in _BANDS[:-1]]
        sums[-1] = sums[:-1].sum(axis=0)
    squares = sums[..., 0] / sums[..., 1]
    along, around = squares[:, 0], squares[:, 1]
    excesses = np.hstack([np.diff(along), np.diff(around), around - along])
    return np.sign(excesses) * np.sqrt(np.abs(excesses)) * _MILLIMETRES


def _band_sums(survey: Survey, trunk: Trunk, low: float, high: float) -> np.ndarray:
    """Along and around × steps × (sum, count), over the pairs of cells that are so far apart."""
    girth = 2 * np.pi * survey.stem_radii(np.array((low + high) / 2))
    sectors = int(girth / _CELL) + 1
    cells = unrolled_bark(survey.points, trunk, low, high, _CELL, sectors)
    along = [_squared_changes(cells[:, step:], cells[:, :-step]) for step in _STEPS]
    around = [
        _squared_changes(cells, np.roll(cells, step, axis=2)) if 2 * step <= sectors else (0, 0)
        for step in _STEPS
    ]
    return np.array([along, around])


def _squared_changes(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Two cells give the mean over their pairs of points, which no scan's density can bias."""
    (seen, means, squares), (other_seen, other_means, other_squares) = one, other
    total = np.vdot(squares, other_seen) + np.vdot(seen, other_squares)
    return float(total - 2 * np.vdot(means, other_means)), float(np.vdot(seen, other_seen))
