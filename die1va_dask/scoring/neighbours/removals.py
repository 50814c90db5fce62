"""1-NN on a large set without each of its features in turn, one removal to a lane.

All removals share one sum per pair of rows. A removal shortens it by at most its largest term, so
only the few neighbours that could then be nearest are looked at lane by lane.
"""

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import (
    LANES,
    least,
    less,
    load,
    lowest_bit,
    maximum,
    minimum,
    padded,
    splat,
    store,
    where_equal,
)
from die1va_dask.scoring.neighbours.exact import make_scratch, row_cost
from die1va_dask.scoring.neighbours.layout import INF, ZERO, Layout, gather, lengthen, slack


@kernel
def removal_costs(values: np.ndarray, base: np.ndarray, layout: Layout) -> np.ndarray:
    """The cost without each feature of the sorted `base`."""
    size, width, manhattan = len(base), len(layout.rows), layout.manhattan
    columns = np.empty((size, width), np.float32)
    gather(values, base, layout.rows, columns)
    by_slot = np.zeros((width, padded(size)), np.float32)
    for slot in range(width):
        for column in range(size):
            by_slot[slot, column] = columns[column, slot]
    costs = np.zeros(size, np.int64)
    scratch, picks = make_scratch(layout, size), np.empty(size - 1, np.int64)
    sums, near = np.empty((2, width), np.float32), np.empty(width, np.int64)
    margin = slack(size)
    for slot in range(width):
        if layout.rows[slot] < 0:
            continue
        count = _shortlist(columns, layout, slot, sums, near)
        for block in range(0, size, LANES):
            here = load(by_slot, (slot, block))
            own_low = own_high = other_low = other_high = splat(INF)
            for j in near[:count]:
                term = lengthen(splat(ZERO), load(by_slot, (j, block)) - here, manhattan)
                low, high = splat(sums[0, j] / margin) - term, splat(sums[0, j] * margin) - term
                if layout.segments[j] == layout.segments[slot]:
                    own_low, own_high = minimum(own_low, low), minimum(own_high, high)
                else:
                    other_low, other_high = minimum(other_low, low), minimum(other_high, high)
            right, wrong = less(own_high, other_low), less(other_high, own_low)
            for removed in range(block, min(block + LANES, size)):
                if wrong >> (removed - block) & 1:
                    costs[removed] += layout.costs[slot]
                elif not right >> (removed - block) & 1:
                    for column in range(size - 1):
                        picks[column] = column + (column >= removed)
                    costs[removed] += row_cost(columns, picks, slot, layout, scratch)
    return costs


@kernel
def _shortlist(
    columns: np.ndarray, layout: Layout, slot: int, sums: np.ndarray, near: np.ndarray
) -> int:
    """Fill `near` with the slots that some removal could make nearest, and count them."""
    folds, manhattan, margin = layout.folds, layout.manhattan, slack(len(columns))
    nearest = splat(INF)
    for block in range(0, len(near), LANES):
        whole = where_equal(load(folds, block), splat(folds[slot]), splat(INF), splat(ZERO))
        largest = splat(ZERO)
        for column in range(len(columns)):
            gap = load(columns, (column, block)) - splat(columns[column, slot])
            term = lengthen(splat(ZERO), gap, manhattan)
            whole, largest = whole + term, maximum(largest, term)
        store(sums, (0, block), whole)
        store(sums, (1, block), whole / splat(margin) - largest)
        nearest = minimum(nearest, whole)
    ceiling = splat(least(nearest) * margin + np.float32(1e-30))
    count = 0
    for block in range(0, len(near), LANES):
        bits = less(load(sums, (1, block)), ceiling)
        while bits:
            near[count] = block + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count
