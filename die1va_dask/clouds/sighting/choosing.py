"""Which tracks are of wood rather than of foliage, and which of those is the tree's own stem."""

import numpy as np

from die1va_dask.clouds.sighting.tracking import Slices, Track, points_near

_CLEAR = 0.2  # A track with a section in this share of all slices is a stem beyond doubt.
# A shorter one needs this many sections, in this share of its slices. Foliage mimics a few.
_LEAST_SECTIONS, _LEAST_COVER = 6, 0.6
_JITTER = 0.03  # Rings drawn through a crown differ by more than this share from one to the next.
# Their track is also shorter than this many radii. So is a stump's, but that starts by this slice.
_SQUATTEST, _ON_THE_GROUND = 5, 1
_HIGH_UP, _THICK = 0.6, 1 / 50  # Shares of the height: a level, and a radius above it
_POINTED = 0.5  # The last radius over the median. A snag or a stump ends blunt.
_BARE = 0.2  # The share of the points there that lie outside the sections
# A stem that forks or goes into foliage has this many points in these slices above its end.
_LEAST_ABOVE, _ABOVE_THE_END = 20, (2, 5)


def is_credible(track: Track, slices: Slices) -> bool:
    found = track.found
    is_unbroken = len(found) >= _LEAST_COVER * (np.ptp(found) + 1)
    if len(found) < _LEAST_SECTIONS or not (is_unbroken or is_clear(track)):
        return False
    radius, changes = np.median(track.radii[found]), np.abs(np.diff(track.radii[found]))
    if found[0] > _ON_THE_GROUND and len(found) * slices.thickness < _SQUATTEST * radius:
        return False
    is_even = np.median(changes) < _JITTER * radius + track.noise / 2
    return bool(is_even) and not _is_a_crown(track, slices)


def _is_a_crown(track: Track, slices: Slices) -> bool:
    """A dense crown is as round as a stem. High up it is thick, pointed, and bears nothing."""
    count = len(track.radii)
    upper = track.found[track.found >= _HIGH_UP * count]
    is_thick = track.radii[upper].max(initial=0) > _THICK * count * slices.thickness
    radii = track.radii[track.found]
    if not is_thick or radii[-1] > _POINTED * np.median(radii):
        return False
    outside = total = 0
    for each in upper:
        offsets = slices.points[slices.first[each] : slices.first[each + 1]] - track.centres[each]
        reach = track.radii[each] + slices.thickness
        outside += int(np.sum(np.hypot(offsets[:, 0], offsets[:, 1]) > reach))
        total += len(offsets)
    return outside < _BARE * total


def is_clear(track: Track) -> bool:
    return bool(np.mean(track.radii > 0) >= _CLEAR)


def bears_the_tree(track: Track, slices: Slices) -> bool:
    """Whether it is clear, and does not end in the air in the lower half of the cloud."""
    last, count = track.found[-1], len(track.radii)
    if not is_clear(track):
        return False
    if last >= count / 2:
        return True
    low, high = (min(last + each, count - 1) for each in _ABOVE_THE_END)
    reach = track.radii[last] + slices.thickness
    above = points_near(slices, low, high, track.centres[last], np.eye(3), reach)
    return above.shape[1] >= _LEAST_ABOVE


def choose_stem(tracks: list[Track], slices: Slices) -> Track | None:
    """That with the most wood, unless it is a piece of a neighbour's beside the tree's own."""
    best = max(tracks, key=lambda track: (is_clear(track), _wood_in(track)), default=None)
    if best is None or bears_the_tree(best, slices):
        return best
    beside = [each for each in tracks if each.found[0] < np.median(best.found)]
    bearers = [each for each in beside if bears_the_tree(each, slices)]
    return max(bearers, key=_wood_in, default=best)


def _wood_in(track: Track) -> float:
    """The volume of its sections, over π and the slices' thickness."""
    return float(np.sum(track.radii**2))
