"""A node for each level of the stem and each piece of the crown, joined into a tree."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.pieces import Crown
from die1va_dask.compiled import kernel


class Skeleton(NamedTuple):
    """Nodes, each after its parent. The stem's levels come first."""

    positions: np.ndarray
    parent: np.ndarray
    tips: np.ndarray
    """Each node's voxel that is farthest along the way."""
    sizes: np.ndarray
    """How many voxels it has."""
    owners: np.ndarray
    """The node of each voxel of the crown."""


@kernel
def build_skeleton(crown: Crown, stem_centres: np.ndarray) -> Skeleton:
    """A piece's parent is where the cheapest way into it came from."""
    count = len(stem_centres)
    most = count + len(crown.pieces)
    positions, tips = np.zeros((most, 3)), np.zeros((most, 3))
    parent, sizes, farthest = np.empty(most, np.int64), np.zeros(most, np.int64), np.zeros(most)
    owners = np.empty(len(crown.pieces), np.int64)
    node_of_piece = np.full(most, -1)
    for row in crown.paths.order:
        if node_of_piece[crown.pieces[row]] < 0:
            node_of_piece[crown.pieces[row]] = count
            before = crown.paths.previous[row]
            parent[count] = crown.entries[row] if before < 0 else owners[before]
            count += 1
        node = owners[row] = node_of_piece[crown.pieces[row]]
        sizes[node] += 1
        farthest[node] = max(farthest[node], crown.lengths[row])
        for axis in range(3):
            positions[node, axis] += crown.centroids[row, axis]
            if crown.lengths[row] == farthest[node]:
                tips[node, axis] = crown.centroids[row, axis]

    for node in range(count):
        for axis in range(3):
            if node < len(stem_centres):
                parent[node] = node - 1
                positions[node, axis] = tips[node, axis] = stem_centres[node, axis]
            else:
                positions[node, axis] /= sizes[node]
    return Skeleton(positions[:count], parent[:count], tips[:count], sizes[:count], owners)
