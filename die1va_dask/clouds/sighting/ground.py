"""Find unclassified ground around a stem. On a slope it would add height, and pass for branches."""

import numpy as np

from die1va_dask.clouds.sighting.seeding import Sighting
from die1va_dask.clouds.thinning import thin

# In steps of the tree's scale
_HIGHEST = 12  # Above the stem's lowest section, as far as ground is sought
_ROUGHNESS = 0.5  # How far ground may lie from its plane
_FOOT_GAP = 3  # How far the plane may pass from the stem's lowest section
_LEAST_RELIEF = 1.5  # Flatter ground does no harm: it is pruned with the twigs.
_LEAST_CELLS, _LEAST_SHARE = 16, 0.5
_STEEPEST = 1.2  # Rise over run
_REFITS = 8


def find_ground(sighting: Sighting) -> np.ndarray | None:
    """Whether each point is sloping ground, or beneath it. None if there is no such ground."""
    points, track, step = sighting.fine.centroids, sighting.track, sighting.scale.step
    if track is None:
        return None
    lowest = track.found[0]
    foot, radius = track.centres[lowest], track.radii[lowest]
    low = points[: np.count_nonzero(points[:, 2] < (lowest + _HIGHEST) * step)] - foot
    on_stem = np.hypot(low[:, 0], low[:, 1]) < radius + step / 2
    plane = _ground_plane(_undersides(low[~on_stem], step), step)
    if plane is None:
        return None
    ground_heights = low[:, :2] @ plane[:2] + plane[2]
    floor = np.where(on_stem, plane[2], np.maximum(ground_heights + _ROUGHNESS * step, plane[2]))
    is_ground = np.zeros(len(points), bool)
    is_ground[: len(low)] = low[:, 2] < floor
    return is_ground[sighting.fine.owners]


def _undersides(points: np.ndarray, step: float) -> np.ndarray:
    """The lowest point of each column. `points` are sorted by height."""
    columns = thin(points * (1, 1, 0), step).owners
    return points[np.unique(columns, return_index=True)[1]]


def _ground_plane(undersides: np.ndarray, step: float) -> np.ndarray | None:
    """Its slopes in x and y and its height at the stem, by least absolute deviations."""
    if len(undersides) < _LEAST_CELLS:
        return None
    design, heights = undersides * (1, 1, 0) + (0, 0, 1), undersides[:, 2]
    weights = np.ones(len(heights))
    for _ in range(_REFITS):
        plane = np.linalg.lstsq(design * weights[:, None], heights * weights)[0]
        misses = np.abs(design @ plane - heights)
        weights = np.maximum(misses, _ROUGHNESS * step / 4) ** -0.5
    on_plane = misses < _ROUGHNESS * step
    is_ground = (
        on_plane.sum() >= max(_LEAST_CELLS, _LEAST_SHARE * len(heights))
        and abs(plane[2]) < _FOOT_GAP * step
        and np.hypot(plane[0], plane[1]) < _STEEPEST
        and np.ptp(heights[on_plane]) > _LEAST_RELIEF * step
    )
    return plane if is_ground else None
