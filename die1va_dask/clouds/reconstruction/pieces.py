"""Part the voxels around the stem into pieces, each a short length of one branch.

The way from the foot is cut into levels of equal length, and a piece is a connected part of one.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.neighbours import Neighbours, nearest_neighbours
from die1va_dask.clouds.reconstruction.paths import NEIGHBOURS, Paths, find_paths, link_costs
from die1va_dask.clouds.reconstruction.stem import Stem
from die1va_dask.clouds.sighting.scale import Scale
from die1va_dask.compiled import inlined, kernel

_BARK = 0.15  # Voxels within this share of the radius from the stem, and one voxel, are its own.
# What a metre up the stem costs, against 1 along unbroken wood
_SEEN_STEM_COST = 0.5  # Less, so that no way climbs beside the stem
_HIDDEN_LEADER_COST = 2.5  # More than wood as sparse as this crown's, and less than leaping gaps
_TOUCHING = 2.0  # Neighbours touch within this many times the spacing of the voxels there.


class Crown(NamedTuple):
    """The voxels that are not the stem's."""

    rows: np.ndarray
    """Among all voxels."""
    centroids: np.ndarray
    entries: np.ndarray
    """The level of the stem beside each."""
    paths: Paths
    lengths: np.ndarray
    """Of the way from the foot."""
    pieces: np.ndarray
    """A number that the voxels of one piece share, below the number of voxels."""


def trace_crown(centroids: np.ndarray, stem: Stem, scale: Scale) -> Crown:
    entries, gaps = _nearest_levels(centroids, stem, scale.step)
    is_bark = (entries < stem.seen - 1) & (gaps <= _BARK * stem.radii[entries] + scale.voxel)
    rows = np.flatnonzero(~is_bark)
    entries, gaps, centroids = entries[rows], gaps[rows], centroids[rows]

    neighbours = nearest_neighbours(centroids, NEIGHBOURS)
    spacings = neighbours.distances[:, :2].max(axis=1, initial=scale.voxel)
    climbs = _climbing_costs(stem, spacings / scale.voxel)
    entry_costs = climbs[entries] + link_costs(gaps, scale.voxel)
    paths = find_paths(centroids, neighbours, entry_costs, scale.voxel)

    touching = _touching(neighbours, spacings)
    lengths = _way_lengths(centroids, paths, touching, stem.centres[entries, 2] + gaps)
    pieces = _connected_parts((lengths / scale.step).astype(np.int64), paths, touching)
    return Crown(rows, centroids, entries, paths, lengths, pieces)


@inlined
def distance(one: np.ndarray, other: np.ndarray) -> float:
    return np.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2)


def _climbing_costs(stem: Stem, sparseness: np.ndarray) -> np.ndarray:
    """From the foot to each level. `sparseness` is each voxel's spacing, in voxels."""
    heights = stem.centres[:, 2]
    hidden = np.maximum(heights - heights[stem.seen - 1], 0)
    leader_cost = _HIDDEN_LEADER_COST
    if stem.measured.any() and len(sparseness):
        leader_cost *= float(sparseness.mean())
    return _SEEN_STEM_COST * (heights - hidden) + leader_cost * hidden


@kernel
def _nearest_levels(
    centroids: np.ndarray, stem: Stem, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The stem's level at each voxel's height, and the distance from the stem's surface there."""
    levels, gaps = np.empty(len(centroids), np.int64), np.empty(len(centroids))
    centres, last = stem.centres, len(stem.centres) - 1
    for row in range(len(centroids)):
        level = levels[row] = min(int(centroids[row, 2] / step), last)
        square = distance(centroids[row], centres[level]) ** 2
        if level < last:  # Measure from the axis, which may lean.
            lengthwise = 0.0
            for axis in range(3):
                course = centres[level + 1, axis] - centres[level, axis]
                lengthwise += course * (centroids[row, axis] - centres[level, axis])
            square -= (lengthwise / distance(centres[level + 1], centres[level])) ** 2
        gaps[row] = max(np.sqrt(max(square, 0.0)) - stem.radii[level], 0.0)
    return levels, gaps


def _touching(neighbours: Neighbours, spacings: np.ndarray) -> np.ndarray:
    """The neighbours' rows, with -1 for those across a gap."""
    reach = _TOUCHING * np.minimum(spacings[:, None], spacings[neighbours.rows])
    return np.where(neighbours.distances <= reach, neighbours.rows, -1).astype(np.int64)


@kernel
def _way_lengths(
    centroids: np.ndarray, paths: Paths, touching: np.ndarray, entry_lengths: np.ndarray
) -> np.ndarray:
    """Touching voxels offer short cuts, which keeps the ways on all sides of a limb in step."""
    lengths = np.full(len(centroids), np.inf)
    for row in paths.order:
        before = paths.previous[row]
        if before < 0:
            length = entry_lengths[row]
        else:
            length = lengths[before] + distance(centroids[row], centroids[before])
        for other in touching[row]:
            if other >= 0:
                length = min(length, lengths[other] + distance(centroids[row], centroids[other]))
        lengths[row] = length
    return lengths


@kernel
def _connected_parts(levels: np.ndarray, paths: Paths, touching: np.ndarray) -> np.ndarray:
    """For each voxel, the first of those that it is connected with in its level."""
    leaders = np.arange(len(levels))
    for row in range(len(levels)):
        for rank in range(-1, touching.shape[1]):
            other = paths.previous[row] if rank < 0 else touching[row, rank]
            if other >= 0 and levels[other] == levels[row]:
                one, another = _leader(leaders, row), _leader(leaders, other)
                leaders[max(one, another)] = min(one, another)
    for row in range(len(levels)):
        leaders[row] = leaders[leaders[row]]
    return leaders


@inlined
def _leader(leaders: np.ndarray, row: int) -> int:
    while leaders[row] != row:
        leaders[row] = leaders[leaders[row]]
        row = leaders[row]
    return row
