"""Judging many rows on this machine, with no more threads than Dask is allowed."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

import dask
import numpy as np
from dask.system import CPU_COUNT

from die1va_dask.runtime.computing import worker_count
from die1va_dask.runtime.process import one_blas_thread

T = TypeVar("T")

_BLOCKS_PER_THREAD = 2  # that are in memory at once
_VALUES_PER_BLOCK, _FEWEST_ROWS, _MOST_ROWS = 2**20, 480, 8192


def in_blocks(values: np.ndarray) -> list[np.ndarray]:
    """Their size does not depend on the threads, so neither does any sum."""
    rows = np.clip(_VALUES_PER_BLOCK // values.shape[1], _FEWEST_ROWS, _MOST_ROWS)
    return np.array_split(values, -(-len(values) // rows))


@one_blas_thread
def for_each_block(function: Callable[[np.ndarray], T], blocks: Iterable[np.ndarray]) -> list[T]:
    """In order. A cluster is not used, since sending it the rows would outlast the work."""
    threads, waiting = min(worker_count(), CPU_COUNT), iter(blocks)
    results: list[T] = []
    while batch := list(islice(waiting, _BLOCKS_PER_THREAD * threads)):
        if threads == 1 or len(batch) == 1:
            results += map(function, batch)
        else:
            tasks = map(dask.delayed(function, name="predict"), batch)
            results += dask.compute(*tasks, scheduler="threads", num_workers=threads)
    return results
