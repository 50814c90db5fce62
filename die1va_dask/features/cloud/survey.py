"""What the shape families share of one cloud: its axis, its stem and its crown."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.clouds.axis import Axis, find_axis
from die1va_dask.clouds.local_shape import crowding, lump
from die1va_dask.clouds.sighting import Sighting
from die1va_dask.clouds.trunk import trunk_of

# Voxel sizes, in metres
FINEST = 1 / 32
_FOR_AXIS = 1 / 8
_FOR_CROWDING = 1 / 2
_FOR_OUTLINE = 1 / 8

_GROUND = 0.04  # The share of the height in which all is taken for roots, ground or undergrowth
_HIDDEN_RADIUS = 1 / 150  # A usual radius at the foot, as a share of the height
_BARK_MARGIN, _BARK_SHARE = 0.05, 0.25  # The crown starts so many metres and radii from the bark.
# A crown point weighs its crowding to this power. At 0, the parts next to the scanner would decide
# all. At -1, a lone point would count as a whole clump, and a sparser scan has more lone points.
_EVENING = -0.75


class Placed(NamedTuple):
    """Weighted points, and where they lie from the axis."""

    points: np.ndarray
    masses: np.ndarray
    offsets: np.ndarray
    distances: np.ndarray

    @property
    def heights(self) -> np.ndarray:
        return self.points[:, 2]


class Survey:
    def __init__(self, sighting: Sighting) -> None:
        self._fine = sighting.fine
        self.points = sighting.points
        self.height = float(self.points[:, 2].max())
        # None if the stem is hidden, as from the air, or too thin or sparse to measure
        self.trunk = trunk_of(sighting)

    @cached_property
    def _voxels(self) -> tuple[np.ndarray, np.ndarray]:
        """Their centroids and counts. Whatever is made of these cannot see the points' order."""
        lumps = lump(self._fine.centroids, self._fine.counts.astype(np.float64), FINEST)
        return lumps.centres, lumps.masses

    @cached_property
    def axis(self) -> Axis:
        """Through the trunk's centres as far as they go, and on through the crown."""
        lumps = lump(*self._voxels, _FOR_AXIS)
        seen = None if self.trunk is None else self.trunk.axis
        return find_axis(lumps.centres, lumps.masses, self.height, seen)

    def stem_radii(self, heights: np.ndarray) -> np.ndarray:
        """Where it was not seen, the stem is taken for a cone."""
        if self.trunk is None:
            return _HIDDEN_RADIUS * (self.height - heights)
        levels = np.append(self.trunk.axis.heights, self.height)
        return np.interp(heights, levels, np.append(self.trunk.radii, 0.0))

    def place(self, points: np.ndarray, masses: np.ndarray) -> Placed:
        offsets = self.axis.offsets(points)
        return Placed(points, masses, offsets, np.sqrt(offsets[:, 0] ** 2 + offsets[:, 1] ** 2))

    @cached_property
    def whole(self) -> Placed:
        """The finest voxels, each with the number of its points as its mass."""
        return self.place(*self._voxels)

    @cached_property
    def crown(self) -> Placed:
        """All that stands clear of the stem, dead branches too. It may be empty."""
        whole = self.whole
        clear = whole.distances > _BARK_MARGIN + (1 + _BARK_SHARE) * self.stem_radii(whole.heights)
        rows = np.flatnonzero(clear & (whole.heights >= _GROUND * self.height))
        crown = Placed(*(each.take(rows, axis=0) for each in whole))
        lumps = lump(crown.points, crown.masses, _FOR_CROWDING)
        return crown._replace(masses=crown.masses * (crowding(lumps) ** _EVENING)[lumps.owners])

    @cached_property
    def coarse_crown(self) -> Placed:
        lumps = lump(self.crown.points, self.crown.masses, _FOR_OUTLINE)
        return self.place(lumps.centres, lumps.masses)


def quantiles(values: np.ndarray, masses: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """The values below which these shares of the mass lie. NaN if there are none."""
    shares = np.asarray(shares, dtype=np.float64)
    if not len(values):
        return np.full(shares.shape, np.nan)
    order = np.argsort(values)
    reached = np.cumsum(masses[order])
    return np.interp(shares * reached[-1], reached - masses[order] / 2, values[order])
