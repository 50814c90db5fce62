"""Reading part of a matrix that is either in memory or a Dask array over a store."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from die1va_dask.runtime.nesting import inside_task

Part = np.ndarray | slice
"""Positions or a mask along one axis."""

EVERYTHING = slice(None)
_BLOCK_ROWS = _BLOCK_COLUMNS = 512  # as in a store's chunks


def read_matrix(matrix: Any, rows: Part = EVERYTHING, columns: Part = EVERYTHING) -> np.ndarray:
    """Read it in this process, whichever scheduler is active: workers may not see the store."""
    if isinstance(matrix, np.ndarray):
        if isinstance(rows, slice) or isinstance(columns, slice):
            return matrix[rows, columns]
        return matrix[np.ix_(rows, columns)]
    part = matrix[:, columns][rows]
    values = np.empty(part.shape, part.dtype)  # filled in place, where joining chunks would copy
    if values.size:
        part.store(values, lock=False, scheduler="synchronous" if inside_task() else "threads")
    return values


def row_slices(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS)]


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
    for start in range(0, len(columns), _BLOCK_COLUMNS):
        block = columns[start : start + _BLOCK_COLUMNS]
        yield block, read_matrix(matrix, rows, block)
