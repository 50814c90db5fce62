"""1-NN on any subset.

Only rows outside the largest class are measured against all others. That gives each row of the
largest class its nearest stranger too, and it is right as soon as one of its own is nearer.
"""

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import LANES, least, less, load, minimum, splat, store
from die1va_dask.scoring.neighbours.exact import Scratch, make_scratch, row_cost
from die1va_dask.scoring.neighbours.layout import INF, Layout, distances, gather, slack


@kernel
def subset_costs(
    values: np.ndarray, features: np.ndarray, bounds: np.ndarray, layout: Layout, limit: int
) -> np.ndarray:
    costs = np.zeros(len(bounds) - 1, np.int64)
    largest = 0
    for subset in range(len(costs)):
        largest = max(largest, bounds[subset + 1] - bounds[subset])
    columns = np.empty((largest, len(layout.rows)), np.float32)
    stranger = np.empty(len(layout.rows), np.float32)
    # Subsets of a batch are alike, so each row looks first where it last found one of its own.
    witnesses = np.full(len(layout.rows), layout.starts[-2])
    scratch, picks = make_scratch(layout, largest), np.arange(largest)
    for subset in range(len(costs)):
        chosen = features[bounds[subset] : bounds[subset + 1]]
        gather(values, chosen, layout.rows, columns)
        costs[subset] = _cost(
            columns, picks[: len(chosen)], layout, limit, stranger, witnesses, scratch
        )
    return costs


@kernel
def _cost(
    columns: np.ndarray,
    picks: np.ndarray,
    layout: Layout,
    limit: int,
    stranger: np.ndarray,
    witnesses: np.ndarray,
    scratch: Scratch,
) -> int:
    starts, counts, folds, manhattan = layout.starts, layout.counts, layout.folds, layout.manhattan
    size, last = len(picks), len(counts) - 1
    begin, end, margin = starts[last], starts[last + 1], slack(size)
    cost = 0
    for block in range(begin, end, LANES):
        store(stranger, block, splat(INF))
    for segment in range(last):
        for slot in range(starts[segment], starts[segment] + counts[segment]):
            owns = others = splat(INF)
            for block in range(0, begin, LANES):
                distance = distances(columns, size, folds, manhattan, slot, block)
                if starts[segment] <= block < starts[segment + 1]:
                    owns = minimum(owns, distance)
                else:
                    others = minimum(others, distance)
            for block in range(begin, end, LANES):
                distance = distances(columns, size, folds, manhattan, slot, block)
                others = minimum(others, distance)
                store(stranger, block, minimum(load(stranger, block), distance))
            own, other = least(owns), least(others)
            if other * margin < own:
                cost += layout.costs[slot]
            elif not own * margin < other:
                cost += row_cost(columns, picks, slot, layout, scratch)
            if cost >= limit:
                return cost
    for slot in range(begin, begin + counts[last]):
        surely_nearer = splat(stranger[slot] / margin)
        owns = splat(INF)
        block = witnesses[slot]
        for _ in range(begin, end, LANES):
            owns = minimum(owns, distances(columns, size, folds, manhattan, slot, block))
            if less(owns, surely_nearer):
                witnesses[slot] = block
                break
            block = block + LANES if block + LANES < end else begin
        else:
            if stranger[slot] * margin < least(owns):
                cost += layout.costs[slot]
            else:
                cost += row_cost(columns, picks, slot, layout, scratch)
            if cost >= limit:
                return cost
    return cost
