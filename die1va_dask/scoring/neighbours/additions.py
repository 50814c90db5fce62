"""1-NN on a base set plus each of many features, one candidate to a lane.

A new feature only lengthens distances. So each row visits its neighbours from near to far under
the base set, and stops when the rest are too far to change any lane's verdict. Rows come hardest
first, and a block of candidates is dropped once all of them have reached the limit.
"""

from typing import Any

import numpy as np

from die1va_dask.compiled import inlined, kernel
from die1va_dask.lanes import LANES, least, less, load, lowest_bit, minimum, splat, store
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

_STRIDE = 8  # neighbours visited between checks
_SHIFT = 21  # a bucket is a float32's exponent and two more bits
_BUCKETS = 128
_ALL = 2**LANES - 1


@kernel
def addition_costs(
    values: np.ndarray,
    base: np.ndarray,
    features: np.ndarray,
    slots: np.ndarray,
    layout: Layout,
    limit: int,
) -> np.ndarray:
    """`base` is sorted, and `slots` lists the rows in the order in which to try them."""
    size, width = len(base), len(layout.rows)
    columns = np.empty((size + 1, width), np.float32)
    gather(values, base, layout.rows, columns)
    lanes = _side_by_side(values, features, layout.rows)
    costs = np.zeros(len(lanes) * LANES, np.int64)
    open_lanes = np.full(len(lanes), _ALL)
    open_lanes[-1] = _ALL >> (len(costs) - len(features))
    scratch, picks = make_scratch(layout, size + 1), np.empty(size + 1, np.int64)
    distance = np.empty(width, np.float32)
    order = np.zeros((2, width + _STRIDE + 1), np.uint32)
    reach = np.empty((2, 2, width + _STRIDE + 1), np.float32)
    buckets = np.empty((2, _BUCKETS + 1), np.uint32)
    margin, still_open = splat(slack(size + 1)), len(lanes)
    for slot in slots:
        _list_neighbours(columns, size, layout, slot, distance, buckets, order, reach)
        for block in range(len(lanes)):
            if not open_lanes[block]:
                continue
            right, wrong = _walk(
                lanes, block, slot, order, reach, margin, open_lanes[block], layout.manhattan
            )
            charged = open_lanes[block] & ~right
            while charged:
                lane = lowest_bit(charged)
                charged &= charged - 1
                candidate = block * LANES + lane
                if wrong >> lane & 1:
                    costs[candidate] += layout.costs[slot]
                else:
                    gather(values, features[candidate : candidate + 1], layout.rows, columns[size:])
                    _place(base, features[candidate], picks)
                    costs[candidate] += row_cost(columns, picks, slot, layout, scratch)
                if costs[candidate] >= limit:
                    open_lanes[block] &= ~(1 << lane)
            still_open -= not open_lanes[block]
        if not still_open:
            break
    return costs[: len(features)]


@inlined
def _walk(
    lanes: np.ndarray,
    block: int,
    slot: int,
    order: np.ndarray,
    reach: np.ndarray,
    margin: Any,
    wanted: int,
    manhattan: bool,
) -> tuple[int, int]:
    """The lanes in which the row is surely right, and surely wrong. The rest are near ties."""
    here = load(lanes, (block, slot, 0))
    own = other = splat(INF)
    next_own = next_other = 0
    while True:
        own_floor, other_floor = reach[1, 0, next_own], reach[1, 1, next_other]
        right = less(own * margin, minimum(other, splat(other_floor)))
        wrong = less(other * margin, minimum(own, splat(own_floor)))
        floor = min(own_floor, other_floor)
        settled = right | wrong | less(minimum(own, other) * margin, splat(floor))
        if settled & wanted == wanted or floor == INF:
            return right, wrong
        if own_floor <= other_floor:
            own = _visit(lanes, block, here, order, reach, 0, next_own, own, manhattan)
            next_own += _STRIDE
        else:
            other = _visit(lanes, block, here, order, reach, 1, next_other, other, manhattan)
            next_other += _STRIDE


@inlined
def _visit(
    lanes: np.ndarray,
    block: int,
    here: Any,
    order: np.ndarray,
    reach: np.ndarray,
    side: int,
    start: int,
    nearest: Any,
    manhattan: bool,
) -> Any:
    for step in range(_STRIDE):
        place = np.uint64(start + step)
        gap = load(lanes, (block, order[side, place], 0)) - here
        nearest = minimum(nearest, lengthen(splat(reach[0, side, place]), gap, manhattan))
    return nearest


@kernel
def _list_neighbours(
    columns: np.ndarray,
    size: int,
    layout: Layout,
    slot: int,
    distance: np.ndarray,
    buckets: np.ndarray,
    order: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Sort own (0) and other (1) neighbours roughly by distance, by counting.

    `reach[0]` gets their distances and `reach[1]` a floor under all from that place on.
    """
    starts, folds, manhattan = layout.starts, layout.folds, layout.manhattan
    low = splat(INF)
    for block in range(0, len(distance), LANES):
        sums = distances(columns, size, folds, manhattan, slot, block)
        store(distance, block, sums)
        low = minimum(low, sums)
    # Duplicates give no scale, so start where grid values part.
    first = np.float32(max(least(low), np.float32(2**10 if manhattan else 2**20)))
    offset = np.float32(first).view(np.int32) >> _SHIFT
    bits = distance.view(np.int32)
    for side in range(2):
        for bucket in range(_BUCKETS + 1):
            buckets[side, bucket] = 0
    for counting in (True, False):
        for segment in range(len(layout.counts)):
            other = np.uint64(segment != layout.segments[slot])
            for signed in range(starts[segment], starts[segment] + layout.counts[segment]):
                j = np.uint64(signed)
                key = np.uint64(min(max((bits[j] >> _SHIFT) - offset, 0), _BUCKETS - 1))
                place = buckets[other, key]
                buckets[other, key] = place + 1
                if not counting:
                    order[other, place], reach[0, other, place] = j, distance[j]
        if counting:
            for side in range(2):
                place = 0
                for bucket in range(_BUCKETS + 1):
                    buckets[side, bucket], place = place, place + buckets[side, bucket]
    for side in range(2):
        count = np.int64(buckets[side, _BUCKETS])
        for place in range(count, count + _STRIDE + 1):
            order[side, place], reach[0, side, place], reach[1, side, place] = slot, INF, INF
        floor = INF
        for start in range((count - 1) // _STRIDE * _STRIDE, -1, -_STRIDE):
            nearest = INF
            for step in range(_STRIDE):
                nearest = min(nearest, reach[0, side, np.uint64(start + step)])
            floor = min(floor, nearest)
            reach[1, side, start] = floor


@kernel
def _side_by_side(values: np.ndarray, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(block, slot, lane), so that one load gives a row's value under 32 candidates."""
    lanes = np.empty(((len(features) + LANES - 1) // LANES, len(rows), LANES), np.float32)
    for block in range(len(lanes)):
        for slot in range(len(rows)):
            row = np.uint64(max(rows[slot], 0))
            for lane in range(LANES):
                feature = features[min(block * LANES + lane, len(features) - 1)]
                lanes[block, slot, lane] = values[np.uint64(feature), row]
    return lanes


@inlined
def _place(base: np.ndarray, feature: int, picks: np.ndarray) -> None:
    """Order the base's columns and the candidate's, which is the last, by feature number."""
    before = 0
    for column in range(len(base)):
        picks[column + (base[column] > feature)] = column
        before += base[column] <= feature
    picks[before] = len(base)


@kernel
def hardness(values: np.ndarray, base: np.ndarray, layout: Layout) -> np.ndarray:
    """Per slot, from 0 to 1: how much nearer another class is than its own, under `base`."""
    columns = np.empty((len(base), len(layout.rows)), np.float32)
    gather(values, base, layout.rows, columns)
    result = np.zeros(len(layout.rows))
    for slot in range(len(layout.rows)):
        owns = others = splat(INF)
        for block in range(0, len(layout.rows), LANES):
            distance = distances(columns, len(base), layout.folds, layout.manhattan, slot, block)
            if layout.segments[block] == layout.segments[slot]:
                owns = minimum(owns, distance)
            else:
                others = minimum(others, distance)
        own, other = least(owns), least(others)
        result[slot] = own / (own + other) if ZERO < own + other < INF else 0.5
    return result
