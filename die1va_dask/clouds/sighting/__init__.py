"""A first look at a tree's points, from which both its model and its shape features start.

The cloud is posed and thinned. Stems are found (`seeding`) and followed (`tracking`) by fitting
`sections`, and one is the tree's (`choosing`). It tells the `posture`, and where the `ground` is.
"""

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.clouds.faults import why_fragment
from die1va_dask.clouds.pose import posed
from die1va_dask.clouds.sighting.ground import find_ground
from die1va_dask.clouds.sighting.posture import check_stands_up
from die1va_dask.clouds.sighting.seeding import Sighting, sight_stem
from die1va_dask.clouds.strays import without_strays
from die1va_dask.compiled import kernel
from die1va_dask.errors import InputError
from die1va_dask.qsm.model import LARGEST_NUMBER

__all__ = ["Sighting", "sight_tree"]

# Metres
_WIDEST = 400  # Twice the widest living crown
_GAP = 2  # Strays are sought only if a slab of this thickness is empty, and parts the cloud.


def sight_tree(points: ArrayLike) -> Sighting:
    """From n × 3 points in metres with z up. Raises InputError if they are no standing tree."""
    cloud = _checked(points)
    in_frame, pose = posed(cloud)
    if _falls_apart(in_frame):
        cloud = without_strays(cloud)
        in_frame, pose = posed(cloud)
    _check_size(in_frame)

    sighting = sight_stem(in_frame, pose)
    check_stands_up(cloud, sighting)
    if (is_ground := find_ground(sighting)) is not None:
        return sight_stem(*posed(cloud[~is_ground]))
    return sighting


def _checked(given: ArrayLike) -> np.ndarray:
    cloud = np.asarray(given, dtype=np.float64)
    if cloud.ndim != 2 or cloud.shape[1] != 3:
        raise InputError(f"a cloud must be rows of x, y and z, not of shape {cloud.shape}")
    if not len(cloud):
        raise InputError("the cloud has no points")
    if not -LARGEST_NUMBER < cloud.min() <= cloud.max() < LARGEST_NUMBER:
        raise InputError("some points of the cloud have a missing or non-finite coordinate")
    return cloud


def _check_size(in_frame: np.ndarray) -> None:
    if cause := why_fragment(in_frame):
        raise InputError(f"the cloud is no tree, since {cause}")
    if (width := max(np.ptp(in_frame[:, 0]), np.ptp(in_frame[:, 1]))) > _WIDEST:
        raise InputError(f"the cloud is no tree, since it is {width:,.0f} m wide")


@kernel
def _falls_apart(in_frame: np.ndarray) -> bool:
    """Whether posed points leave a gap along some axis. Far quicker than a search for strays."""
    slabs = _WIDEST // _GAP
    filled = np.zeros((3, slabs), np.bool_)
    for row in range(len(in_frame)):
        for axis in range(3):
            slab = in_frame[row, axis] / _GAP + slabs // 2
            if not 0 <= slab < slabs:
                return True
            filled[axis, int(slab)] = True
    for axis in range(3):
        runs = int(filled[axis, 0])
        for slab in range(1, slabs):
            runs += filled[axis, slab] and not filled[axis, slab - 1]
        if runs > 1:
            return True
    return False
