"""The part of a stem whose round sections show in a cloud, and its bark laid flat."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from die1va_dask.clouds.axis import Axis
from die1va_dask.clouds.reconstruction.sections import Limits, Section, fit_section
from die1va_dask.compiled import kernel

_SLICE, _THINNEST_SLICE = 0.01, 0.1  # A share of the height, and metres
_SEARCH_MARGIN, _SEARCH_SHARE = 0.15, 0.03  # How far from the axis: metres, and of the height
_LEAST_RADIUS, _MOST_RADIUS = 0.015, 2.5  # Metres
_TOLERANCE = 0.02  # Metres between the bark and a circle
_MOST_RELIEF = 0.03  # Metres. A point farther from a section is not bark.
_MOST_POINTS, _TRIALS = 150, 16  # For the fit of one section
_LEAST_POINTS, _LEAST_ARC = 8, 0.3  # On a section that counts
_CLEARNESS = 2  # It has so many times more points on it than inside and just beside it.
_LEAST_SECTIONS = 5  # In the lower half of the tree. Higher up, twigs can pass for a few.
_COMPARED, _MOST_CHANGE = 7, 0.25  # Among so many sections, a radius is this near to the median.
_FLARE = 0.04  # The share of the height in which the roots may widen a stem by more


class Trunk(NamedTuple):
    """One entry for each level slice in which a section was found, from the foot up."""

    step: float
    """The thickness of a slice."""
    slices: np.ndarray
    axis: Axis
    radii: np.ndarray
    tilts: np.ndarray
    """How far the centre moves in x and y for each metre up."""


def find_trunk(points: np.ndarray, rough: Axis, height: float) -> Trunk | None:
    """From posed and thinned points. None if too few sections show."""
    step = max(_SLICE * height, _THINNEST_SLICE)
    reach = _SEARCH_MARGIN + _SEARCH_SHARE * height
    limits = Limits(reach, _LEAST_RADIUS, min(reach, _MOST_RADIUS), _TOLERANCE)
    offsets = rough.offsets(points)
    near = np.flatnonzero(offsets[:, 0] ** 2 + offsets[:, 1] ** 2 < reach**2)
    near = near[np.argsort(points[near, 2] // step, kind="stable")]
    found = _fit_slices(points.take(near, axis=0), rough, step, height, limits)
    if len(found) < _LEAST_SECTIONS:
        return None

    slices, sections = np.array(list(found)), np.array(list(found.values()))
    heights, centres, radii = (slices + 0.5) * step, sections[:, :2], sections[:, 2]
    usual = median_filter(radii, _COMPARED, mode="mirror")
    flaring = (heights < _FLARE * height) & (radii > usual)
    astray = np.linalg.norm(centres - rough.at(heights), axis=1) > usual + reach / 4
    kept = ((abs(radii / usual - 1) < _MOST_CHANGE) | flaring) & ~astray
    if (kept & (heights < height / 2)).sum() < _LEAST_SECTIONS:
        return None
    axis = Axis(heights[kept], centres[kept])
    return Trunk(step, slices[kept], axis, radii[kept], sections[kept, 3:].copy())


def _fit_slices(
    points: np.ndarray, rough: Axis, step: float, top: float, limits: Limits
) -> dict[int, Section]:
    """Points come sorted by slice. Each fit starts from the last radius that was found."""
    slices = np.arange(int(top / step))
    starts = np.searchsorted(points[:, 2] // step, np.arange(len(slices) + 1))
    middles = (slices + 0.5) * step
    found, radius = {}, limits.most_radius / 4
    for number, (x, y) in enumerate(rough.at(middles).tolist()):
        inside = points[starts[number] : starts[number + 1]]
        if len(inside) < _LEAST_POINTS:
            continue
        local = inside[:: len(inside) // _MOST_POINTS + 1].T.copy()
        local[2] -= middles[number]
        section, support = fit_section(local, Section(x, y, radius, 0.0, 0.0), limits, _TRIALS)
        clear = support.on >= max(_LEAST_POINTS, _CLEARNESS * (support.inside + support.beside))
        if clear and support.arc >= _LEAST_ARC:
            found[number], radius = section, section.radius
    return found


@kernel
def unrolled_bark(
    points: np.ndarray, trunk: Trunk, low: float, high: float, cell: float, around: int
) -> np.ndarray:
    """Three maps, of cells up the trunk by cells around it, that are 0 where a cell is empty:
    1, the mean relief, and its mean square. Relief is how far a point lies outside its section.
    """
    grid = np.zeros((3, int((high - low) / cell) + 1, around))
    entries = np.full(int(high / trunk.step) + 2, -1)
    for entry, number in enumerate(trunk.slices):
        if number < len(entries):
            entries[number] = entry
    for row in range(len(points)):
        z = points[row, 2]
        entry = entries[int(z / trunk.step)] if low <= z < high else -1
        if entry < 0:
            continue
        rise = z - trunk.axis.heights[entry]
        x = points[row, 0] - trunk.axis.positions[entry, 0] - trunk.tilts[entry, 0] * rise
        y = points[row, 1] - trunk.axis.positions[entry, 1] - trunk.tilts[entry, 1] * rise
        relief = np.sqrt(x * x + y * y) - trunk.radii[entry]
        if abs(relief) < _MOST_RELIEF:
            level = int((z - low) / cell)
            sector = int((np.arctan2(y, x) / (2 * np.pi) + 0.5) * around) % around
            grid[0, level, sector] += 1
            grid[1, level, sector] += relief
            grid[2, level, sector] += relief * relief
    for level in range(grid.shape[1]):
        for sector in range(around):
            share = 1 / max(grid[0, level, sector], 1.0)
            grid[0, level, sector] = min(grid[0, level, sector], 1.0)
            grid[1, level, sector] *= share
            grid[2, level, sector] *= share
    return grid
