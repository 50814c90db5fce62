"""How far each ray goes before it meets a solid."""

import numpy as np

from die1va_dask.clouds.scanning.aiming import Rays, Windows
from die1va_dask.clouds.scanning.scene import Solids
from die1va_dask.compiled import inlined, kernel

_Vector = tuple[float, float, float]


@kernel
def cast(solids: Solids, rays: Rays, windows: Windows) -> np.ndarray:
    """A depth buffer: each ray's range to the nearest solid, or infinity if it meets none."""
    ranges = np.full((len(rays.elevation), len(rays.azimuth)), np.inf)
    level, rise = np.cos(rays.elevation), np.sin(rays.elevation)
    east, north = np.cos(rays.azimuth), np.sin(rays.azimuth)
    for window, solid in enumerate(windows.solid):
        start, axis = _vector(solids.start[solid]), _vector(solids.axis[solid])
        length, radius = solids.length[solid], solids.radius[solid]
        for row in range(windows.first[window, 0], windows.stop[window, 0]):
            for unwrapped in range(windows.first[window, 1], windows.stop[window, 1]):
                column = unwrapped % len(east)
                origin = _moved(_vector(rays.origin[row, column]), start, -1.0)
                direction = (level[row] * east[column], level[row] * north[column], rise[row])
                entry = _entry(origin, direction, axis, length, radius)
                ranges[row, column] = min(ranges[row, column], entry)
    return ranges


@inlined
def _entry(
    origin: _Vector, direction: _Vector, axis: _Vector, length: float, radius: float
) -> float:
    """The range at which a ray is first both in a cylinder's tube and between its ends.

    The origin is measured from the cylinder's start.
    """
    height, climb = _dot(origin, axis), _dot(direction, axis)
    into_tube, out_of_tube = _within_tube(
        _moved(origin, axis, -height), _moved(direction, axis, -climb), radius
    )
    past_one_end, past_other_end = _between_ends(height, climb, length)
    entry = max(into_tube, past_one_end)
    return entry if 0 < entry <= min(out_of_tube, past_other_end) else np.inf


@inlined
def _within_tube(offset: _Vector, drift: _Vector, radius: float) -> tuple[float, float]:
    """From and to what range a ray is near the axis, given its parts across the axis."""
    speed_squared = _dot(drift, drift)
    closest = -_dot(offset, drift) / speed_squared if speed_squared else 0.0
    gap = _moved(offset, drift, closest)
    room = radius * radius - _dot(gap, gap)
    if room <= 0:
        return np.inf, -np.inf
    half = np.sqrt(room / speed_squared)  # Infinite for a ray along the axis.
    return closest - half, closest + half


@inlined
def _between_ends(height: float, climb: float, length: float) -> tuple[float, float]:
    """From and to what range a ray is between the ends, given its parts along the axis."""
    if climb == 0:
        return (-np.inf, np.inf) if 0 <= height <= length else (np.inf, -np.inf)
    bottom, top = -height / climb, (length - height) / climb
    return min(bottom, top), max(bottom, top)


@inlined
def _vector(values: np.ndarray) -> _Vector:
    return values[0], values[1], values[2]


@inlined
def _dot(a: _Vector, b: _Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _moved(point: _Vector, by: _Vector, times: float) -> _Vector:
    return point[0] + times * by[0], point[1] + times * by[1], point[2] + times * by[2]
