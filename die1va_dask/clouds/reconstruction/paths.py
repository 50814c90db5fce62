"""The cheapest way from the stem to every other voxel, which follows the wood where it shows."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.neighbours import Neighbours, nearest_neighbours
from die1va_dask.clouds.thinning import thin
from die1va_dask.compiled import inlined, kernel

NEIGHBOURS = 6
_BRIDGE_SIZES = (4, 16)  # Voxels. Links between ever coarser samples cross ever wider gaps.


class Paths(NamedTuple):
    previous: np.ndarray
    """The voxel before each on its way, or -1 if it is reached straight from the stem."""
    order: np.ndarray
    """The voxels from the cheapest to the dearest, so each after the one before it."""


class _Graph(NamedTuple):
    """The links of voxel i are those from `first[i]` up to `first[i + 1]`."""

    first: np.ndarray
    ends: np.ndarray
    costs: np.ndarray


def link_costs(lengths: np.ndarray, voxel: float) -> np.ndarray:
    """In metres of unbroken wood. Gaps cost their square, so many short links beat a long one."""
    return lengths * np.maximum(lengths / voxel, 1)


def find_paths(
    centroids: np.ndarray, neighbours: Neighbours, entry_costs: np.ndarray, voxel: float
) -> Paths:
    """`entry_costs` are those of going straight from the stem to each voxel."""
    links = [_links(np.arange(len(centroids), dtype=np.int32), neighbours)]
    for size in _BRIDGE_SIZES:
        sample = _representatives(centroids, size * voxel)
        links.append(_links(sample, nearest_neighbours(centroids[sample], NEIGHBOURS)))
    starts, ends, lengths = map(np.concatenate, zip(*links, strict=True))
    graph = _both_ways(len(centroids), starts, ends, link_costs(lengths, voxel))
    return _cheapest_ways(graph, entry_costs)


def _links(rows: np.ndarray, neighbours: Neighbours) -> tuple[np.ndarray, ...]:
    starts = np.repeat(rows, neighbours.rows.shape[1])
    return starts, rows[neighbours.rows.ravel()], neighbours.distances.ravel()


def _representatives(centroids: np.ndarray, size: float) -> np.ndarray:
    """One voxel from each coarser one."""
    coarse = thin(centroids, size)
    chosen = np.zeros(len(coarse.keys), np.int32)
    np.maximum.at(chosen, coarse.owners, np.arange(len(centroids), dtype=np.int32))
    return chosen


@kernel
def _both_ways(count: int, starts: np.ndarray, ends: np.ndarray, costs: np.ndarray) -> _Graph:
    first = np.zeros(count + 1, np.int64)
    for link in range(len(starts)):
        first[starts[link]] += 1
        first[ends[link]] += 1
    for row in range(count):
        first[row + 1] += first[row]
    graph = _Graph(
        first, np.empty(2 * len(starts), np.int32), np.empty(2 * len(starts), np.float32)
    )
    for link in range(len(starts)):  # Each voxel's share fills from its end back to its start.
        for start, end in ((starts[link], ends[link]), (ends[link], starts[link])):
            first[start] -= 1
            graph.ends[first[start]], graph.costs[first[start]] = end, costs[link]
    return graph


@kernel
def _cheapest_ways(graph: _Graph, entry_costs: np.ndarray) -> Paths:
    """Dijkstra's search. scipy's takes twice as long, and would hold up the other threads."""
    count = len(entry_costs)
    totals = entry_costs.copy()
    previous, order = np.full(count, -1), np.empty(count, np.int64)
    heap, places = np.empty(count, np.int64), np.empty(count, np.int64)
    for row in range(count):
        _rise(heap, places, totals, row, row)
    for done in range(count):
        row = order[done] = heap[0]
        _remove_first(heap, places, totals, count - done)
        for link in range(graph.first[row], graph.first[row + 1]):
            other, total = graph.ends[link], totals[row] + graph.costs[link]
            if total < totals[other]:
                totals[other], previous[other] = total, row
                _rise(heap, places, totals, np.int64(other), places[other])
    return Paths(previous, order)


@inlined
def _rise(heap: np.ndarray, places: np.ndarray, totals: np.ndarray, row: int, place: int) -> None:
    """Put `row` in the heap at `place`, or as far above it as its total allows."""
    while place and totals[heap[(place - 1) >> 1]] > totals[row]:
        heap[place] = heap[(place - 1) >> 1]
        places[heap[place]] = place
        place = (place - 1) >> 1
    heap[place], places[row] = row, place


@inlined
def _remove_first(heap: np.ndarray, places: np.ndarray, totals: np.ndarray, size: int) -> None:
    """Let the hole sink to the bottom, and fill it with the heap's last row."""
    last, place = heap[size - 1], 0
    while 2 * place + 2 < size:
        child = 2 * place + 1
        child += (child + 2 < size) & (totals[heap[child + 1]] < totals[heap[child]])
        heap[place] = heap[child]
        places[heap[place]] = place
        place = child
    _rise(heap, places, totals, last, place)
