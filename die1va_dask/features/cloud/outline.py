"""The tree's size, how its crown is spread upward and outward, and the crown's outline."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from die1va_dask.features.cloud.survey import Placed, Survey, quantiles
from die1va_dask.features.vocabulary import Description, Term

_BASE, _RIM = 5, 90  # The percentages of the crown's mass below its base, and within its radius
_PERCENTS = (2, 10, 25, 50, 75, 97)
_TENTHS = 10
_LAYERS = 8
_TOPS = (2, 5, 10)  # Percentages of the crown's mass

_HEIGHT = Term("the cloud's height", "m")
_LENGTH = Term(f"the crown's length, without its lowest {_BASE}%", "m")
_RADIUS = Term(f"the crown's radius, within which {_RIM}% of it lies", "m")
_SIZES = {
    "CloudHeight": _HEIGHT,
    "CloudCrownLength": _LENGTH,
    "CloudCrownRadius": _RADIUS,
    "CloudCrownLength/Height": _LENGTH.over(_HEIGHT),
    "CloudCrownRadius/Height": _RADIUS.over(_HEIGHT),
    "CloudCrownRadius/Length": _RADIUS.over(_LENGTH),
}
_OF_A_SLICE = {
    "Core": "the radius that holds a quarter of {slice}, over the crown's radius",
    "Body": "the radius that holds half of {slice}, over the crown's radius",
    "Rim": "the radius that holds 90% of {slice}, over the crown's radius",
    "Reach": "the radius that holds 90% of {slice}, over the cloud's height",
    "Hollow": "the radius that holds a quarter of {slice}, over that which holds 90%",
    "Lopsided": "how far the centre of {slice} lies from the axis, over its mean distance",
    "Bluntness": "the sine of the angle at the treetop between the axis and the rim of {slice}",
}
_SLICES = {
    **{
        f"layer{layer}": f"layer {layer} from below of {_LAYERS} equal shares of the crown"
        for layer in range(1, _LAYERS + 1)
    },
    **{f"top{percent}%": f"the highest {percent}% of the crown" for percent in _TOPS},
}
_SLICE_SHARES = np.array(
    [*pairwise(np.linspace(0, 1, _LAYERS + 1)), *((1 - percent / 100, 1) for percent in _TOPS)]
)


def descriptions() -> Iterator[Description]:
    for name, term in _SIZES.items():
        yield term.named(name, "shape_size")
    for name, term in _profile_terms():
        yield term.named(name, "shape_profile")
    for label, which in _SLICES.items():
        for measure, words in _OF_A_SLICE.items():
            yield Term(words.format(slice=which)).named(f"{measure}_{label}", "shape_outline")


def _profile_terms() -> Iterator[tuple[str, Term]]:
    for percent in _PERCENTS:
        level = Term(f"the height below which {percent}% of the crown lies", "m")
        depth = Term(f"how far below the treetop the crown's lowest {percent}% ends", "m")
        radius = Term(f"the distance from the axis within which {percent}% of the crown lies", "m")
        yield f"CrownLevel_{percent}%", level.over(_HEIGHT)
        yield f"CrownDepth_{percent}%", depth.over(_LENGTH)
        yield f"CrownSpan_{percent}%", radius.over(_RADIUS)
    for tenth in range(1, _TENTHS + 1):
        words = f"the square root of the crown's share in tenth {tenth} of the height, from below"
        yield f"CrownShare_tenth{tenth}", Term(words)


def values(survey: Survey) -> np.ndarray:
    crown, height = survey.coarse_crown, survey.height
    base, *levels = quantiles(crown.heights, crown.masses, np.array([_BASE, *_PERCENTS]) / 100)
    radius, *spans = quantiles(crown.distances, crown.masses, np.array([_RIM, *_PERCENTS]) / 100)
    length = height - base
    sizes = [height, length, radius, length / height, radius / height, radius / length]
    profile = [
        (level / height, (height - level) / length, span / radius)
        for level, span in zip(levels, spans, strict=True)
    ]
    tenths = np.histogram(crown.heights, _TENTHS, (0, height), weights=crown.masses)[0]
    bounds = quantiles(crown.heights, crown.masses, _SLICE_SHARES)
    outline = [_measure_slice(crown, low, high, radius, height) for low, high in bounds]
    shares = np.sqrt(tenths / tenths.sum())
    return np.concatenate([sizes, np.ravel(profile), shares, np.ravel(outline)])


def _measure_slice(
    crown: Placed, low: float, high: float, radius: float, height: float
) -> list[float]:
    """In the order of `_OF_A_SLICE`."""
    inside = (crown.heights >= low) & (crown.heights <= high)
    masses, distances = crown.masses[inside], crown.distances[inside]
    core, body, rim = quantiles(distances, masses, (0.25, 0.5, 0.9))
    lopsided = np.linalg.norm(masses @ crown.offsets[inside]) / (masses @ distances)
    bluntness = rim / np.hypot(rim, height - (low + high) / 2)
    return [
        core / radius,
        body / radius,
        rim / radius,
        rim / height,
        core / rim,
        lopsided,
        bluntness,
    ]
