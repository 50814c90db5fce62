"""Find a stem in a cloud: a first section low down, and the track that follows from it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.pose import Pose
from die1va_dask.clouds.sighting.choosing import bears_the_tree, choose_stem, is_credible
from die1va_dask.clouds.sighting.scale import Scale, scale_for
from die1va_dask.clouds.sighting.sections import Limits, Section, fit_section
from die1va_dask.clouds.sighting.tracking import (
    Slices,
    Track,
    follow,
    is_wood,
    points_near,
    tolerance_at,
)
from die1va_dask.clouds.thinning import Voxels, thin

_SEED_SLICES = (5, 9, 3, 14, 20, 28, 38)  # Where to look, from about breast height
_SEED_RADII = (0.02, 0.05, 0.12, 0.3, 0.7, 1.6)  # Metres: each is tried from half to twice.
_MOST_STEMS = 4  # Tried at one height, for a tree that has several
_RIVAL_DENSITY = 0.5  # Of the densest column, for another to be tried
_TRIALS = 60
_NOISIEST = 4.0  # Times the usual noise, as from hand-held and drone scanners
# A stem may be twice as rough again, if a section then shows it all round, and is so many times as
# thick as a smoother one. That one was a ridge of a fluted stem.
_FLUTED, _ALL_ROUND, _RIDGES = 2 * _NOISIEST, 0.9, 1.5
_MEDIANS = 3.0  # Normal noise keeps 95% of the points within this many median misses.


class Sighting(NamedTuple):
    points: np.ndarray
    """Posed."""
    fine: Voxels
    """Those points, thinned to the scale's fine voxels."""
    pose: Pose
    scale: Scale
    """With the noise that the stem shows."""
    track: Track | None
    """Of the stem, if one shows."""


def sight_stem(in_frame: np.ndarray, pose: Pose) -> Sighting:
    scale = scale_for(in_frame[:, 2].max())
    fine = thin(in_frame, scale.fine)
    track = _best_track(fine.centroids, scale)
    if track is not None:
        scale = scale._replace(noise=track.noise)
    return Sighting(in_frame, fine, pose, scale, track)


def _best_track(points: np.ndarray, scale: Scale) -> Track | None:
    """`points` are sorted by the height of their voxels."""
    numbers = (points[:, 2] / scale.step).astype(np.int64)
    count = numbers[-1] + 1
    slices = Slices(points, np.searchsorted(numbers, np.arange(count + 1)), scale.step, scale.noise)
    tracks: list[Track] = []
    for seed in (each for each in _SEED_SLICES if each < count - 1):
        tracks += (each for each in _tracks_from(slices, seed) if is_credible(each, slices))
        if any(bears_the_tree(each, slices) for each in tracks):
            break
    return choose_stem(tracks, slices)


def _tracks_from(slices: Slices, seed: int) -> Iterator[Track]:
    """Seen from above, upright bark piles up more than all else, so dense columns are tried."""
    band = slices.points[slices.first[seed - 1] : slices.first[seed + 2]]
    if not len(band):
        return
    columns = thin(band * (1, 1, 0), slices.thickness / 2)
    places = columns.centroids + np.array([0, 0, (seed + 0.5) * slices.thickness])
    density = np.where(columns.counts >= _RIVAL_DENSITY * columns.counts.max(), columns.counts, 0)
    for _ in range(_MOST_STEMS):
        if not density.any():
            return
        bark = places[density.argmax()]
        track = _track_from(slices, seed, bark)
        centre, radius = (bark, 0.0) if track is None else (track.centres[seed], track.radii[seed])
        density[np.linalg.norm(places - centre, axis=1) < 1.2 * radius + slices.thickness / 2] = 0
        if track is not None:
            yield track


def _track_from(slices: Slices, seed: int, bark: np.ndarray) -> Track | None:
    section, noise = _first_section(slices, seed, bark)
    if section is None:
        return None
    slices = slices._replace(noise=max(slices.noise, noise))
    section = _section_at(slices, seed, bark) or section

    count = len(slices.first) - 1
    track = Track(np.zeros((count, 3)), np.zeros(count), slices.noise)
    track.centres[seed] = bark + np.array([section.x, section.y, 0.0])
    track.radii[seed] = section.radius
    slope = np.array([section.tilt_x, section.tilt_y, 1.0])
    for step in (1, -1):
        follow(slices, track, seed, step, slope)
    return track


def _first_section(slices: Slices, seed: int, bark: np.ndarray) -> tuple[Section | None, float]:
    """The section near `bark`, and the noise around it."""
    noisy = slices._replace(noise=_NOISIEST * slices.noise)
    section = _section_at(noisy, seed, bark) or _section_at(slices, seed, bark)
    noise = noisy.noise if section is None else _noise_around(section, noisy, seed, bark)
    if noise > noisy.noise / 2:
        fluted = slices._replace(noise=_FLUTED * slices.noise)
        whole = _section_at(fluted, seed, bark, _ALL_ROUND)
        if whole and (section is None or whole.radius > _RIDGES * section.radius):
            return whole, _noise_around(whole, fluted, seed, bark)
    return section, noise


def _noise_around(section: Section, slices: Slices, seed: int, bark: np.ndarray) -> float:
    """The noise that the points around a section show, up to that of `slices`."""
    reach = np.hypot(section.x, section.y) + 2 * section.radius
    x, y, z = points_near(slices, seed, seed, bark, np.eye(3), reach)
    distances = np.hypot(x - section.x - section.tilt_x * z, y - section.y - section.tilt_y * z)
    needed = _MEDIANS * np.median(np.abs(distances - section.radius))
    return float(min(needed - tolerance_at(section.radius, 0.0), slices.noise))


def _section_at(
    slices: Slices, seed: int, bark: np.ndarray, least_arc: float = 0.0
) -> Section | None:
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
        reaches_bark = np.hypot(section.x, section.y) < section.radius + slices.thickness / 2
        if is_wood(support) and reaches_bark and support.arc >= least_arc and merit > most:
            best, most = section, merit
    return best
