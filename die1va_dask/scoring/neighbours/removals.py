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

_SLOTS_AT_ONCE = 8  # they share each read of the other rows, which may not fit in the cache
_GROUP = 2  # features whose terms are bounded together: a cheaper floor, and a little lower


@kernel
def removal_costs(values: np.ndarray, base: np.ndarray, layout: Layout) -> np.ndarray:
    """The cost without each feature of the sorted `base`."""
    size, width, manhattan = len(base), len(layout.rows), layout.manhattan
    columns = np.zeros((size + -size % _GROUP, width), np.float32)  # in whole groups
    gather(values, base, layout.rows, columns)
    by_slot = np.zeros((width, padded(size)), np.float32)
    for slot in range(width):
        for column in range(size):
            by_slot[slot, column] = columns[column, slot]
    costs = np.zeros(size, np.int64)
    scratch, picks = make_scratch(layout, size), np.empty(size - 1, np.int64)
    whole = np.empty((_SLOTS_AT_ONCE, width), np.float32)
    shortest, near = np.empty_like(whole), np.empty(width, np.int64)
    margin = slack(size)
    for slot in range(width):
        if layout.rows[slot] < 0:
            continue
        place = slot % _SLOTS_AT_ONCE
        if not place:
            _measure(columns, layout, slot, whole, shortest)
        count = _shortlist(whole[place], shortest[place], margin, near)
        for block in range(0, size, LANES):
            here = load(by_slot, (slot, block))
            own_low = own_high = other_low = other_high = splat(INF)
            for j in near[:count]:
                term = lengthen(splat(ZERO), load(by_slot, (j, block)) - here, manhattan)
                low = splat(whole[place, j] / margin) - term
                high = splat(whole[place, j] * margin) - term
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
def _measure(
    columns: np.ndarray, layout: Layout, first: int, whole: np.ndarray, shortest: np.ndarray
) -> None:
    """From a few slots to all: the whole distance, and a floor under it after any one removal."""
    folds, manhattan = layout.folds, layout.manhattan
    shrink = splat(np.float32(1) / slack(len(columns)))
    queries = columns[:, first : first + len(whole)].T.copy()
    for block in range(0, len(folds), LANES):
        for place in range(len(whole)):
            if layout.rows[first + place] < 0:
                break
            own_fold = splat(folds[first + place])
            summed = where_equal(load(folds, block), own_fold, splat(INF), splat(ZERO))
            largest = splat(ZERO)
            for group in range(len(columns) // _GROUP):
                terms = splat(ZERO)
                for step in range(_GROUP):
                    column = np.uint64(group * _GROUP + step)
                    gap = load(columns, (column, block)) - splat(queries[np.uint64(place), column])
                    terms = lengthen(terms, gap, manhattan)
                summed, largest = summed + terms, maximum(largest, terms)
            store(whole, (place, block), summed)
            store(shortest, (place, block), summed * shrink - largest)


@kernel
def _shortlist(whole: np.ndarray, shortest: np.ndarray, margin: float, near: np.ndarray) -> int:
    """Fill `near` with the slots that some removal could make nearest, and count them."""
    nearest = splat(INF)
    for block in range(0, len(near), LANES):
        nearest = minimum(nearest, load(whole, block))
    ceiling = splat(least(nearest) * margin + np.float32(1e-30))
    count = 0
    for block in range(0, len(near), LANES):
        bits = less(load(shortest, block), ceiling)
        while bits:
            near[count] = block + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count
