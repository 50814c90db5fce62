"""The cheapest way from the stem to every other voxel, which follows the wood where it shows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from die1va_dask.clouds.neighbours import Neighbours, nearest_neighbours
from die1va_dask.clouds.thinning import thin

_NEIGHBOURS = 6
_BRIDGE_SIZES = (4, 16)  # Voxels. Links between ever coarser samples cross ever wider gaps.
_JUMP_POWER = 2.0  # A link costs its length to this power, so many short ones beat a long one.


class Paths(NamedTuple):
    previous: np.ndarray
    """The voxel before each on its way, or -1 if it is reached straight from the stem."""
    order: np.ndarray
    """The voxels, each after the one before it."""
    neighbours: Neighbours


def link_cost(length: np.ndarray, voxel: float) -> np.ndarray:
    """In metres of wood that shows without a gap."""
    steps = length / voxel
    return length * np.maximum(steps, 1) ** (_JUMP_POWER - 1)


def find_paths(centroids: np.ndarray, entry_costs: np.ndarray, voxel: float) -> Paths:
    """`entry_costs` are those of going straight from the stem to each voxel."""
    count = len(centroids)
    neighbours = nearest_neighbours(centroids, _NEIGHBOURS)
    links = [(np.full(count, count), np.arange(count), entry_costs)]
    links.append(_links(np.arange(count), neighbours, voxel))
    for size in _BRIDGE_SIZES:
        sample = _representatives(centroids, size * voxel)
        links.append(_links(sample, nearest_neighbours(centroids[sample], _NEIGHBOURS), voxel))
    starts, ends, costs = map(np.concatenate, zip(*links, strict=True))
    order = np.argsort(starts, kind="stable")
    rows = np.searchsorted(starts[order], np.arange(count + 2))
    graph = csr_array((costs[order] + 1e-9, ends[order], rows), shape=(count + 1, count + 1))
    totals, previous = dijkstra(graph, directed=False, indices=count, return_predecessors=True)
    previous = np.where(previous[:-1] == count, -1, previous[:-1]).astype(np.int64)
    return Paths(previous, np.argsort(totals[:-1]), neighbours)


def _links(rows: np.ndarray, neighbours: Neighbours, voxel: float) -> tuple[np.ndarray, ...]:
    starts = np.repeat(rows, neighbours.rows.shape[1])
    return starts, rows[neighbours.rows.ravel()], link_cost(neighbours.distances.ravel(), voxel)


def _representatives(centroids: np.ndarray, size: float) -> np.ndarray:
    """One voxel from each coarser one."""
    coarse = thin(centroids, size)
    chosen = np.zeros(len(coarse.keys), np.int64)
    np.maximum.at(chosen, coarse.owners, np.arange(len(centroids)))
    return chosen
