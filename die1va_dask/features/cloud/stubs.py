"""What grows straight from the stem: stubs and shoots by height, and whether in whorls."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from die1va_dask.features.cloud.survey import Placed, Survey
from die1va_dask.features.vocabulary import Description, Term

_BANDS = (3, 10, 20, 30, 40, 50, 60, 75)  # Percentages of the height
_GAPS = (3, 6, 12, 25, 50, 100)  # Centimetres from the bark

_WHORL_GAPS = (0, 40, 100)  # Centimetres from the bark
_SLICE = 5  # Centimetres
_RISES = (0, 5, 15, 25, 40, 60, 100)  # Centimetres, in whole slices
_WIDEST_RISE = 200
_SECTORS = 6


def descriptions() -> Iterator[Description]:
    for (low, high), (near, far) in product(pairwise(_BANDS), pairwise(_GAPS)):
        term = Term(
            f"from {low} to {high}% of the height, the cube root of the share that lies {near} to "
            f"{far} cm from the bark, among the points within {_GAPS[-1]} cm of it"
        )
        yield term.named(f"Stubs_{near}-{far}cm_{low}-{high}%", "shape_stubs")
    for (near, far), (least, most) in product(pairwise(_WHORL_GAPS), pairwise(_RISES)):
        term = Term(
            f"{near} to {far} cm from the bark, how often points on different sides of the stem "
            f"lie {least} to {most} cm apart in height: the root of the ratio to the mean for all "
            f"distances up to {_WIDEST_RISE} cm"
        )
        yield term.named(f"Whorls_{near}-{far}cm_{least}-{most}cm", "shape_stubs")


def values(survey: Survey) -> np.ndarray:
    gaps = _centimetres_from_bark(survey, survey.crown)
    rings = [(gaps >= near) & (gaps < far) for near, far in pairwise(_WHORL_GAPS)]
    return np.append(_stubs(survey), [_whorls(survey.crown, ring) for ring in rings])


def _centimetres_from_bark(survey: Survey, placed: Placed) -> np.ndarray:
    return 100 * (placed.distances - survey.stem_radii(placed.heights))


def _stubs(survey: Survey) -> np.ndarray:
    whole = survey.whole
    bands = np.searchsorted(_BANDS, 100 * whole.heights / survey.height)
    rings = np.searchsorted(_GAPS, _centimetres_from_bark(survey, whole))
    shape = (len(_BANDS) + 1, len(_GAPS) + 1)
    counts = np.bincount(bands * shape[1] + rings, whole.masses, np.prod(shape)).reshape(shape)
    counts = counts[1:-1, :-1]  # The first ring is the stem itself.
    return np.cbrt(counts[:, 1:] / counts.sum(axis=1, keepdims=True))


def _whorls(crown: Placed, ring: np.ndarray) -> np.ndarray:
    """Sectors that touch are not compared, since one branch may lie in both."""
    x, y = crown.offsets[ring].T
    sectors = ((np.arctan2(y, x) / (2 * np.pi) + 0.5) * _SECTORS).astype(np.int64) % _SECTORS
    slices = (100 * crown.heights[ring] / _SLICE).astype(np.int64)
    rises = _WIDEST_RISE // _SLICE
    levels = slices.max(initial=0) + rises
    masses = np.bincount(slices * _SECTORS + sectors, crown.masses[ring], levels * _SECTORS)
    masses = masses.reshape(levels, _SECTORS)
    across = np.sum([np.roll(masses, turn, axis=1) for turn in range(2, _SECTORS - 1)], axis=0)
    pairs = np.array([np.vdot(masses[: levels - rise], across[rise:]) for rise in range(rises)])
    means = [pairs[least // _SLICE : most // _SLICE].mean() for least, most in pairwise(_RISES)]
    return np.sqrt(means / pairs.mean())
