"""Convex hulls, and the centroid and width of a convex polygon."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from die1va_dask.compiled import kernel

_SAMPLE = 600


def convex_hull(points: np.ndarray) -> ConvexHull | None:
    """None for points that are too few or flat."""
    # Most points lie inside the hull of a sample, and Qhull need not see them.
    if len(points) > 4 * _SAMPLE and (inner := convex_hull(points[:: len(points) // _SAMPLE])):
        planes = np.zeros((4, len(inner.equations)))
        planes[: points.shape[1]], planes[3] = inner.equations.T[:-1], inner.equations.T[-1]
        points = points[_not_inside(points, planes)]
    try:
        return ConvexHull(points) if len(points) else None
    except QhullError:
        return None


@kernel
def _not_inside(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """`planes` has a column per face: its outward normal (z is 0 in 2D), then its offset."""
    kept = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, -1]
        beyond = 0
        for face in range(planes.shape[1]):
            reach = x * planes[0, face] + y * planes[1, face] + z * planes[2, face]
            beyond += reach + planes[3, face] > -1e-9
        kept[row] = beyond > 0
    return kept


def centroid(corners: np.ndarray) -> np.ndarray:
    here = corners - corners[0]
    following = np.roll(here, -1, axis=0)
    areas = here[:, 0] * following[:, 1] - here[:, 1] * following[:, 0]
    return corners[0] + areas @ (here + following) / (3 * areas.sum())


def diameter(corners: np.ndarray) -> float:
    """Rotating calipers on an anticlockwise polygon: each edge with the corner that faces it."""
    points = corners[:, 0] + 1j * corners[:, 1]
    heading = np.unwrap(np.angle(np.roll(points, -1) - points))
    facing = np.searchsorted(np.append(heading, heading + 2 * np.pi), heading + np.pi)
    nearby = (facing + np.array([[-1], [0], [1]])) % len(points)
    return max(np.abs(points[nearby] - end).max() for end in (points, np.roll(points, -1)))
