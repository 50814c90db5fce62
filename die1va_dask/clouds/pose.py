"""A frame that the tree's own points define, so that no grid depends on where or how it stands."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.compiled import kernel

# Metres, about 0.1 mm. A power of two, so that sums of posed coordinates are exact in any order.
GRAIN = 2.0**-13


@dataclass(frozen=True)
class Pose:
    origin: np.ndarray
    """Beneath the points' centre, level with the lowest."""
    rotation: np.ndarray
    """About the vertical. Its rows are the frame's axes in the cloud's coordinates."""

    def restore_directions(self, directions: np.ndarray) -> np.ndarray:
        return directions @ self.rotation

    def restore_points(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation + self.origin


def posed(points: np.ndarray) -> tuple[np.ndarray, Pose]:
    """The points in their own frame, in the same order, as whole multiples of `GRAIN`."""
    points = np.ascontiguousarray(points, dtype=np.float64)
    origin = _origin(points)
    heading = _heading(points, origin)
    cosine, sine = np.cos(heading), np.sin(heading)
    rotation = np.array([[cosine, sine, 0.0], [-sine, cosine, 0.0], [0.0, 0.0, 1.0]])
    return _moved(points, origin, cosine, sine), Pose(origin, rotation)


@kernel
def _origin(points: np.ndarray) -> np.ndarray:
    """Sums start from the first point, since sums of map coordinates would lose digits."""
    east, north, lowest = 0.0, 0.0, points[0, 2]
    for row in range(len(points)):
        east += points[row, 0] - points[0, 0]
        north += points[row, 1] - points[0, 1]
        lowest = min(lowest, points[row, 2])
    origin = np.empty(3)
    origin[0] = points[0, 0] + east / len(points)
    origin[1] = points[0, 1] + north / len(points)
    origin[2] = lowest
    return origin


@kernel
def _heading(points: np.ndarray, origin: np.ndarray) -> float:
    """The angle of the side on which the far and high points lie."""
    east, north = 0.0, 0.0
    for row in range(len(points)):
        x, y = points[row, 0] - origin[0], points[row, 1] - origin[1]
        weight = x * x + y * y + points[row, 2] - origin[2]
        east += weight * x
        north += weight * y
    return np.arctan2(north, east)


@kernel
def _moved(points: np.ndarray, origin: np.ndarray, cosine: float, sine: float) -> np.ndarray:
    moved = np.empty_like(points)
    for row in range(len(points)):
        x, y = points[row, 0] - origin[0], points[row, 1] - origin[1]
        moved[row, 0] = np.rint((cosine * x + sine * y) / GRAIN) * GRAIN
        moved[row, 1] = np.rint((cosine * y - sine * x) / GRAIN) * GRAIN
        moved[row, 2] = np.rint((points[row, 2] - origin[2]) / GRAIN) * GRAIN
    return moved
