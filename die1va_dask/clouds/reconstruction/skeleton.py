"""From the stem and the voxels around it to a tree of nodes, about a slice's thickness apart.

The way from the stem is cut into levels of equal length, and each connected piece of a level
becomes a node.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.paths import Paths, find_paths, link_cost
from die1va_dask.clouds.reconstruction.stem import Stem
from die1va_dask.compiled import inlined, kernel

_BARK = 1.15  # Voxels within this many radii of the axis, and one voxel more, are the stem's.
_SEEN_STEM_COST = 0.5  # For each metre. Below 1, so that no path climbs beside the stem.
_GUESSED_STEM_COST = 3.0  # Dearer than wood that shows, and cheaper than leaping wide gaps
_TOUCHING = 2.0  # Neighbours touch within this many times the spacing of either's voxels.


class Skeleton(NamedTuple):
    """Nodes, each after its parent. The stem's levels come first."""

    positions: np.ndarray
    parent: np.ndarray
    tips: np.ndarray
    """Each node's voxel that is farthest along the way."""
    sizes: np.ndarray
    """How many voxels it has."""
    owners: np.ndarray
    """The node of each voxel, or -1 for those of the stem."""


def build_skeleton(centroids: np.ndarray, stem: Stem, voxel: float, step: float) -> Skeleton:
    entries, gaps = _nearest_levels(centroids, stem, step)
    on_stem = (stem.radii[entries] > 0) & (gaps < (_BARK - 1) * stem.radii[entries] + voxel)
    free = np.flatnonzero(~on_stem)
    entries, gaps, centroids = entries[free], gaps[free], centroids[free]

    heights = stem.centres[:, 2]
    guessed = np.maximum(heights - heights[stem.seen - 1], 0)
    climbs = _SEEN_STEM_COST * (heights - guessed) + _GUESSED_STEM_COST * guessed
    paths = find_paths(centroids, climbs[entries] + link_cost(gaps, voxel), voxel)

    lengths = _path_lengths(centroids, paths, gaps)
    pieces = _connected_pieces((lengths / step).astype(np.int64), paths)
    nodes = _gather_nodes(centroids, paths, pieces, lengths, entries, stem.centres)
    owners = np.full(len(on_stem), -1)
    owners[free] = nodes.owners
    return nodes._replace(owners=owners)


@kernel
def _nearest_levels(
    centroids: np.ndarray, stem: Stem, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The stem's level at each voxel's height, and the distance from the stem's surface there."""
    levels, gaps = np.empty(len(centroids), np.int64), np.empty(len(centroids))
    centres = stem.centres
    for row in range(len(centroids)):
        height = centroids[row, 2] / step
        below = min(int(height), len(centres) - 2)
        share = height - below
        run_x = centres[below + 1, 0] - centres[below, 0]
        run_y = centres[below + 1, 1] - centres[below, 1]
        x = centroids[row, 0] - centres[below, 0] - share * run_x
        y = centroids[row, 1] - centres[below, 1] - share * run_y
        lengthwise = (x * run_x + y * run_y) ** 2 / (run_x**2 + run_y**2 + step**2)
        levels[row] = below
        gaps[row] = max(np.sqrt(max(x * x + y * y - lengthwise, 0.0)) - stem.radii[below], 0.0)
    return levels, gaps


@kernel
def _path_lengths(centroids: np.ndarray, paths: Paths, gaps: np.ndarray) -> np.ndarray:
    lengths = gaps.copy()
    for row in paths.order:
        before = paths.previous[row]
        if before >= 0:
            square = 0.0
            for axis in range(3):
                square += (centroids[row, axis] - centroids[before, axis]) ** 2
            lengths[row] = lengths[before] + np.sqrt(square)
    return lengths


@kernel
def _connected_pieces(levels: np.ndarray, paths: Paths) -> np.ndarray:
    """For each voxel, one voxel of its piece, the same for all."""
    leaders = np.arange(len(levels))
    rows, distances = paths.neighbours
    second = min(1, rows.shape[1] - 1)
    for row in range(len(levels)):
        before = paths.previous[row]
        if before >= 0 and levels[before] == levels[row]:
            _unite(leaders, row, before)
        for rank in range(rows.shape[1]):
            other = np.int64(rows[row, rank])
            spacing = min(distances[row, second], distances[other, second])
            if levels[other] == levels[row] and distances[row, rank] <= _TOUCHING * spacing:
                _unite(leaders, row, other)
    for row in range(len(levels)):
        leaders[row] = _leader(leaders, row)
    return leaders


@inlined
def _leader(leaders: np.ndarray, row: int) -> int:
    while leaders[row] != row:
        leaders[row] = leaders[leaders[row]]
        row = leaders[row]
    return row


@kernel
def _unite(leaders: np.ndarray, one: int, other: int) -> None:
    one, other = _leader(leaders, one), _leader(leaders, other)
    leaders[max(one, other)] = min(one, other)


@kernel
def _gather_nodes(
    centroids: np.ndarray,
    paths: Paths,
    pieces: np.ndarray,
    lengths: np.ndarray,
    entries: np.ndarray,
    stem_centres: np.ndarray,
) -> Skeleton:
    """A piece's parent is where the cheapest way into it came from."""
    count = len(stem_centres)
    most = count + len(centroids)
    positions, tips = np.zeros((most, 3)), np.zeros((most, 3))
    parent, sizes, farthest = np.arange(most) - 1, np.zeros(most, np.int64), np.zeros(most)
    owners = np.empty(len(centroids), np.int64)
    node_of_piece = np.full(len(centroids), -1)
    for row in paths.order:
        if node_of_piece[pieces[row]] < 0:
            node_of_piece[pieces[row]] = count
            before = paths.previous[row]
            parent[count] = entries[row] if before < 0 else owners[before]
            count += 1
        node = owners[row] = node_of_piece[pieces[row]]
        sizes[node] += 1
        farthest[node] = max(farthest[node], lengths[row])
        for axis in range(3):
            positions[node, axis] += centroids[row, axis]
            if lengths[row] == farthest[node]:
                tips[node, axis] = centroids[row, axis]
    for node in range(count):
        for axis in range(3):
            if node < len(stem_centres):
                positions[node, axis] = tips[node, axis] = stem_centres[node, axis]
            else:
                positions[node, axis] /= sizes[node]
    return Skeleton(positions[:count], parent[:count], tips[:count], sizes[:count], owners)
