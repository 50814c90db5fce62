"""The stem's thickness, taper, straightness and lean."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from die1va_dask.clouds.trunk import Trunk
from die1va_dask.features.cloud.survey import Survey
from die1va_dask.features.vocabulary import Description, Term

_BREAST = np.linspace(1, 2, 5)  # Metres
_FLARES = (15, 40, 70)  # Centimetres above the foot
# Percentages of the height
_TAPERS = tuple(pairwise(range(10, 80, 10)))
_LEANS = (*pairwise(range(0, 101, 25)), (0, 100))
_BEND_ARMS = (2, 4, 8, 16)
_BENDS = {"lower": (3, 30), "upper": (30, 75)}

_DIAMETER = Term("the stem's mean diameter from 1 to 2 m up", "m")
_RELATIVE = "over that from 1 to 2 m up"
_THICKNESSES = 3 + len(_FLARES) + len(_TAPERS)


def descriptions() -> Iterator[Description]:
    for name, term in (*_thickness_terms(), *_course_terms()):
        yield term.named(name, "shape_stem")


def _thickness_terms() -> Iterator[tuple[str, Term]]:
    yield "StemDiameter", _DIAMETER
    yield "StemDiameter/Height", _DIAMETER.over(Term("the cloud's height", "m"))
    yield "StemDiameter/CrownSpan", _DIAMETER.over(Term("the crown's mean distance from it", "m"))
    for level in _FLARES:
        yield f"StemFlare_{level}cm", Term(f"the stem's diameter {level} cm up, {_RELATIVE}")
    for low, high in _TAPERS:
        words = f"the stem's mean diameter from {low} to {high}% of the height, {_RELATIVE}"
        yield f"StemTaper_{low}-{high}%", Term(words)


def _course_terms() -> Iterator[tuple[str, Term]]:
    for arm, (part, (low, high)) in product(_BEND_ARMS, _BENDS.items()):
        words = (
            f"the root of the median angle, in radians, between successive stretches of the stem "
            f"that are {arm}% of the height long and meet at {low} to {high}% of it"
        )
        yield f"StemBend_{arm}%_{part}", Term(words)
    for low, high in _LEANS:
        words = f"how far the axis moves sideways per metre up, from {low} to {high}% of the height"
        yield f"AxisLean_{low}-{high}%", Term(words)


def values(survey: Survey) -> np.ndarray:
    ends = np.array(_LEANS) / 100 * survey.height
    moves = survey.axis.at(ends[:, 1]) - survey.axis.at(ends[:, 0])
    leans = np.linalg.norm(moves, axis=1) / (ends[:, 1] - ends[:, 0])
    if (trunk := survey.trunk) is None:
        return np.append(np.full(_THICKNESSES + len(_BEND_ARMS) * len(_BENDS), np.nan), leans)
    bends = [_bend(trunk, survey.height, *each) for each in product(_BEND_ARMS, _BENDS.values())]
    return np.concatenate([_thicknesses(survey, trunk), bends, leans])


def _thicknesses(survey: Survey, trunk: Trunk) -> np.ndarray:
    def diameter_at(levels: np.ndarray) -> float:
        """The mean, as far as the trunk was seen."""
        seen = levels[_is_seen(trunk, levels, margin=trunk.step / 2)]
        return 2 * np.interp(seen, trunk.axis.heights, trunk.radii).sum() / len(seen)

    crown, diameter = survey.coarse_crown, diameter_at(_BREAST)
    span = crown.masses @ crown.distances / crown.masses.sum()
    flares = [diameter_at(np.array([level / 100])) for level in _FLARES]
    tapers = [diameter_at(np.linspace(*band, 10) / 100 * survey.height) for band in _TAPERS]
    relative = np.array(flares + tapers) / diameter
    return np.append([diameter, diameter / survey.height, diameter / span], relative)


def _bend(trunk: Trunk, height: float, arm_percent: int, band: tuple[int, int]) -> float:
    arm, levels = arm_percent / 100 * height, np.arange(*band) / 100 * height
    levels = levels[_is_seen(trunk, levels, margin=-arm)]
    if not len(levels):
        return np.nan
    axis = trunk.axis
    turns = axis.at(levels - arm) - 2 * axis.at(levels) + axis.at(levels + arm)
    return float(np.sqrt(np.median(np.linalg.norm(turns, axis=1)) / arm))


def _is_seen(trunk: Trunk, levels: np.ndarray, margin: float) -> np.ndarray:
    lowest, highest = trunk.axis.heights[[0, -1]]
    return (levels >= lowest - margin) & (levels <= highest + margin)
