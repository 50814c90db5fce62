"""Terrestrial and airborne scans. A ray has no width, and returns its first hit alone."""

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.clouds.scanning.aiming import Rays, Windows, aim_from_above, aim_from_point
from die1va_dask.clouds.scanning.casting import cast
from die1va_dask.clouds.scanning.scene import Foliage, Solids, build_scene, check_positive
from die1va_dask.errors import InputError
from die1va_dask.qsm.model import LARGEST_NUMBER, QSM

_SCANNERS = 4  # Enough to see every side of the stem twice.
_TRIPOD_HEIGHT = 1.5  # Metres.
_LEAST_DISTANCE = 10.0  # Metres from the foot, as in a plot scanned on a 15 m grid.
_CLEARANCE = 2.0  # Metres outside the crown: rays crowd together straight overhead.
_WIDEST_STEP = 90.0  # Degrees. Beyond it, a fan could have no row at all.
_PASS_TILTS = (-10.0, 10.0)  # Degrees from straight down, as where two flight strips overlap.


def scan_from_ground(
    qsm: QSM,
    positions: ArrayLike | None = None,
    *,
    step: float = 0.1,
    noise: float = 0.003,
    foliage: Foliage | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Simulate the points that terrestrial laser scanners see of a cylinder model.

    Each ray has no width, and returns the first cylinder or leaf that it meets. There is no ground,
    wind or neighbouring tree.

    Parameters
    ----------
    qsm : QSM
        The tree.
    positions : array-like of shape (n_scanners, 3), default=None
        The scanners' x, y and z, in the model's coordinates. By default four stand around the tree,
        1.5 m above its foot, at least 10 m from it and 2 m outside the crown.
    step : float, default=0.1
        The angle between rays, in degrees. Half the step gives about four times the points.
    noise : float, default=0.003
        The standard deviation of a range, in metres.
    foliage : Foliage or None, default=None
        The leaves. With None, the tree is bare.
    seed : int, default=0
        One seed gives one scan.

    Returns
    -------
    ndarray of shape (n_points, 3)
        In the model's coordinates, scanner by scanner.

    Raises
    ------
    InputError
        If a scanner is inside the tree, or a number is out of range.

    Examples
    --------
    >>> from die1va_dask.clouds.scanning import scan_from_ground
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> qsm = grow_tree(Architecture(), height=20)
    >>> all_around = scan_from_ground(qsm)
    >>> all_around.shape[1], round(float(all_around[:, 2].max()))
    (3, 20)
    >>> one_side = scan_from_ground(qsm, positions=[[10, 0, 1.5]])
    >>> round(len(all_around) / len(one_side))
    4
    """
    if not 0 < step <= _WIDEST_STEP:
        raise InputError(f"step must be above 0 and at most {_WIDEST_STEP:g} degrees, not {step}")
    leaf_rng, scan_rng = np.random.default_rng(seed).spawn(2)
    solids = build_scene(qsm, foliage, leaf_rng)
    scanners = _ring_around(qsm) if positions is None else _from_foot(positions, qsm)
    scans = []
    for number, (scanner, rng) in enumerate(
        zip(scanners, scan_rng.spawn(len(scanners)), strict=True), start=1
    ):
        if solids.contain(scanner):
            raise InputError(f"scanner {number} is inside the tree; give it another position")
        rays, windows = aim_from_point(solids, scanner, np.radians(step), rng)
        scans.append(_returns(solids, rays, windows, noise, rng))
    return np.concatenate(scans) + qsm.position


def scan_from_air(
    qsm: QSM,
    *,
    density: float = 100,
    noise: float = 0.02,
    foliage: Foliage | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Simulate the points that an aircraft's laser sees of a cylinder model.

    It makes two passes, which look 10° from straight down, from either side. Each ray returns the
    first cylinder or leaf that it meets, and there is no ground.

    Parameters
    ----------
    qsm : QSM
        The tree.
    density : float, default=100
        The pulses of both passes on a square metre of ground.
    noise : float, default=0.02
        The standard deviation of a range, in metres.
    foliage : Foliage or None, default=None
        The leaves. With None, the tree is bare, and most pulses miss it.
    seed : int, default=0
        One seed gives one scan.

    Returns
    -------
    ndarray of shape (n_points, 3)
        In the model's coordinates.

    Raises
    ------
    InputError
        If `density` is not above 0, or `noise` is negative.

    Examples
    --------
    >>> from die1va_dask.clouds.scanning import scan_from_air
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> qsm = grow_tree(Architecture(), height=20)
    >>> sparse, dense = scan_from_air(qsm), scan_from_air(qsm, density=200)
    >>> sparse.shape[1], round(len(dense) / len(sparse))
    (3, 2)
    """
    check_positive("density", density)
    leaf_rng, scan_rng = np.random.default_rng(seed).spawn(2)
    solids = build_scene(qsm, foliage, leaf_rng)
    spacing = np.sqrt(len(_PASS_TILTS) / density)
    scans = []
    for tilt, rng in zip(_PASS_TILTS, scan_rng.spawn(len(_PASS_TILTS)), strict=True):
        rays, windows = aim_from_above(solids, spacing, np.radians(tilt), rng)
        scans.append(_returns(solids, rays, windows, noise, rng))
    return np.concatenate(scans) + qsm.position


def _ring_around(qsm: QSM) -> np.ndarray:
    """Evenly spaced positions outside the crown, measured from the foot."""
    starts = qsm.start - qsm.position
    ends = starts + qsm.length[:, None] * qsm.axis
    reach = (np.linalg.norm([starts[:, :2], ends[:, :2]], axis=2) + qsm.radius).max()
    distance = max(_LEAST_DISTANCE, reach + _CLEARANCE)
    angles = np.linspace(0, 2 * np.pi, _SCANNERS, endpoint=False)
    return np.column_stack(
        [distance * np.cos(angles), distance * np.sin(angles), np.full(_SCANNERS, _TRIPOD_HEIGHT)]
    )


def _from_foot(positions: ArrayLike, qsm: QSM) -> np.ndarray:
    rows = np.atleast_2d(np.asarray(positions, dtype=np.float64))
    if rows.shape[1:] != (3,) or not len(rows) or not (np.abs(rows) < LARGEST_NUMBER).all():
        raise InputError("positions must be one or more rows of finite x, y and z")
    return rows - qsm.position


def _returns(
    solids: Solids, rays: Rays, windows: Windows, noise: float, rng: np.random.Generator
) -> np.ndarray:
    if not 0 <= noise < np.inf:
        raise InputError(f"noise must be a number from 0 up, not {noise}")
    ranges = cast(solids, rays, windows)
    rows, columns = np.nonzero(ranges < np.inf)
    measured = rng.normal(ranges[rows, columns], noise)
    return rays.origin[rows, columns] + measured[:, None] * rays.directions(rows, columns)
