"""Refuse a cloud whose tree does not stand with z up, rather than model it as a bush."""

import numpy as np

from die1va_dask.clouds.pose import posed
from die1va_dask.clouds.reconstruction.scale import scale_for
from die1va_dask.clouds.reconstruction.seeding import is_clear, track_stem
from die1va_dask.clouds.reconstruction.tracking import Track
from die1va_dask.clouds.thinning import thin
from die1va_dask.errors import InputError

_OTHER_WAYS_UP = (("y", 1), ("x", 1), ("z", -1), ("y", -1), ("x", -1))
_FOOT = 0.1  # A stem shows within this share of the tree's length from its end.
_BETTER = 4.0  # Another way up must show this many times the wood,
_UNBROKEN = 0.9  # and a section in this share of the slices of its lower half.
_INVERTED_TAPER = 1.5  # Radius near the upper end over that near the lower


def check_stands_up(points: np.ndarray, track: Track | None, step: float) -> None:
    """`points` are in the cloud's own axes, and `track` is what was found of a stem along z."""
    if _is_a_stem(track):
        return
    for name, sign in _OTHER_WAYS_UP:
        up = "xyz".index(name)
        turned = posed(np.roll(points, 2 - up, axis=1) * (1, 1, sign))[0]
        scale = scale_for(turned[:, 2].max())
        other = track_stem(thin(turned, scale.fine).centroids, scale)
        if other is None or not _is_a_stem(other) or not _starts_unbroken(other):
            continue
        if name == "z" or _wood(other, scale.step) > _BETTER * _wood(track, step):
            posture = "is upside down" if name == "z" else "lies on its side"
            towards = "-" * (sign < 0) + name
            raise InputError(
                f"the tree {posture}: it grows along {towards}; turn it so that z is up"
            )


def _is_a_stem(track: Track | None) -> bool:
    """Whether it is long, starts near the bottom, and does not thicken upwards."""
    if track is None or not is_clear(track):
        return False
    found = np.flatnonzero(track.radii)
    lower, _, upper = map(np.median, np.array_split(track.radii[found], 3))
    return bool(found[0] <= _FOOT * len(track.radii) + 2 and upper < _INVERTED_TAPER * lower)


def _starts_unbroken(track: Track) -> bool:
    found = np.flatnonzero(track.radii)
    lowest = found[: len(found) // 2]
    return len(lowest) >= _UNBROKEN * (np.ptp(lowest) + 1)


def _wood(track: Track | None, step: float) -> float:
    return 0.0 if track is None else float(step * np.sum(track.radii**2))
