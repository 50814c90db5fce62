"""What a simulated scanner looks at: wood and leaves, all as solid cylinders."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.topology import sum_over_subtree

_TWIG_RADIUS = 0.02  # Metres. Models of real trees swell many twigs to about this.
_WOOD_BEYOND_TWIG = 1.0  # Metres: the last few years' shoots.
_LEAF_REACH = 0.15  # Metres from the twig's axis: a stalk and a short shoot.
_LEAF_THICKNESS = 0.0002  # Metres, as in a broadleaf.


class Solids(NamedTuple):
    """Cylinders with flat ends, in metres from the foot of the tree."""

    start: np.ndarray
    axis: np.ndarray
    length: np.ndarray
    radius: np.ndarray

    def along(self, rows: np.ndarray, share: np.ndarray | float) -> np.ndarray:
        """The points on these rows' axes at a share of their length."""
        return self.start[rows] + (share * self.length[rows])[:, None] * self.axis[rows]

    def contain(self, point: np.ndarray) -> bool:
        offset = point - self.start
        along = np.vecdot(offset, self.axis)
        across = np.linalg.norm(np.cross(offset, self.axis), axis=1)
        return bool(((along >= 0) & (along <= self.length) & (across < self.radius)).any())


@dataclass(frozen=True)
class Foliage:
    """Leaves for a simulated scan.

    They are round and flat, face any way, and are scattered about the thin outer twigs.

    Parameters
    ----------
    leaves_per_metre : float, default=60
        The mean number of leaves on a metre of twig.
    leaf_radius : float, default=0.035
        In metres.

    Raises
    ------
    InputError
        If either is not above 0.

    Examples
    --------
    Leaves catch pulses that would miss the bare wood.

    >>> from die1va_dask.clouds.scanning import Foliage, scan_from_air
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> qsm = grow_tree(Architecture(), height=20)
    >>> len(scan_from_air(qsm, foliage=Foliage())) > 2 * len(scan_from_air(qsm))
    True
    """

    leaves_per_metre: float = 60
    leaf_radius: float = 0.035

    def __post_init__(self) -> None:
        check_positive("leaves_per_metre", self.leaves_per_metre)
        check_positive("leaf_radius", self.leaf_radius)


def check_positive(name: str, value: float) -> None:
    if not 0 < value < np.inf:
        raise InputError(f"{name} must be a number above 0, not {value}")


def build_scene(qsm: QSM, foliage: Foliage | None, rng: np.random.Generator) -> Solids:
    """The wood, then any leaves. Measuring from the foot keeps map coordinates out of the sums."""
    wood = Solids(qsm.start - qsm.position, qsm.axis, qsm.length, qsm.radius)
    if foliage is None:
        return wood
    leaves = _grow_leaves(wood, _twigs(qsm), foliage, rng)
    return Solids(*map(np.concatenate, zip(wood, leaves, strict=True)))


def _twigs(qsm: QSM) -> np.ndarray:
    """The thin outer rows. In a model too coarse to have any, the thinner half of the outer."""
    outer = sum_over_subtree(qsm.parent, qsm.length) - qsm.length <= _WOOD_BEYOND_TWIG
    thin = qsm.radius <= max(_TWIG_RADIUS, np.median(qsm.radius[outer]))
    return np.flatnonzero(outer & thin)


def _grow_leaves(
    wood: Solids, twigs: np.ndarray, foliage: Foliage, rng: np.random.Generator
) -> Solids:
    bearers = np.repeat(twigs, rng.poisson(foliage.leaves_per_metre * wood.length[twigs]))
    count = len(bearers)
    stalks = rng.uniform(0, _LEAF_REACH, (count, 1)) * _random_directions(count, rng)
    return Solids(
        start=wood.along(bearers, rng.random(count)) + stalks,
        axis=_random_directions(count, rng),
        length=np.full(count, _LEAF_THICKNESS),
        radius=np.full(count, foliage.leaf_radius),
    )


def _random_directions(count: int, rng: np.random.Generator) -> np.ndarray:
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
