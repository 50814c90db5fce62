"""Reading part of a matrix that is either in memory or a Dask array over a store."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from die1va_dask.runtime.nesting import inside_task

Part = np.ndarray | slice
"""Positions or a mask along one axis."""

EVERYTHING = slice(None)
_BLOCK_ROWS = 512  # as in a store's chunks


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


def row_blocks(matrix: Any, columns: Part = EVERYTHING) -> Iterator[np.ndarray]:
    """Every row in order, a block at a time, so that memory does not grow with the rows."""
    if not isinstance(matrix, np.ndarray):
        matrix, columns = matrix[:, columns], EVERYTHING  # one graph serves every block
    for start in range(0, len(matrix), _BLOCK_ROWS):
        yield read_matrix(matrix, slice(start, start + _BLOCK_ROWS), columns)
