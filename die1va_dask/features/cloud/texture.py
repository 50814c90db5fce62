"""How the crown's points lie to one another, at each distance and in each zone of the crown."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from die1va_dask.clouds import local_shape
from die1va_dask.features.cloud.survey import FINEST, Placed, Survey, quantiles
from die1va_dask.features.vocabulary import Description, Term

# Each span is twice the last, and the first starts at the finest voxel's size.
_SPANS = {
    "3-6cm": "3 to 6 cm",
    "6-12cm": "6 to 12 cm",
    "12-25cm": "12 to 25 cm",
    "25-50cm": "25 to 50 cm",
    "50-100cm": "50 cm to 1 m",
    "1-2m": "1 to 2 m",
    "2-4m": "2 to 4 m",
}

# The crown is cut into layers and rings of equal mass, and into the collar and the rest.
_LAYERS, _RINGS = 4, 3
_PARTS = (_LAYERS, _RINGS, 2)
_COLLAR = 0.025  # Its radius, as a share of the height
_ZONES = {
    "crown": "the crown",
    "layer1": "the lowest quarter of the crown",
    "layer2": "the second quarter of the crown from below",
    "layer3": "the third quarter of the crown from below",
    "layer4": "the highest quarter of the crown",
    "inner": "the inner third of the crown",
    "middle": "the middle third of the crown, from the axis out",
    "outer": "the outer third of the crown",
    "collar": f"the part of the crown within {_COLLAR:.1%} of the tree's height from its axis",
}

_DIRECTION = {
    "Steepness": (
        local_shape.STEEPNESS,
        "how steep {lines} are: the mean squared sine of their slope, 0 if level and 1 if upright",
    ),
    "Uprightness": (
        local_shape.UPRIGHTNESS,
        "how many of {lines} are nearly upright: the mean fourth power of the sine of their slope",
    ),
    "Spokes": (
        local_shape.SPOKES,
        "how nearly {lines} run straight out from the axis: their mean squared cosine to that way",
    ),
    "Rise": (
        local_shape.RISE,
        "whether {lines} rise away from the axis (up to 0.5) or droop (down to -0.5)",
    ),
    "Overhead": (
        local_shape.OVERHEAD,
        "whether {lines} lead up (towards 1) or down (towards -1)",
    ),
    "Outside": (
        local_shape.OUTSIDE,
        "whether {lines} lead away from the axis (towards 1) or to it (towards -1)",
    ),
}
_FORM = {
    "Spread": (
        local_shape.SPREAD,
        "the mean squared sine between two of {lines}: 0 along a twig, and 2/3 in a filled space",
    ),
    "Bulk": (
        local_shape.BULK,
        "the mean squared volume that three of {lines} span: 0 in a sheet, 2/9 in a filled space",
    ),
    "SheetLevel": (
        local_shape.SHEET_LEVEL,
        "how level the planes through two of {lines} are, from 0 to 1",
    ),
    "SheetFin": (
        local_shape.SHEET_FIN,
        "how nearly the planes through two of {lines} stand like fins on the axis, from 0 to 1",
    ),
    "SheetRise": (
        local_shape.SHEET_RISE,
        "whether the planes through two of {lines} rise away from the axis (up to 0.5) or droop",
    ),
}
_AVERAGED = {"shape_direction": _DIRECTION, "shape_form": _FORM}


def descriptions() -> Iterator[Description]:
    for family, measures in _AVERAGED.items():
        for (measure, (_, words)), span, zone in product(measures.items(), _SPANS, _ZONES):
            lines = f"the lines from a point to the others {_SPANS[span]} away"
            term = Term(f"in {_ZONES[zone]}, {words.format(lines=lines)}")
            yield term.named(f"{measure}_{span}_{zone}", family)
    for span, zone in product(list(_SPANS)[:-1], _ZONES):
        term = Term(
            f"in {_ZONES[zone]}, the power of the distance by which a point's neighbours grow "
            f"in number, from {_SPANS[span]} away to twice that: 1 along a twig, 2 in a sheet, "
            "3 in a filled space, and less at the edge of a clump"
        )
        yield term.named(f"Dimension_{span}_{zone}", "shape_clumping")


def values(survey: Survey) -> np.ndarray:
    by_zone = _sums_by_zone(_sums_by_part(survey))
    means = (by_zone[..., 0] / by_zone[..., 1]).T  # Measures × spans × zones
    averaged = [row for measures in _AVERAGED.values() for row, _ in measures.values()]
    dimensions = np.diff(np.log2(means[local_shape.MASS]), axis=0)
    return np.concatenate([means[averaged].ravel(), dimensions.ravel()])


def _sums_by_zone(by_part: np.ndarray) -> np.ndarray:
    """In the order of `_ZONES`."""
    layers, rings = by_part.sum(axis=(1, 2)), by_part.sum(axis=(0, 2))
    collar = by_part[:, :, 1].sum(axis=(0, 1))
    return np.array([layers.sum(axis=0), *layers, *rings, collar])


def _sums_by_part(survey: Survey) -> np.ndarray:
    """Layers × rings × collar × spans × measures × (sum, weight)."""
    coarse = survey.coarse_crown
    floors = quantiles(coarse.heights, coarse.masses, np.arange(1, _LAYERS) / _LAYERS)
    walls = quantiles(coarse.distances, coarse.masses, np.arange(1, _RINGS) / _RINGS)

    def parts_of(placed: Placed) -> np.ndarray:
        layers = np.searchsorted(floors, placed.heights)
        rings = np.searchsorted(walls, placed.distances)
        in_collar = placed.distances < _COLLAR * survey.height
        return np.ravel_multi_index((layers, rings, in_collar), _PARTS)

    placed, sums = survey.crown, []
    for doublings in range(len(_SPANS)):
        lumps = local_shape.lump(placed.points, placed.masses, FINEST * 2**doublings)
        placed = survey.place(lumps.centres, lumps.masses)
        outward = placed.offsets / np.maximum(placed.distances, np.finfo(float).tiny)[:, None]
        sums.append(local_shape.shape_sums(lumps, outward, parts_of(placed), np.prod(_PARTS)))
    by_part = np.stack(sums, axis=1)
    return by_part.reshape(*_PARTS, *by_part.shape[1:])
