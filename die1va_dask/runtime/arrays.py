"""Reading part of a matrix that is either in memory or a Dask array over a store."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from die1va_dask.runtime.nesting import inside_task

Part = np.ndarray | slice
"""Positions or a mask along one axis."""

EVERYTHING = slice(None)
BLOCK = 512
"""Rows or columns that are read at a time, and the side of a store's chunks, which hold 2 MB."""


def read_matrix(matrix: Any, rows: Part = EVERYTHING, columns: Part = EVERYTHING) -> np.ndarray:
    """A store is read in this process, whichever scheduler is active: workers may not see it."""
    if isinstance(matrix, np.ndarray):
        if isinstance(rows, slice) or isinstance(columns, slice):
            return matrix[rows, columns]
        return matrix[np.ix_(rows, columns)]
    part = matrix[:, columns][rows]
    if client := _holding_client(matrix):
        return part.compute(scheduler=client)
    values = np.empty(part.shape, part.dtype)  # filled in place, where joining chunks would copy
    if values.size:
        part.store(values, lock=False, scheduler="synchronous" if inside_task() else "threads")
    return values


def is_in_memory(matrix: Any) -> bool:
    """Whether its values are held here or by a cluster, as after `chunk` or `persist`."""
    if isinstance(matrix, np.ndarray) or _holding_client(matrix):
        return True
    return any(isinstance(each, np.ndarray) and each.ndim == 2 for each in _origins(matrix))


def _holding_client(matrix: Any) -> Any | None:
    """The client of the cluster on which it was persisted, if it was."""
    if "distributed" not in sys.modules:
        return None
    future = sys.modules["distributed"].Future
    return next((each.client for each in _origins(matrix) if isinstance(each, future)), None)


def _origins(matrix: Any) -> Iterator[Any]:
    """What a Dask array's graph starts from: a store, chunks of values, or futures of them."""
    graph = matrix.__dask_graph__()
    for name, layer in graph.layers.items():
        if not graph.dependencies[name] and layer.is_materialized():
            yield from layer.values()


def row_slices(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]


def row_blocks(
    matrix: Any, columns: Part = EVERYTHING, rows: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Every row, or those at `rows`, a block at a time, so that memory does not grow with them."""
    if not isinstance(matrix, np.ndarray):
        matrix, columns = matrix[:, columns], EVERYTHING  # one graph serves every block
    for block in row_slices(len(matrix if rows is None else rows)):
        yield read_matrix(matrix, block if rows is None else rows[block], columns)


def column_blocks(
    matrix: Any, rows: Part, columns: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The columns at `columns`, a block at a time: their positions, and their values in `rows`."""
    for start in range(0, len(columns), BLOCK):
        block = columns[start : start + BLOCK]
        yield block, read_matrix(matrix, rows, block)


def read_in_any_order(matrix: Any, columns: np.ndarray) -> np.ndarray:
    """A copy of `columns`, which may come in any order, though a store is read in its own."""
    if not isinstance(matrix, np.ndarray):
        ascending = np.sort(columns)
        matrix, columns = read_matrix(matrix, columns=ascending), ascending.searchsorted(columns)
    return matrix.take(columns, axis=1) if matrix.flags.c_contiguous else matrix[:, columns]
