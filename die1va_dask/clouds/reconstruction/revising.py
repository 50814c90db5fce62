"""Mend the pieces of a crown, now that a first model tells how thick its wood is.

A limb seen from two sides falls into parallel strands, which would count its volume twice. And
dense foliage joins up into shells around the stem, whose centres lie nowhere near a branch.
"""

import numpy as np

from die1va_dask.clouds.neighbours import nearest_neighbours
from die1va_dask.clouds.reconstruction.pieces import Crown, distance
from die1va_dask.clouds.reconstruction.wood import Wood
from die1va_dask.clouds.thinning import thin
from die1va_dask.compiled import kernel

_NEAR_NODES = 8
_BARK = 1.3  # A node within this many radii of a measured axis is part of that wood.
_SHELL = 1.5  # A piece is foliage if its voxels spread over a step and this many radii.
_CLUMP = 2.0  # Steps: the size of the cubes into which foliage is cut


def revise_pieces(crown: Crown, wood: Wood, step: float) -> Crown:
    owners, nodes = wood.tree.owners, len(wood.radii)
    hosts = _hosts(wood, nearest_neighbours(wood.centres, _NEAR_NODES).rows, step)
    pieces = np.where(owners < 0, nodes + crown.pieces, hosts[owners])

    in_shell = np.flatnonzero(_shells(crown.centroids, wood, step)[owners] & (owners >= 0))
    clumps = thin(crown.centroids[in_shell], _CLUMP * step).owners
    pieces[in_shell] += (1 + clumps) * (nodes + len(owners))
    return crown._replace(pieces=np.unique(pieces, return_inverse=True)[1])


def _shells(centroids: np.ndarray, wood: Wood, step: float) -> np.ndarray:
    """Whether each node is too wide to be one piece of wood."""
    rows = np.flatnonzero(wood.tree.owners >= 0)
    owners, nodes = wood.tree.owners[rows], len(wood.radii)
    offsets = centroids[rows] - wood.centres[owners]
    squares = np.bincount(owners, np.einsum("ij,ij->i", offsets, offsets), nodes)
    return squares > np.bincount(owners, minlength=nodes) * (step + _SHELL * wood.radii) ** 2


@kernel
def _hosts(wood: Wood, near: np.ndarray, step: float) -> np.ndarray:
    """For each node, the measured node in whose wood it lies, or itself."""
    tree = wood.tree
    hosts = np.arange(len(wood.radii))
    for node in range(len(hosts)):
        for other in near[node]:
            after = tree.successor[other]
            if not wood.measured[other] or after < 0 or after == node or tree.parent[other] == node:
                continue
            if wood.measured[node] and tree.load[node] >= tree.load[other]:
                continue
            lengthwise = 0.0
            for axis in range(3):
                course = wood.centres[after, axis] - wood.centres[other, axis]
                lengthwise += course * (wood.centres[node, axis] - wood.centres[other, axis])
            lengthwise /= distance(wood.centres[after], wood.centres[other])
            across = distance(wood.centres[node], wood.centres[other]) ** 2 - lengthwise**2
            if abs(lengthwise) < 0.6 * step and across < (_BARK * wood.radii[other]) ** 2:
                hosts[node] = other
                break
    return hosts
