"""Find a stem in a cloud: a first section low down, and the track that follows from it."""

import numpy as np

from die1va_dask.clouds.reconstruction.scale import Scale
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

_SEED_SLICES = (5, 9, 3, 14, 20, 28, 38)  # Where to look, from about breast height
_SEED_RADII = (0.02, 0.05, 0.12, 0.3, 0.7, 1.6)  # Metres: each is tried from half to twice.
_TRIALS = 60
_NOISIEST = 4.0  # Times the usual noise, as from hand-held and drone scanners
_MEDIANS = 3.0  # Normal noise keeps 95% of the points within this many median misses.
_LEAST_SECTIONS = 4
_ENOUGH_SECTIONS = 0.2  # Of all slices. With fewer, another seed may do better.


def track_stem(points: np.ndarray, scale: Scale) -> Track | None:
    """`points` are posed and thinned to the fine voxels. None if no stem shows."""
    numbers = (points[:, 2] / scale.step).astype(np.int64)
    count = numbers[-1] + 1
    first = np.searchsorted(numbers, np.arange(count + 1))
    best, most = None, _LEAST_SECTIONS - 1
    slices = Slices(points, first, scale.step, scale.noise)
    for seed in (each for each in _SEED_SLICES if each < count - 1):
        track = _track_from(slices, seed)
        if track is not None and (sections := np.count_nonzero(track.radii)) > most:
            best, most = track, sections
        if is_clear(best):
            break
    return best


def is_clear(track: Track | None) -> bool:
    """Whether a track is long enough to be the stem beyond doubt."""
    return track is not None and bool(np.mean(track.radii > 0) >= _ENOUGH_SECTIONS)


def _track_from(slices: Slices, seed: int) -> Track | None:
    bark = _densest_column(slices, seed)
    if bark is None:
        return None
    noisy = slices._replace(noise=_NOISIEST * slices.noise)
    section = _section_at(noisy, seed, bark) or _section_at(slices, seed, bark)
    if section is None:
        return None
    slices = slices._replace(noise=max(slices.noise, _noise_around(section, noisy, seed, bark)))
    section = _section_at(slices, seed, bark) or section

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
    if len(band) < _LEAST_SECTIONS:
        return None
    columns = thin(band * (1, 1, 0), slices.thickness / 2)
    east, north, _ = columns.centroids[columns.counts.argmax()]
    return np.array([east, north, (seed + 0.5) * slices.thickness])


def _noise_around(section: Section, slices: Slices, seed: int, bark: np.ndarray) -> float:
    """The noise that the points around a section show, up to that of `slices`."""
    reach = np.hypot(section.x, section.y) + 2 * section.radius
    x, y, z = points_near(slices, seed, seed, bark, np.eye(3), reach)
    distances = np.hypot(x - section.x - section.tilt_x * z, y - section.y - section.tilt_y * z)
    needed = _MEDIANS * np.median(np.abs(distances - section.radius))
    return float(min(needed - tolerance_at(section.radius, 0.0), slices.noise))


def _section_at(slices: Slices, seed: int, bark: np.ndarray) -> Section | None:
    """The section near `bark` that has the most points, around the most of it, of any size."""
    best, most = None, 0.0
    for radius in _SEED_RADII:
        shift = 2 * radius + slices.thickness / 2
        limits = Limits(shift, radius / 2, 2 * radius, tolerance_at(radius, slices.noise))
        local = points_near(slices, seed, seed, bark, np.eye(3), shift + 2 * radius)
        if not local.size:
            continue
        section, support = fit_section(local, Section(0.0, 0.0, radius, 0.0, 0.0), limits, _TRIALS)
        merit = support.arc * support.on
        if is_wood(support) and merit > most:
            best, most = section, merit
    return best
