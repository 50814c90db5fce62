"""The definition of a k-NN vote: float64 distances, summed in the order of the feature numbers."""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import (
    WIDE_LANES,
    count_bits,
    equal,
    least,
    less,
    load,
    load_wide,
    lowest_bit,
    minimum,
    splat,
    store,
    where_equal,
)
from die1va_dask.scoring.neighbours.layout import Layout, gather, lengthen
from die1va_dask.scoring.problem import SHARES


class Scratch(NamedTuple):
    query: np.ndarray  # per column
    distance: np.ndarray  # per slot
    best: np.ndarray  # the k least distances
    nearest: np.ndarray  # per segment
    votes: np.ndarray  # per segment
    tied: np.ndarray  # per segment


@kernel
def make_scratch(layout: Layout, columns: int) -> Scratch:
    segments = len(layout.counts)
    return Scratch(
        np.zeros(columns),
        np.zeros(len(layout.rows)),
        np.zeros(layout.k),
        np.zeros(segments),
        np.zeros(segments),
        np.zeros(segments),
    )


@kernel
def vote(
    columns: np.ndarray, picks: np.ndarray, fold: float, layout: Layout, scratch: Scratch
) -> None:
    """Fill `scratch.votes` and `scratch.nearest` for `scratch.query`, leaving out `fold`."""
    query, distance, best, nearest, votes, tied = scratch
    starts, folds, k, manhattan = layout.starts, layout.folds, layout.k, layout.manhattan
    radius = np.inf
    for segment in range(len(votes)):
        low = splat(np.inf)
        for block in range(starts[segment], starts[segment + 1], WIDE_LANES):
            sums = where_equal(load_wide(folds, block), splat(fold), splat(np.inf), splat(0.0))
            for column in picks:
                gap = load_wide(columns, (column, block)) - splat(query[column])
                sums = lengthen(sums, gap, manhattan)
            store(distance, block, sums)
            low = minimum(low, sums)
        nearest[segment] = least(low)
        radius = min(radius, nearest[segment])
    if k > 1:
        radius = _kth_least(distance, best)
    edge = splat(radius)
    places, all_tied = float(k), 0
    for segment in range(len(votes)):
        inside = on_edge = 0
        if nearest[segment] <= radius < np.inf:
            for block in range(starts[segment], starts[segment + 1], WIDE_LANES):
                inside += count_bits(less(load(distance, block), edge))
                on_edge += count_bits(equal(load(distance, block), edge))
        votes[segment], tied[segment] = inside, on_edge
        places -= inside
        all_tied += on_edge
    # Neighbours that are equally near share the places that are left.
    top = 0.0
    for segment in range(len(votes)):
        votes[segment] += places * tied[segment] / max(all_tied, 1)
        top = max(top, votes[segment] * layout.weights[segment])
    if k > 1 or all_tied == 0:
        winners = 0
        for segment in range(len(votes)):
            votes[segment] = votes[segment] * layout.weights[segment] >= top * (1 - 1e-12)
            winners += int(votes[segment])
        for segment in range(len(votes)):
            votes[segment] /= winners


@kernel
def _kth_least(distance: np.ndarray, best: np.ndarray) -> float:
    """The k-th least distance, or the greatest finite one if there are fewer."""
    k = len(best)
    for place in range(k):
        best[place] = np.inf
    for block in range(0, len(distance), WIDE_LANES):
        bits = less(load(distance, block), splat(best[k - 1]))
        while bits:
            value = distance[block + lowest_bit(bits)]
            bits &= bits - 1
            for place in range(k):
                best[place], value = min(best[place], value), max(best[place], value)
    while k > 1 and best[k - 1] == np.inf:
        k -= 1
    return best[k - 1]


@kernel
def row_cost(
    columns: np.ndarray, picks: np.ndarray, slot: int, layout: Layout, scratch: Scratch
) -> int:
    """What one row adds to the loss."""
    for column in picks:
        scratch.query[column] = columns[column, slot]
    vote(columns, picks, np.float64(layout.folds[slot]), layout, scratch)
    wrong = 1 - scratch.votes[layout.segments[slot]]
    return layout.costs[slot] // SHARES * round(wrong * SHARES)


@kernel
def exact_costs(
    values: np.ndarray, features: np.ndarray, bounds: np.ndarray, layout: Layout, limit: int
) -> np.ndarray:
    costs = np.zeros(len(bounds) - 1, np.int64)
    for subset in range(len(costs)):
        size = bounds[subset + 1] - bounds[subset]
        columns = np.empty((size, len(layout.rows)), np.float32)
        gather(values, features[bounds[subset] : bounds[subset + 1]], layout.rows, columns)
        scratch, picks = make_scratch(layout, size), np.arange(size)
        for slot in range(len(layout.rows)):
            if layout.rows[slot] >= 0 and costs[subset] < limit:
                costs[subset] += row_cost(columns, picks, slot, layout, scratch)
    return costs


@kernel
def judge_queries(
    points: np.ndarray, queries: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray]:
    """For new rows: each class's vote, and the distance to its nearest training row."""
    picks = np.arange(len(points))
    columns = np.empty((len(points), len(layout.rows)), np.float32)
    gather(points, picks, layout.rows, columns)
    scratch = make_scratch(layout, len(points))
    votes = np.empty((len(queries), len(layout.counts)))
    nearest = np.empty((len(queries), len(layout.counts)))
    for query in range(len(queries)):
        for column in picks:
            scratch.query[column] = queries[query, column]
        vote(columns, picks, -1.0, layout, scratch)
        for segment, label in enumerate(layout.classes):
            votes[query, label] = scratch.votes[segment]
            nearest[query, label] = scratch.nearest[segment]
    return votes, nearest
