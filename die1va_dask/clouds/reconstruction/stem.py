"""The stem's axis and radii: measured as far as it shows, and guessed where it does not."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from die1va_dask.clouds.sighting.tracking import Track

_SMOOTHING = 5  # Sections. A running median drops a bad fit, but keeps a taper and a fork's step.
_COURSE = 8  # Sections from which the stem's direction at either end is taken
_TOP, _FOOT = 0.03, 0.15  # Shares of the height
# A hidden stem goes on to the top if that is within this many metres of its course, and this many
# more for each metre up. In a tree that forks, the top is usually elsewhere.
_LEADER_MISS, _LEADER_DRIFT = 0.5, 0.15
# Below its lowest section, a stem thickens with this power of the distance from the top: between a
# paraboloid's 1/2 and a cone's 1.
_FORM = 2 / 3
_SLENDEREST = 200  # Height over diameter


class Stem(NamedTuple):
    """Levels from the foot up, one step apart in height."""

    centres: np.ndarray
    radii: np.ndarray
    """0 above the seen levels."""
    measured: np.ndarray
    """Whether a section was found next to the level."""
    seen: int
    """The number of levels up to the highest section, and at least 1. The rest are a guess."""


def seen_stem(points: np.ndarray, track: Track, step: float) -> Stem:
    found = track.found
    heights = _level_heights(points, step)
    seen = min(int(found[-1]) + 2, len(heights))  # Up to the top of the last section's slice
    known = track.centres[found]
    known[1:-1] = (known[:-2] + known[1:-1] + known[2:]) / 3
    course = [_extended(known[:_COURSE], 0.0), *known]
    top = _top_of(points)
    if _leads_to(known[-_COURSE:], top):
        course.append(top)
    else:
        heights = heights[:seen]
        course.append(_extended(known[-_COURSE:], known[-1, 2] + step))

    radii = np.interp(heights, known[:, 2], _running_median(track.radii[found]))
    radii *= np.maximum((top[2] - heights) / (top[2] - known[0, 2]), 1) ** _FORM
    measured = np.isin(np.arange(len(heights)), [found, found + 1])
    radii[seen:], measured[seen:] = 0, False
    return Stem(_at_heights(np.array(course), heights), radii, measured, seen)


def guessed_stem(points: np.ndarray, step: float) -> Stem:
    """For a stem that is too thin or too sparse to measure, or hidden as from the air."""
    heights, top = _level_heights(points, step), _top_of(points)
    foot = _foot_of(points, step)
    if foot is None:
        crown = points[points[:, 2] >= top[2] / 2].mean(axis=0)
        top[:2] = (top[:2] + crown[:2]) / 2
        foot = top * (1, 1, 0)
    radii = np.zeros(len(heights))
    radii[0] = _usual_diameter(points) / 2
    return Stem(_at_heights(np.stack([foot, top]), heights), radii, np.zeros(len(radii), bool), 1)


def _running_median(values: np.ndarray) -> np.ndarray:
    """In scipy 1.15.0, `median_filter` gives results that vary from one call to the next."""
    padded = np.pad(values, _SMOOTHING // 2, mode="edge")
    return np.median(sliding_window_view(padded, _SMOOTHING), axis=1)


def _level_heights(points: np.ndarray, step: float) -> np.ndarray:
    height = points[:, 2].max()
    return np.append(np.arange(0, height, step), height)


def _at_heights(course: np.ndarray, heights: np.ndarray) -> np.ndarray:
    east, north = (np.interp(heights, course[:, 2], course[:, axis]) for axis in (0, 1))
    return np.column_stack([east, north, heights])


def _extended(centres: np.ndarray, height: float) -> np.ndarray:
    """The point at `height` on the line through the first and the last centre."""
    course = centres[-1] - centres[0]
    return centres[0] + course * (height - centres[0, 2]) / course[2]


def _leads_to(centres: np.ndarray, top: np.ndarray) -> bool:
    rise = top[2] - centres[-1, 2]
    miss = np.linalg.norm(_extended(centres, top[2]) - top)
    return bool(rise > 0 and miss < _LEADER_MISS + _LEADER_DRIFT * rise)


def _top_of(points: np.ndarray) -> np.ndarray:
    height = points[:, 2].max()
    highest = points[points[:, 2] >= (1 - _TOP) * height]
    return np.append(highest[:, :2].mean(axis=0), height)


def _foot_of(points: np.ndarray, step: float) -> np.ndarray | None:
    """The middle of the lowest points, if they form an upright line rather than undergrowth."""
    reach = _FOOT * points[:, 2].max()
    lowest = points[points[:, 2] <= reach]
    middle = np.median(lowest[:, :2], axis=0)
    near = lowest[np.linalg.norm(lowest[:, :2] - middle, axis=1) < reach / 4]
    slices_hit = len(np.unique(near[:, 2] // step))
    is_line = len(near) > len(lowest) / 2 and slices_hit > reach / step / 2
    return np.append(middle, 0.0) if is_line else None


def _usual_diameter(points: np.ndarray) -> float:
    """From height and crown width, by the worldwide model of Jucker and others (2017)."""
    height = points[:, 2].max()
    low, high = np.quantile(points[:, :2], [0.005, 0.995], axis=0)
    centimetres = 0.557 * (height * np.mean(high - low)) ** 0.809
    return float(max(centimetres / 100, height / _SLENDEREST))
