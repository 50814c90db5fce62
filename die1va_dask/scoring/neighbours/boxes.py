"""1-NN on any subset, for thousands of rows.

Each class's rows are ordered as in a k-d tree, so that the rows of one vector, a leaf, lie in a
small box. A row is then measured only against the leaves whose boxes are near enough to matter.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import inlined, kernel
from die1va_dask.lanes import (
    LANES,
    least,
    less,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    where_equal,
)
from die1va_dask.scoring.neighbours.exact import make_scratch, row_cost
from die1va_dask.scoring.neighbours.layout import (
    INF,
    ZERO,
    Layout,
    distances,
    gather,
    lengthen,
    slack,
)

_ROWS_FOR_SPREAD = 16
_SLOT_BITS = 32
_SLOT_MASK = 2**_SLOT_BITS - 1
_RINGS = (0.25, 1.0)  # of the radius: the nearest leaves come first, and may rule out the rest


class _Leaves(NamedTuple):
    columns: np.ndarray  # features by slots
    folds: np.ndarray  # per slot
    boxes: np.ndarray
    to_boxes: np.ndarray  # per leaf: room for one row's distances
    manhattan: bool


@kernel
def boxed_costs(
    values: np.ndarray, features: np.ndarray, bounds: np.ndarray, layout: Layout, limit: int
) -> np.ndarray:
    costs = np.zeros(len(bounds) - 1, np.int64)
    for subset in range(len(costs)):
        chosen = features[bounds[subset] : bounds[subset + 1]]
        columns = np.empty((len(chosen), len(layout.rows)), np.float32)
        gather(values, chosen, layout.rows, columns)
        ordered = _in_tree_order(columns, layout)
        gather(values, chosen, ordered.rows, columns)
        costs[subset] = _cost(columns, _boxes(columns), ordered, limit)
    return costs


@kernel
def _cost(columns: np.ndarray, boxes: np.ndarray, layout: Layout, limit: int) -> int:
    starts, folds, manhattan = layout.starts, layout.folds, layout.manhattan
    size, end = len(columns), len(layout.rows) // LANES
    scratch, picks, margin = make_scratch(layout, size), np.arange(size), slack(size)
    leaves = _Leaves(columns, folds, boxes, np.empty(boxes.shape[2], np.float32), manhattan)
    cost = 0
    for segment in range(len(layout.counts)):
        first, last = starts[segment] // LANES, starts[segment + 1] // LANES
        for slot in range(starts[segment], starts[segment] + layout.counts[segment]):
            own = least(distances(columns, size, folds, manhattan, slot, slot // LANES * LANES))
            other = _just_above(own * margin)
            for start, stop in ((0, first), (last, end)):
                if start < stop:
                    other = _nearest(leaves, slot, start, stop, other, ZERO)
            if own * margin < other:  # its own leaf holds a row that is nearer than any stranger
                continue
            enough = other / margin
            own = _nearest(leaves, slot, first, last, min(own, _just_above(other * margin)), enough)
            if other * margin < own:
                cost += layout.costs[slot]
            elif not own < enough:
                cost += row_cost(columns, picks, slot, layout, scratch)
            if cost >= limit:
                return cost
    return cost


@inlined
def _just_above(distance: float) -> np.float32:
    return np.float32(distance * np.float32(1.001) + np.float32(1e-30))


@kernel
def _nearest(
    leaves: _Leaves, slot: int, first: int, last: int, radius: float, enough: float
) -> float:
    """The least distance to a row of the leaves from `first` up to `last`, but at most `radius`.

    Once it has a distance under `enough`, it looks no further.
    """
    columns, folds, boxes, to_boxes, manhattan = leaves
    size = len(columns)
    for start in range(first, last, LANES):
        summed = splat(ZERO)
        for column in range(size):
            here = splat(columns[column, slot])
            low, high = load(boxes, (0, column, start)), load(boxes, (1, column, start))
            gap = maximum(maximum(low - here, here - high), splat(ZERO))
            summed = lengthen(summed, gap, manhattan)
        store(to_boxes, start, summed)
    inner = ZERO
    for share in _RINGS:
        outer, nearest = np.float32(radius * share), splat(radius)
        for start in range(first, last, LANES):
            reach, in_range = load(to_boxes, start), (1 << min(last - start, LANES)) - 1
            ring = less(reach, splat(outer)) & ~less(reach, splat(inner)) & in_range
            while ring and not less(nearest, splat(enough)):
                block = (start + lowest_bit(ring)) * LANES
                nearest = minimum(nearest, distances(columns, size, folds, manhattan, slot, block))
                ring &= ring - 1
        radius, inner = least(nearest), outer
    return radius


@kernel
def _boxes(columns: np.ndarray) -> np.ndarray:
    """The least (0) and greatest (1) values, features by leaves. A vector of padding follows."""
    leaves = columns.shape[1] // LANES
    boxes = np.zeros((2, len(columns), leaves + LANES), np.float32)
    for column in range(len(columns)):
        for leaf in range(leaves):
            held = load(columns, (column, leaf * LANES))
            negated = where_equal(held, splat(INF), splat(INF), splat(ZERO) - held)  # not padding
            boxes[0, column, leaf], boxes[1, column, leaf] = least(held), -least(negated)
    return boxes


@kernel
def _in_tree_order(columns: np.ndarray, layout: Layout) -> Layout:
    """Halve each class's rows again and again, between leaves, along their widest feature."""
    rows, segments, folds, costs, starts, counts, classes, weights, k, manhattan = layout
    # A key holds a slot and, above it, the slot's value in the feature that is being split.
    keys = np.arange(len(rows))
    waiting = [(starts[each], starts[each] + counts[each]) for each in range(len(counts))]
    while waiting:
        start, end = waiting.pop()
        if end - start <= LANES or not len(columns):
            continue
        part = keys[start:end]
        bits = columns[_widest(columns, part)].view(np.int32)
        for place in range(len(part)):
            slot = part[place] & _SLOT_MASK
            value = np.int64(bits[np.uint64(slot)])
            rising = value ^ (value >> 31 & 0x7FFFFFFF)  # a negative float's bits fall as it rises
            part[place] = rising << _SLOT_BITS | slot
        half = (len(part) + LANES - 1) // LANES // 2 * LANES
        _partition(part, half)
        waiting.append((start, start + half))
        waiting.append((start + half, end))
    slots = keys & _SLOT_MASK
    moved = rows[slots], segments, folds[slots], costs[slots]
    return Layout(*moved, starts, counts, classes, weights, k, manhattan)


@inlined
def _widest(columns: np.ndarray, keys: np.ndarray) -> int:
    """The column in which a few of these slots lie farthest from one another."""
    widest, greatest, step = 0, ZERO, len(keys) // _ROWS_FOR_SPREAD
    for column in range(len(columns)):
        spread = ZERO
        for place in range(_ROWS_FOR_SPREAD // 2):
            one, another = keys[place * step], keys[len(keys) - 1 - place * step]
            spread += abs(columns[column, one & _SLOT_MASK] - columns[column, another & _SLOT_MASK])
        if spread > greatest:
            widest, greatest = column, spread
    return widest


@inlined
def _partition(keys: np.ndarray, count: int) -> None:
    """Bring the least `count` of distinct keys to the front. numba's own branches on every key."""
    start, end = 0, len(keys)
    while start < count < end:
        a, b, c = keys[start], keys[(start + end) // 2], keys[end - 1]
        pivot = max(min(a, b), min(max(a, b), c), min(a, b, c) + 1)
        below = np.uint64(start)
        for signed in range(start, end):
            place = np.uint64(signed)
            key = keys[place]
            keys[place], keys[below] = keys[below], key
            below += np.uint64(key < pivot)
        split = np.int64(below).item()
        start, end = (split, end) if split <= count else (start, split)
