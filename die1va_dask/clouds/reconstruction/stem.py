"""The stem's axis and radii: measured as far as it shows, and guessed from there to the top."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from die1va_dask.clouds.reconstruction.sections import Limits, Section, fit_section
from die1va_dask.clouds.reconstruction.tracking import (
    Slices,
    Track,
    follow,
    is_wood,
    points_near,
    tolerance_at,
)
from die1va_dask.clouds.thinning import thin

_SEED_SLICES = (5, 9, 3, 14, 20, 28, 38)  # Where to look for the stem, from about breast height
_SEED_RADII = (0.02, 0.05, 0.12, 0.3, 0.7, 1.6)  # Metres: each is tried from half to twice.
_SEED_TRIALS = 60
_NOISE_FACTORS = (1.0, 3.0)  # Hand-held and drone scanners are the noisier.
_LEAST_SECTIONS = 4
_ENOUGH_SECTIONS = 0.2  # Of all slices. With fewer, another seed may do better.
_SMOOTHING = 5  # Sections in the running median of the radii
_TOP, _BOTTOM = 0.97, 0.15  # Shares of the height
_UP = np.array([0.0, 0.0, 1.0])


class Stem(NamedTuple):
    """Levels from the foot to the tree's top, at the boundaries of the slices."""

    centres: np.ndarray
    radii: np.ndarray
    """0 above the highest section."""
    measured: np.ndarray
    """Whether a section was found at the level or next to it."""
    seen: int
    """The number of levels up to the highest section. The axis above them is a guess."""


def find_stem(points: np.ndarray, thickness: float, noise: float) -> Stem:
    """`points` are posed, and thinned so that a slice is a whole number of voxels thick."""
    numbers = (points[:, 2] / thickness).astype(np.int64)
    first = np.searchsorted(numbers, np.arange(numbers[-1] + 2))
    track = _longest_track(Slices(points, first, thickness, noise))
    heights = np.append(np.arange(len(first) - 1) * thickness, points[:, 2].max())
    top = _top_of(points)
    if track is None:
        centres = _through(np.stack([_foot_of(points), top]), heights)
        return Stem(centres, np.zeros(len(heights)), np.zeros(len(heights), bool), 1)

    found = np.flatnonzero(track.radii)
    seen = found[-1] + 1
    known = track.centres[found]
    known[1:-1] = (known[:-2] + known[1:-1] + known[2:]) / 3
    course = known[min(len(known) - 1, _SMOOTHING)] - known[0]
    foot = known[0] - course * known[0, 2] / course[2]
    ends = [foot, *known, top] if top[2] > known[-1, 2] else [foot, *known]
    radii = np.interp(heights, known[:, 2], _smoothed(track.radii[found]))
    radii[seen:] = 0
    measured = np.isin(np.arange(len(heights)), [found, found + 1])
    measured[seen:] = False
    return Stem(_through(np.array(ends), heights), radii, measured, seen)


def _smoothed(radii: np.ndarray) -> np.ndarray:
    """A running median removes a bad fit, but leaves a steady taper and the step at a fork."""
    return median_filter(radii, _SMOOTHING, mode="nearest")


def _through(known: np.ndarray, heights: np.ndarray) -> np.ndarray:
    east, north = (np.interp(heights, known[:, 2], known[:, axis]) for axis in (0, 1))
    return np.column_stack([east, north, heights])


def _top_of(points: np.ndarray) -> np.ndarray:
    height = points[:, 2].max()
    highest = points[points[:, 2] >= _TOP * height]
    return np.append(highest[:, :2].mean(axis=0), height)


def _foot_of(points: np.ndarray) -> np.ndarray:
    """Of a stem too thin or too sparse to measure: its lowest points, or else under the crown."""
    height = points[:, 2].max()
    lowest = points[points[:, 2] <= _BOTTOM * height, :2]
    middle = np.median(lowest, axis=0)
    spread = np.median(np.linalg.norm(lowest - middle, axis=1))
    if len(lowest) < _LEAST_SECTIONS or spread > 0.2 * _BOTTOM * height:
        middle = points[points[:, 2] >= height / 2, :2].mean(axis=0)
    return np.append(middle, 0.0)


def _longest_track(slices: Slices) -> Track | None:
    count = len(slices.first) - 1
    best, most = None, _LEAST_SECTIONS - 1
    for factor in _NOISE_FACTORS:
        noisy = slices._replace(noise=factor * slices.noise)
        for seed in (each for each in _SEED_SLICES if each < count - 1):
            track = _track_from(noisy, seed)
            if track is not None and (sections := np.count_nonzero(track.radii)) > most:
                best, most = track, sections
            if best is not None and most >= _ENOUGH_SECTIONS * count:
                return best
    return best


def _track_from(slices: Slices, seed: int) -> Track | None:
    bark = _densest_column(slices, seed)
    section = None if bark is None else _section_at(slices, seed, bark)
    if bark is None or section is None:
        return None
    count = len(slices.first) - 1
    track = Track(np.zeros((count, 3)), np.zeros(count))
    track.centres[seed] = bark + np.array([section.x, section.y, 0.0])
    track.radii[seed] = section.radius
    slope = np.array([section.tilt_x, section.tilt_y, 1.0])
    for step in (1, -1):
        follow(slices, track, seed, step, slope)
    return track


def _densest_column(slices: Slices, seed: int) -> np.ndarray | None:
    """A place on the bark: seen from above, an upright surface piles up more than anything else."""
    band = slices.points[slices.first[seed - 1] : slices.first[seed + 2]]
    if not len(band):
        return None
    columns = thin(band * (1, 1, 0), slices.thickness / 2)
    return columns.centroids[columns.counts.argmax()] + _UP * (seed + 0.5) * slices.thickness


def _section_at(slices: Slices, seed: int, bark: np.ndarray) -> Section | None:
    """The section near `bark` with the most points on it, of any size."""
    best, most = None, 0.0
    for radius in _SEED_RADII:
        tolerance = tolerance_at.py_func(radius, slices.noise)
        limits = Limits(2 * radius + slices.thickness / 2, radius / 2, 2 * radius, tolerance)
        local = points_near(slices, seed, seed, bark, np.eye(3), 2 * limits.shift)
        if not local.size:
            continue
        guess = Section(0.0, 0.0, radius, 0.0, 0.0)
        section, support = fit_section(local, guess, limits, _SEED_TRIALS)
        merit = support.arc * support.on
        if is_wood.py_func(support) and merit > most:
            best, most = section, merit
    return best
