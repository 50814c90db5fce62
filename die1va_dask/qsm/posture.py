"""Refuse models that do not stand with z up."""

from collections.abc import Sequence

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.model import QSM

# Degrees from the vertical. Of the real trees tried, the tall ones lean up to 33, and with another
# axis up they would lean 60 or more. Real saplings lean up to 73.
MAX_LEAN = 57
MAX_SAPLING_LEAN = 76
SAPLING_SPAN = 2.5  # Metres


def _growth_direction(qsms: Sequence[QSM]) -> np.ndarray:
    """The way that most of the wood points, as a unit vector; zero if there is no wood."""
    total = np.sum([(qsm.radius**2 * qsm.length) @ qsm.axis for qsm in qsms], axis=0)
    return total / (np.linalg.norm(total) or 1)


def check_upright(*qsms: QSM) -> None:
    """Refuse a tree, or the trees of one file together, for lying down or hanging."""
    direction = _growth_direction(qsms)
    lean = np.degrees(np.arccos(np.clip(direction[2], -1, 1)))
    if lean <= MAX_LEAN or not direction.any():
        return
    span = max(max(np.ptp(qsm.start, axis=0).max(), qsm.length.max()) for qsm in qsms)
    if span < SAPLING_SPAN and lean <= MAX_SAPLING_LEAN:
        return
    axis = int(np.abs(direction).argmax())
    posture = "is upside down" if axis == 2 else "lies on its side"
    towards = "-" * int(direction[axis] < 0) + "xyz"[axis]
    raise InputError(f"the model {posture}: it grows along {towards}; turn it so that z is up")
