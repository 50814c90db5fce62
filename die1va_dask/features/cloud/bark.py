"""The relief of the bark: furrows, plates and knots.

Each feature is a difference between two mean squares, from which the scanner's noise cancels.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from die1va_dask.clouds.trunk import unrolled_bark
from die1va_dask.compiled import kernel
from die1va_dask.features.cloud.survey import Survey
from die1va_dask.features.vocabulary import Description, Term

_CELL = 0.01  # Metres
_STEPS = (1, 2, 4, 8, 16)  # Cells, and so centimetres
_BANDS = {"low": (0.5, 3.0), "high": (3.0, 9.0)}  # Metres above the foot
_WAYS = {"Along": "along the stem", "Around": "around the stem"}
_PER_BAND = len(_WAYS) * (len(_STEPS) - 1) + len(_STEPS)
_MILLIMETRES = 1000


def descriptions() -> Iterator[Description]:
    for band, (low, high) in _BANDS.items():
        start = f"from {low:g} to {high:g} m up, how much more the bark's relief differs"
        for way, words in _WAYS.items():
            for short, long in pairwise(_STEPS):
                term = Term(f"{start} over {long} cm {words} than over {short} cm", "mm")
                yield term.named(f"Bark{way}_{short}-{long}cm_{band}", "shape_bark")
        for step in _STEPS:
            term = Term(f"{start} over {step} cm around the stem than along it", "mm")
            yield term.named(f"BarkFurrows_{step}cm_{band}", "shape_bark")


def values(survey: Survey) -> np.ndarray:
    if survey.trunk is None:
        return np.full((len(_BANDS), _PER_BAND), np.nan)
    excesses = []
    for low, high in _BANDS.values():
        girth = 2 * np.pi * survey.stem_radii(np.linspace(low, high)).mean()
        sectors = int(girth / _CELL) + 1
        grid = unrolled_bark(survey.points, survey.trunk, low, high, _CELL, sectors)
        along, around = _mean_square_changes(grid, np.array(_STEPS))
        excesses.append(np.concatenate([np.diff(along), np.diff(around), around - along]))
    return np.sign(excesses) * np.sqrt(np.abs(excesses)) * _MILLIMETRES


@kernel
def _mean_square_changes(grid: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Along and around × steps, over all the pairs of points whose cells are so far apart."""
    levels, sectors, _ = grid.shape
    squares, pairs = np.zeros((2, len(steps))), np.zeros((2, len(steps)))
    for level in range(levels):
        for sector in range(sectors):
            count, total, square = (
                grid[level, sector, 0],
                grid[level, sector, 1],
                grid[level, sector, 2],
            )
            if count == 0:
                continue
            for place, step in enumerate(steps):
                for way in range(2):
                    if way == 0 and level + step < levels:
                        other = grid[level + step, sector]
                    elif way == 1 and 2 * step <= sectors:
                        other = grid[level, (sector + step) % sectors]
                    else:
                        continue
                    squares[way, place] += (
                        square * other[0] - 2 * total * other[1] + count * other[2]
                    )
                    pairs[way, place] += count * other[0]
    for way in range(2):
        for place in range(len(steps)):
            squares[way, place] /= pairs[way, place]
    return squares
