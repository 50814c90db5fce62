"""Rows arranged for vector lanes, and the distance passes that all k-NN kernels share."""

from typing import Any, NamedTuple

import numpy as np

from die1va_dask.compiled import inlined, kernel
from die1va_dask.lanes import absolute, load, multiply_add, padded, splat, where_equal

INF = np.float32(np.inf)
ZERO = np.float32(0)


class Layout(NamedTuple):
    """Slots hold the rows class by class, the largest last, each padded to whole vectors."""

    rows: np.ndarray  # per slot; -1 for padding
    segments: np.ndarray  # per slot
    folds: np.ndarray  # per slot, float32
    costs: np.ndarray  # per slot
    starts: np.ndarray  # per segment, and the end
    counts: np.ndarray  # per segment
    classes: np.ndarray  # per segment
    weights: np.ndarray  # per segment: the weight of a neighbour's vote
    k: int
    manhattan: bool


def arrange(
    labels: np.ndarray,
    folds: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    k: int,
    manhattan: bool,
) -> Layout:
    sizes = np.bincount(labels)
    classes = np.argsort(sizes, kind="stable")
    counts = sizes[classes]
    widths = padded(counts)
    starts = np.concatenate([[0], np.cumsum(widths)])
    rows = np.full(starts[-1], -1)
    for label, start, count in zip(classes, starts, counts, strict=False):
        rows[start : start + count] = np.flatnonzero(labels == label)
    segments = np.repeat(np.arange(len(classes)), widths)
    slot_folds = folds[rows].astype(np.float32)
    arrays = rows, segments, slot_folds, costs[rows], starts, counts, classes, weights[classes]
    return Layout(*arrays, int(k), bool(manhattan))


@kernel
def gather(values: np.ndarray, features: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    """Copy features into the first `columns`, in slot order. Padding is infinitely far away."""
    for column in range(len(features)):
        feature = features[column]
        for slot in range(len(rows)):
            columns[column, slot] = (
                values[feature, np.uint64(rows[slot])] if rows[slot] >= 0 else INF
            )


@inlined
def lengthen(distance: Any, gap: Any, manhattan: bool) -> Any:
    """Add one feature's part to a vector of distances."""
    if manhattan:
        return distance + absolute(gap)
    return multiply_add(gap, gap, distance)


@inlined
def distances(
    columns: np.ndarray, size: int, folds: np.ndarray, manhattan: bool, slot: int, block: int
) -> Any:
    """From `slot` to a block of slots in float32; infinite within its own fold."""
    distance = where_equal(load(folds, block), splat(folds[slot]), splat(INF), splat(ZERO))
    for column in range(size):
        gap = load(columns, (column, block)) - splat(columns[column, slot])
        distance = lengthen(distance, gap, manhattan)
    return distance


@inlined
def slack(size: int) -> Any:
    """A factor beyond which two float32 distances over `size` features surely differ."""
    return np.float32(1 + (size + 4) * 2.0**-22)
