"""Prune a skeleton of what is not wood, and chain its nodes into branches."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.skeleton import Skeleton
from die1va_dask.clouds.reconstruction.stem import Stem
from die1va_dask.compiled import inlined, kernel

_SHORTEST_TWIG = 1.0  # Steps beyond the bark. Anything shorter is a bump, a leaf or noise.
_LEAST_VOXELS = 3  # Of a twig
_GROUND = 2.5  # Steps above the lowest point. What leaves the stem and stays lower is ground.


class Branching(NamedTuple):
    """Nodes, each after its parent. The stem's seen levels come first."""

    positions: np.ndarray
    parent: np.ndarray
    successor: np.ndarray
    """The child that continues a node's branch, or -1."""
    load: np.ndarray
    """The length of all the wood that a node carries, its own included."""
    owners: np.ndarray
    """The node of each voxel, or -1."""


class _Carried(NamedTuple):
    """By each node, with all its descendants."""

    load: np.ndarray
    voxels: np.ndarray
    top: np.ndarray
    reach: np.ndarray
    """The longest way from its parent to a tip."""


def find_branches(skeleton: Skeleton, stem: Stem, step: float) -> Branching:
    carried = _carried(skeleton, np.ones(len(skeleton.parent), bool))
    successor = _successors(skeleton.parent, carried.load * (carried.voxels > 0), stem.seen)
    kept = _wood(skeleton, carried, successor, stem, step)

    load = _carried(skeleton, kept).load[kept]
    renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
    parent = renumbered[skeleton.parent[kept]]
    successor = _successors(parent, load, stem.seen)
    positions = np.where((successor < 0)[:, None], skeleton.tips[kept], skeleton.positions[kept])
    return Branching(positions, parent, successor, load, renumbered[skeleton.owners])


@inlined
def distance(one: np.ndarray, other: np.ndarray) -> float:
    return np.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2)


@kernel
def _carried(skeleton: Skeleton, kept: np.ndarray) -> _Carried:
    count = len(kept)
    load, reach = np.zeros(count), np.zeros(count)
    voxels, top = skeleton.sizes.copy(), np.zeros(count)
    for node in range(count - 1, 0, -1):
        if not kept[node] or (voxels[node] == 0 and skeleton.parent[node] < 0):
            continue
        parent = skeleton.parent[node]
        end = skeleton.tips[node] if load[node] == 0 else skeleton.positions[node]
        length = distance(end, skeleton.positions[parent])
        load[node] += length
        reach[node] += length
        if skeleton.sizes[node]:
            top[node] = max(top[node], skeleton.tips[node, 2])
        load[parent] += load[node]
        voxels[parent] += voxels[node]
        top[parent] = max(top[parent], top[node])
        reach[parent] = max(reach[parent], reach[node])
    return _Carried(load, voxels, top, reach)


@kernel
def _successors(parent: np.ndarray, load: np.ndarray, seen: int) -> np.ndarray:
    """The stem goes on as far as it was seen. Elsewhere the child with the most load does."""
    successor = np.full(len(parent), -1)
    for node in range(1, len(parent)):
        rival = successor[parent[node]]
        if node < seen or (
            load[node] > 0 and (rival < 0 or rival >= seen and load[node] > load[rival])
        ):
            successor[parent[node]] = node
    return successor


@kernel
def _wood(
    skeleton: Skeleton, carried: _Carried, successor: np.ndarray, stem: Stem, step: float
) -> np.ndarray:
    kept = np.ones(len(successor), np.bool_)
    for node in range(stem.seen, len(kept)):
        parent = skeleton.parent[node]
        bark = stem.radii[parent] if parent < stem.seen else 0.0
        is_twig = (
            carried.reach[node] - bark >= _SHORTEST_TWIG * step
            and carried.voxels[node] >= _LEAST_VOXELS
        )
        is_ground = bark > 0 and carried.top[node] < _GROUND * step
        holds_the_top = carried.top[node] == carried.top[0]
        goes_on = successor[parent] == node
        kept[node] = kept[parent] and (goes_on or holds_the_top or is_twig) and not is_ground
    return kept
