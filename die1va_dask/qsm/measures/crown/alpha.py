"""The area or volume of an alpha shape, estimated from the points that decide it."""

import numpy as np

from die1va_dask.compiled import inlined, kernel
from die1va_dask.qsm.measures.crown.delaunay import measure_small_simplices

LEVELS = 11  # Nested grids, with cells from alpha down to alpha / 1024
COORDINATE_BITS = 20
POINTS = {2: 12_000, 3: 6000}  # Finer grids are added until they hold this many points.
JITTER = 1e-6  # Of alpha. Rings of points lie on common spheres, which a triangulation cannot bear.


def alpha_measure(points: np.ndarray, alpha: float) -> float:
    """The total measure of the Delaunay simplices whose circumradius is at most `alpha`.

    Points go in from coarse grids to fine ones, each cell giving its outermost point. The result
    does not depend on the order of the points.
    """
    dimensions = points.shape[1]
    scaled, cells, remoteness = _place_in_grid(np.ascontiguousarray(points), alpha)
    along_curve = np.argsort(cells)
    level = _coarsest_levels(cells[along_curve], remoteness[along_curve])
    held = np.bincount(level, minlength=LEVELS)[:LEVELS].cumsum()
    count = held[min(int(np.searchsorted(held, POINTS[dimensions])), LEVELS - 1)]
    chosen = scaled.take(along_curve[np.argsort(level, kind="stable")[:count]], axis=0)
    chosen[:, :dimensions] += np.random.default_rng(0).uniform(-JITTER, JITTER, (count, dimensions))
    return measure_small_simplices(chosen, dimensions) * alpha**dimensions


@inlined
def _spread_bits(value: int) -> int:
    """Put two zero bits between each pair of bits."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@kernel
def _place_in_grid(points: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points in 3D about their mean, in units of alpha; their Z-order cells; squared distances."""
    count, dimensions = points.shape
    scaled = np.zeros((count, 3))
    cells = np.zeros(count, np.int64)
    remoteness = np.zeros(count)
    for axis in range(dimensions):
        mean = 0.0
        for row in range(count):
            mean += points[row, axis] / count
        for row in range(count):
            value = (points[row, axis] - mean) / alpha
            # The odd offset keeps cell walls off the axes of symmetric shapes.
            cell = int(value * 2 ** (LEVELS - 1) + 2 ** (COORDINATE_BITS - 1) + 341.3)
            cells[row] |= _spread_bits(cell & (2**COORDINATE_BITS - 1)) << axis
            scaled[row, axis] = value
            remoteness[row] += value * value
    return scaled, cells, remoteness


@kernel
def _coarsest_levels(cells: np.ndarray, remoteness: np.ndarray) -> np.ndarray:
    """For points sorted by cell: the coarsest grid in which each is its cell's outermost."""
    level = np.empty(len(cells), np.uint8)
    winners = np.empty(len(cells), np.int64)
    for row in range(len(cells)):
        level[row], winners[row] = LEVELS, row
    count = len(cells)
    for grid in range(LEVELS - 1, -1, -1):
        shift, kept = 3 * (LEVELS - 1 - grid), 0
        for index in range(count):
            row = winners[index]
            if kept == 0 or cells[row] >> shift != cells[winners[kept - 1]] >> shift:
                winners[kept] = row
                kept += 1
            elif remoteness[row] > remoteness[winners[kept - 1]]:
                winners[kept - 1] = row
        count = kept
        for index in range(count):
            level[winners[index]] = grid
    return level
