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
    """Refuse a tree, or the trees of one file together, for lying down or hanging.

    `extract_features` checks every model so, to catch files with x or y up.

    Parameters
    ----------
    *qsms : QSM
        One or more models, which are judged together.

    Raises
    ------
    InputError
        If their wood, weighted by volume, points more than 57° from z. A sapling under 2.5 m may
        lean 76°.

    Examples
    --------
    >>> from die1va_dask import QSM, InputError
    >>> from die1va_dask.qsm.posture import check_upright
    >>> pole = {"radius": [0.15], "length": [12], "start": [[0, 0, 0]], "parent": [-1]}
    >>> check_upright(QSM(axis=[[0, 0, 1]], **pole))
    >>> try:
    ...     check_upright(QSM(axis=[[0, 1, 0]], **pole))
    ... except InputError as error:
    ...     print(error)
    the model lies on its side: it grows along y; turn it so that z is up
    """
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
