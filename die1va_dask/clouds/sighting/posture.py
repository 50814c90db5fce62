"""Refuse a cloud whose tree does not stand with z up, rather than model it as a bush."""

import numpy as np

from die1va_dask.clouds.pose import posed
from die1va_dask.clouds.sighting.choosing import is_clear
from die1va_dask.clouds.sighting.seeding import Sighting, sight_stem
from die1va_dask.clouds.sighting.tracking import Track
from die1va_dask.errors import InputError

_OTHER_WAYS_UP = (("y", 1), ("x", 1), ("z", -1), ("y", -1), ("x", -1))
_FOOT = 0.15  # A stem shows within this share of the tree's length from its end,
_UNBROKEN = 0.8  # and then in this share of its lower slices.
_TAPER = 0.9  # Where it plainly narrows, its upper radius is less than this share of its lower.
_TIP = 0.4  # Less than this share, and the thin end can only be the top.
_LONGER = 3.0  # A lying tree shows this many times as much stem along the ground as upwards.


def check_stands_up(cloud: np.ndarray, upright: Sighting) -> None:
    """`upright` is what was found with z up. Other ways are tried only if that leaves a doubt."""
    if upright.track is not None and _is_a_stem(upright.track) and _taper(upright.track) < _TAPER:
        return
    for name, sign in _OTHER_WAYS_UP:
        turned = sight_stem(*posed(np.roll(cloud, 2 - "xyz".index(name), axis=1) * (1, 1, sign)))
        if turned.track is None or not _is_a_stem(turned.track):
            continue
        if name == "z":
            if _is_the_right_way_up(turned.track, upright.track):
                raise InputError("the tree is upside down; turn it so that z is up")
        elif _taper(turned.track) < 1 / _TAPER and _length(turned) > _LONGER * _length(upright):
            towards = "-" * (sign < 0) + name
            raise InputError(
                f"the tree lies on its side: it grows along {towards}; turn it so that z is up"
            )


def _is_a_stem(track: Track) -> bool:
    """Whether it is long, starts near the bottom, and goes up from there with few gaps."""
    found = track.found
    lower = found[: len(found) // 2]
    starts_low = found[0] <= _FOOT * len(track.radii)
    return bool(is_clear(track) and starts_low and len(lower) >= _UNBROKEN * (np.ptp(lower) + 1))


def _taper(track: Track) -> float:
    """The radius of its highest third over that of its lowest."""
    lower, _, upper = map(np.median, np.array_split(track.radii[track.found], 3))
    return float(upper / lower)


def _is_the_right_way_up(turned: Track, upright: Track | None) -> bool:
    """Taper alone cannot tell, since a pollard thickens upwards. But it stands on its stem."""
    if _taper(turned) >= _TAPER:
        return False
    return upright is None or turned.found[0] < upright.found[0] or _taper(turned) < _TIP


def _length(sighting: Sighting) -> float:
    """Of the stem, as far as it was seen."""
    return 0.0 if sighting.track is None else sighting.scale.step * len(sighting.track.found)
