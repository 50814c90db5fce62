"""Refuse a cloud whose tree does not stand with z up, rather than model it as a bush."""

import numpy as np

from die1va_dask.clouds.reconstruction.seeding import Sighting, is_clear, sight_stem, wood_in
from die1va_dask.clouds.reconstruction.tracking import Track
from die1va_dask.errors import InputError

_OTHER_WAYS_UP = (("y", 1), ("x", 1), ("z", -1), ("y", -1), ("x", -1))
_FOOT = 0.15  # A stem shows within this share of the tree's length from its end.
_INVERTED_TAPER = 1.5  # Radius near the upper end over that near the lower
_UNBROKEN = 0.9  # Another way up must show a section in this share of its lower slices,
_BETTER = 4.0  # and this many times the wood.


def check_stands_up(cloud: np.ndarray, upright: Sighting) -> None:
    """`upright` is what was found with z up. Other ways are tried only if that is no stem."""
    if upright.track is not None and _is_a_stem(upright.track):
        return
    for name, sign in _OTHER_WAYS_UP:
        turned = sight_stem(np.roll(cloud, 2 - "xyz".index(name), axis=1) * (1, 1, sign))
        if turned.track is None or not (_is_a_stem(turned.track) and _is_unbroken(turned.track)):
            continue
        if name == "z":  # The same stem shows either way, so its volume tells nothing.
            raise InputError("the tree is upside down; turn it so that z is up")
        if _volume(turned) > _BETTER * _volume(upright):
            towards = "-" * (sign < 0) + name
            raise InputError(
                f"the tree lies on its side: it grows along {towards}; turn it so that z is up"
            )


def _is_a_stem(track: Track) -> bool:
    """Whether it is long, starts near the bottom, and does not thicken upwards."""
    found = np.flatnonzero(track.radii)
    lower, _, upper = map(np.median, np.array_split(track.radii[found], 3))
    starts_low = found[0] <= _FOOT * len(track.radii)
    return bool(is_clear(track) and starts_low and upper < _INVERTED_TAPER * lower)


def _is_unbroken(track: Track) -> bool:
    found = np.flatnonzero(track.radii)
    lower = found[: len(found) // 2]
    return bool(len(lower) >= _UNBROKEN * (np.ptp(lower) + 1))


def _volume(sighting: Sighting) -> float:
    return 0.0 if sighting.track is None else sighting.scale.step * wood_in(sighting.track)
