"""The part of a stem whose round sections show in a cloud, and its bark laid flat."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.axis import Axis
from die1va_dask.clouds.sighting import Sighting
from die1va_dask.compiled import kernel

_MOST_RELIEF = 0.03  # Metres. A point farther from the round stem is not bark.


class Trunk(NamedTuple):
    """One entry for each level slice in which a section was found, from the foot up."""

    step: float
    """The thickness of a slice."""
    axis: Axis
    radii: np.ndarray


def trunk_of(sighting: Sighting) -> Trunk | None:
    if (track := sighting.track) is None:
        return None
    found = track.found
    axis = Axis(track.centres[found, 2], track.centres[found, :2])
    return Trunk(sighting.scale.step, axis, track.radii[found])


def unrolled_bark(
    points: np.ndarray, trunk: Trunk, low: float, high: float, cell: float, around: int
) -> np.ndarray:
    """Three maps, of cells up the trunk by cells around it, that are 0 where a cell is empty:
    1, the mean relief, and its mean square. Relief is how far a point lies outside its section.
    """
    heights = low + (np.arange(int((high - low) / cell) + 1) + 0.5) * cell
    sections = trunk.axis.heights
    radii = np.interp(heights, sections, trunk.radii)
    # Only between the sections of neighbouring slices is the stem known well enough.
    gaps = np.diff(sections, prepend=-np.inf, append=np.inf)[np.searchsorted(sections, heights)]
    radii[gaps > 1.5 * trunk.step] = np.nan
    return _relief_maps(points, trunk.axis.at(heights), radii, low, cell, around)


@kernel
def _relief_maps(
    points: np.ndarray, centres: np.ndarray, radii: np.ndarray, low: float, cell: float, around: int
) -> np.ndarray:
    """The stem's centre and radius are given for each level of cells, from `low` up."""
    grid = np.zeros((3, len(radii), around))
    for row in range(len(points)):
        level = int((points[row, 2] - low) / cell)
        if points[row, 2] < low or level >= len(radii):
            continue
        x, y = points[row, 0] - centres[level, 0], points[row, 1] - centres[level, 1]
        relief = np.sqrt(x * x + y * y) - radii[level]
        if abs(relief) < _MOST_RELIEF:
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
