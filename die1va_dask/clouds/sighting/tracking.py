"""Follow a stem up and down from one of its sections, slice by slice, across gaps."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.sighting.sections import (
    Limits,
    Section,
    Support,
    along,
    fit_section,
    frame_along,
    in_frame,
)
from die1va_dask.compiled import inlined, kernel

_MOST_POINTS = 200  # In one fit. More would only cost time.
_TRIALS = 24
_MEMORY = 6  # Sections from which the next is predicted
_THICKEST_SLAB = 4  # Slices. Where points are few, one fit takes those of several.
_LONGEST_GAP = 12  # Slices without a section, after which the stem is lost
_SHADOW = 0.4  # What a slice counts towards that if it has no points there at all
_FOUND, _EMPTY, _OTHER = range(3)  # What a slice shows where the stem should be
_CONFIRMATIONS = 3  # Sections that must follow a gap, since foliage can mimic one or two
_LEAST_POINTS, _LEAST_ARC, _LEAST_PURITY = 8, 0.25, 0.65
_SHRINKAGE, _GROWTH_UP, _GROWTH_DOWN = 0.55, 1.15, 1.4  # Of the radius, against the last ones
_DRIFT = 0.12  # Metres that the axis may leave its course, for each metre unseen


class Slices(NamedTuple):
    """A cloud in horizontal slices."""

    points: np.ndarray
    """Sorted by slice."""
    first: np.ndarray
    """The first point of each slice, and then the number of points."""
    thickness: float
    noise: float
    """How far from the surface a point may lie, on wood without thickness."""


class Track(NamedTuple):
    """The stem's section in each slice."""

    centres: np.ndarray
    radii: np.ndarray
    """0 where none was found."""
    noise: float
    """That of the slices in which it was followed."""

    @property
    def found(self) -> np.ndarray:
        """The slices that have a section."""
        return np.flatnonzero(self.radii)


@kernel
def tolerance_at(radius: float, noise: float) -> float:
    """Thick stems are farther from round."""
    return min(noise + 0.06 * radius, 0.5 * radius)


@kernel
def is_wood(support: Support) -> bool:
    near = support.on + 2 * support.inside + support.beside
    return (
        support.on >= _LEAST_POINTS
        and support.arc >= _LEAST_ARC
        and support.on >= _LEAST_PURITY * near
    )


@kernel
def points_near(
    slices: Slices, low: int, high: int, centre: np.ndarray, frame: np.ndarray, reach: float
) -> np.ndarray:
    """Those of the slices from `low` to `high` within reach of an axis: 3 × points, in `frame`."""
    rows = np.empty(slices.first[high + 1] - slices.first[low], np.int64)
    count = 0
    for row in range(slices.first[low], slices.first[high + 1]):
        point = slices.points[row]
        rows[count] = row
        count += (
            along(frame, 0, point, centre) ** 2 + along(frame, 1, point, centre) ** 2 < reach**2
        )
    return in_frame(slices.points, rows[:count], _MOST_POINTS, centre, frame)


@kernel
def follow(slices: Slices, track: Track, start: int, step: int, slope: np.ndarray) -> None:
    """Add sections to `track` from the slice `start`: upwards if `step` is 1, down if it is -1.

    `slope` is the stem's direction there, scaled to rise by 1.
    """
    found = np.empty(len(track.radii), np.int64)  # The slices with a section, in order
    found[0], count, confirmed = start, 1, 1
    unbroken = _CONFIRMATIONS
    current, gap = start + step, 0.0
    while 0 <= current < len(track.radii) and gap < _LONGEST_GAP:
        recent = found[max(0, count - _MEMORY) : count]
        outcome = _find_section(slices, track, recent, current, slope)
        gap += _SHADOW if outcome == _EMPTY else 1.0
        if outcome == _FOUND:
            gap = 0.0
            after_gap = abs(current - found[count - 1]) > _THICKEST_SLAB
            unbroken = 1 if after_gap else unbroken + 1
            found[count] = current
            count += 1
            if unbroken >= _CONFIRMATIONS:
                confirmed = count
        current += step
    for place in range(confirmed, count):
        track.radii[found[place]] = 0.0


@kernel
def _find_section(
    slices: Slices, track: Track, recent: np.ndarray, current: int, first_slope: np.ndarray
) -> int:
    last = recent[-1]
    slope = _slope(track.centres, recent, first_slope)
    frame = frame_along(slope / np.sqrt(slope[0] ** 2 + slope[1] ** 2 + 1))
    centre = track.centres[last] + slope * (current - last) * slices.thickness
    radius = 0.0
    for each in recent[-3:]:
        radius += track.radii[each] / len(recent[-3:])

    tolerance = tolerance_at(radius, slices.noise)
    shift = 0.4 * radius + slices.noise + _DRIFT * abs(current - last) * slices.thickness
    growth = _GROWTH_UP if current > last else _GROWTH_DOWN
    limits = Limits(shift, _SHRINKAGE * radius, growth * radius, tolerance)
    if current > last:
        low, high = max(last + 1, current - _THICKEST_SLAB + 1), current
    else:
        low, high = current, min(last - 1, current + _THICKEST_SLAB - 1)
    local = points_near(slices, low, high, centre, frame, radius + shift + 3 * tolerance)
    if local.shape[1] < _LEAST_POINTS:
        return _EMPTY
    section, support = fit_section(local, Section(0.0, 0.0, radius, 0.0, 0.0), limits, _TRIALS)
    if not is_wood(support):
        return _OTHER
    centre += section.x * frame[0] + section.y * frame[1]
    centre += slope * ((current + 0.5) * slices.thickness - centre[2])
    for axis in range(3):
        track.centres[current, axis] = centre[axis]
    track.radii[current] = section.radius
    return _FOUND


@inlined
def _slope(centres: np.ndarray, recent: np.ndarray, first_slope: np.ndarray) -> np.ndarray:
    if len(recent) < 3:
        return first_slope
    course = centres[recent[-1]] - centres[recent[0]]
    return course / course[2]
