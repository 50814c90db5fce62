"""Preparation: from raw training rows to a clean matrix."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.preparation.correlation import uncorrelated
from die1va_dask.preparation.folds import inner_units, units_per_class
from die1va_dask.preparation.gaps import PUBLISHED_GAPS, GapLimits
from die1va_dask.preparation.matrix import GRID, Matrix
from die1va_dask.preparation.normal import fit_knots, normal_scores, standardise
from die1va_dask.preparation.scaling import FARTHEST, MOST_MISSING
from die1va_dask.preparation.training import Samples, Training

_THRESHOLD = 0.99
_NORMAL_THRESHOLD = 0.999  # ranks agree more readily than values do
_CELLS_PER_BLOCK = 2**16  # fits in cache
_NORMAL_UNIT = 2.0**21  # gives normal scores the magnitude of the grid
_ROUNDING_NOISE = {4: 1e-6, 8: 1e-12}  # by bytes per value, relative to the magnitude
_LEAST_RANGE = np.finfo(float).tiny  # a fraction of less can round to 0


def prepare(
    samples: Samples, rows: np.ndarray, normal: bool = False, limits: GapLimits = PUBLISHED_GAPS
) -> Training:
    """Fit every step on `rows`, and on nothing else. Features end on [0, 1], or as normal scores.

    Normal scores are made before correlations are measured, since on the raw scale one wild tree
    makes all features correlate.
    """
    column_gaps, defined, row_gaps = _count_gaps(samples.X, rows)
    fillable = np.flatnonzero(samples.usable & (column_gaps <= limits.feature * len(rows)))
    rows = _rows_to_train_on(samples, rows, row_gaps > limits.row * defined.sum())
    values, columns, *fitted = _scale(samples.X, rows, fillable, normal)
    if not len(columns):
        raise InputError(
            f"no usable feature is left: among the {len(rows)} training samples each is constant "
            f"or missing in more than {limits.feature:.0%}"
        )
    if normal:
        knots, scores, medians = fit_knots(values)
        values = normal_scores(values, knots, scores)
        standardise(values, scores, _NORMAL_UNIT)
        fitted += [medians / GRID, knots, scores]
    kept = uncorrelated(values, _NORMAL_THRESHOLD if normal else _THRESHOLD)
    matrix = Matrix(values if kept.all() else values[kept], _NORMAL_UNIT if normal else GRID)
    labels, trees = samples.labels[rows], samples.trees[rows]
    units = inner_units(labels, trees, samples.groups[rows])
    if samples.repeats is not None:  # they stay together even where a whole group cannot
        units = inner_units(labels, units, samples.repeats[rows])
    places = rows, columns[kept], samples.names, defined
    parts = tuple(part[kept] for part in fitted)
    dropped = {
        "too many gaps": int(samples.usable.sum()) - len(fillable),
        "constant": len(fillable) - len(columns),
        "excluded or redundant": int((~samples.usable).sum()),
        "near-duplicate": int((~kept).sum()),
    }
    return Training(matrix, labels, trees, units, *places, parts, dropped)


def _scale(
    X: np.ndarray, rows: np.ndarray, columns: np.ndarray, robust: bool
) -> tuple[np.ndarray, ...]:
    """The features that vary, filled and on the grid, with their columns, origins and spans."""
    values = np.empty((len(columns), len(rows)), np.float32)
    kept, low, span = np.empty(len(columns), int), np.empty(len(columns)), np.empty(len(columns))
    end = 0
    for block_columns in _blocks(columns, len(rows)):
        block = _gather(X, rows, block_columns)
        least, most = _fill_gaps(block)
        with np.errstate(over="ignore"):
            ranges = most - least
        noise = _ROUNDING_NOISE[X.itemsize] * np.maximum(abs(least), abs(most))
        varies = (ranges > np.maximum(noise, _LEAST_RANGE)) & (ranges < np.inf)
        block = block if varies.all() else block[varies]
        slots = slice(end, end := end + len(block))
        kept[slots], low[slots], span[slots] = block_columns[varies], least[varies], ranges[varies]
        if robust:
            low[slots], span[slots] = _bulk(block, span[slots])
        block -= low[slots, None]
        with np.errstate(over="ignore"):
            block /= span[slots, None]
        if robust:
            block.clip(-FARTHEST, FARTHEST, out=block)
        np.multiply(block, GRID, out=values[slots], casting="same_kind")
    return values[:end], kept[:end], low[:end], span[:end]


def _bulk(block: np.ndarray, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An origin and a span at which float32 resolves the ordinary trees, whatever the outliers."""
    few = np.sort(block[:, np.linspace(0, block.shape[1] - 1, 9).astype(int)], axis=1)
    spread = few[:, 6] - few[:, 2]
    return few[:, 4], np.where(spread > 0, np.minimum(ranges / FARTHEST, spread) * FARTHEST, ranges)


def _blocks(indices: np.ndarray, depth: int) -> Iterator[np.ndarray]:
    step = max(32, _CELLS_PER_BLOCK // depth)
    return (indices[start : start + step] for start in range(0, len(indices), step))


def _gather(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Columns by rows, in float64. Slicing first keeps the reads close together."""
    slab = X[rows, columns[0] : columns[-1] + 1]
    return slab.T[columns - columns[0]].astype(np.float64, order="C", copy=False)


def _count_gaps(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's gaps, which columns have few, and how many of those each row misses."""
    blocks = list(_blocks(rows, X.shape[1]))
    gaps = np.zeros(X.shape[1], np.int32)
    packed = []
    for block in blocks:
        missing = ~np.isfinite(X[block])
        packed.append(np.packbits(missing, axis=1))
        if packed[-1].any():
            gaps += missing.sum(axis=0, dtype=np.int32)
    defined = gaps <= MOST_MISSING * len(rows)
    row_gaps = np.bitwise_count(np.concatenate(packed) & np.packbits(defined)).sum(axis=1)
    return gaps, defined, row_gaps


def _rows_to_train_on(samples: Samples, rows: np.ndarray, gappy: np.ndarray) -> np.ndarray:
    """Leave out rows with many gaps, unless that would leave their class under two trees."""
    labels = samples.labels[rows]
    left = np.zeros(labels.max() + 1, int)
    if not gappy.all():
        counts = units_per_class(labels[~gappy], samples.trees[rows][~gappy])
        left[: len(counts)] = counts
    return rows[~gappy | (left[labels] < 2)]


def _fill_gaps(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put each feature's median in its gaps, and give its least and greatest value."""
    least, most = block.min(axis=1), block.max(axis=1)
    gappy = np.flatnonzero(~(np.isfinite(least) & np.isfinite(most)))
    if len(gappy):
        part = block[gappy]
        present = np.isfinite(part)
        ordered = np.sort(np.where(present, part, np.inf), axis=1)
        count, each = present.sum(axis=1), np.arange(len(gappy))
        ordered[count == 0] = 0
        median = (ordered[each, (count - 1) // 2] + ordered[each, count // 2]) / 2
        block[gappy] = np.where(present, part, median[:, None])
        least[gappy], most[gappy] = ordered[:, 0], ordered[each, count - 1]
    return least, most
