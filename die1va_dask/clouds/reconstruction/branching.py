"""Prune a skeleton of what is not wood, and chain its nodes into branches."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.pieces import distance
from die1va_dask.clouds.reconstruction.skeleton import Skeleton
from die1va_dask.clouds.reconstruction.stem import Stem
from die1va_dask.compiled import kernel

_SHORTEST_TWIG = 1.0  # Steps beyond the bark. Anything shorter is a bump, a leaf or noise.
_LEAST_VOXELS = 3  # Of a twig
_GROUND = 2.5  # Steps above the lowest point. What leaves the stem and stays lower is ground.
_UPRIGHTNESS = 4  # The power with which the stem prefers a way that goes straight up


class Branching(NamedTuple):
    """Nodes, each after its parent. The stem's seen levels come first."""

    positions: np.ndarray
    parent: np.ndarray
    successor: np.ndarray
    """The child that continues a node's branch, or -1."""
    load: np.ndarray
    """The length of all the wood that a node carries, its own included."""
    owners: np.ndarray
    """The node of each voxel of the crown, or -1 if it was pruned."""


class _Carried(NamedTuple):
    """By each node, with all its descendants."""

    load: np.ndarray
    voxels: np.ndarray
    top: np.ndarray
    """The height of the highest tip."""
    reach: np.ndarray
    """The longest way from its parent to a tip."""


def find_branches(skeleton: Skeleton, stem: Stem, step: float) -> Branching:
    everything = _carried(skeleton, np.ones(len(skeleton.parent), bool))
    successor = _successors(skeleton, everything, stem.seen)
    kept = _wood(skeleton, everything, successor, stem, step)

    renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)  # -1 stays -1.
    successor = renumbered[successor[kept]]
    return Branching(
        positions=np.where((successor < 0)[:, None], skeleton.tips[kept], skeleton.positions[kept]),
        parent=renumbered[skeleton.parent[kept]],
        successor=successor,
        load=_carried(skeleton, kept).load[kept],
        owners=renumbered[skeleton.owners],
    )


@kernel
def _carried(skeleton: Skeleton, kept: np.ndarray) -> _Carried:
    count = len(kept)
    load, reach, top = np.zeros(count), np.zeros(count), np.zeros(count)
    voxels = skeleton.sizes.copy()
    for node in range(count - 1, 0, -1):
        if not kept[node]:
            continue
        parent = skeleton.parent[node]
        end = skeleton.tips[node] if load[node] == 0 else skeleton.positions[node]
        length = distance(end, skeleton.positions[parent]) + 1e-9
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
def _successors(skeleton: Skeleton, carried: _Carried, seen: int) -> np.ndarray:
    """The child with the most load. The stem goes on as it was seen, and then upwards."""
    count = len(skeleton.parent)
    successor, best = np.full(count, -1), np.zeros(count)
    for node in range(1, count):
        parent = skeleton.parent[node]
        if carried.voxels[node] and carried.load[node] > best[parent]:
            successor[parent], best[parent] = node, carried.load[node]

    for node in range(seen - 1):
        successor[node] = node + 1
    tip = seen - 1
    while successor[tip] >= 0:
        most = 0.0
        for node in range(tip + 1, count):
            if skeleton.parent[node] == tip:
                rise = max(carried.top[node] - skeleton.positions[tip, 2], 0.0)
                merit = carried.load[node] * (rise / carried.reach[node]) ** _UPRIGHTNESS
                if merit > most:
                    successor[tip], most = node, merit
        tip = successor[tip]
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
        kept[node] = kept[parent] and (goes_on or holds_the_top or (is_twig and not is_ground))
    return kept
