"""Preparation: from raw training rows to a clean matrix on [0, 1]."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.preparation.correlation import uncorrelated
from die1va_dask.preparation.folds import units_per_class, whole_units
from die1va_dask.preparation.matrix import GRID, Matrix
from die1va_dask.preparation.normal import fit_knots, normal_scores
from die1va_dask.preparation.scaling import MOST_MISSING, Scaling

ALL_SPECIES = -1
"""In place of one species against the rest: the multi-class problem."""

_CELLS_PER_BLOCK = 2**16  # fits in cache
_NORMAL_UNIT = 2.0**21  # gives normal scores the magnitude of the grid
_ROUNDING_NOISE = {4: 1e-6, 8: 1e-12}  # by bytes per value, relative to the magnitude


@dataclass(frozen=True)
class Samples:
    """Raw rows, with codes from 0 for their class, tree and group (-1: no group)."""

    X: np.ndarray
    labels: np.ndarray
    trees: np.ndarray
    groups: np.ndarray
    usable: np.ndarray
    """A mask of the columns that may be chosen."""
    names: np.ndarray | None = None

    def __sizeof__(self) -> int:
        return self.X.nbytes


@dataclass(frozen=True)
class Training:
    matrix: Matrix
    labels: np.ndarray
    trees: np.ndarray
    units: np.ndarray
    """Rows with one code share an inner fold."""
    rows: np.ndarray
    columns: np.ndarray
    """Where the matrix's rows and features stand in the raw samples."""
    low: np.ndarray
    span: np.ndarray
    names: np.ndarray | None
    width: int
    """The names and the number of the raw columns."""
    seconds: float = 0.0
    """What preparing it took."""
    bends: tuple[np.ndarray, ...] = ()
    """If the matrix holds normal scores: each feature's median on [0, 1], knots and scores."""
    folds: np.ndarray | None = None
    """Inner folds that the caller fixed."""

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def __sizeof__(self) -> int:
        return self.matrix.values.nbytes

    @property
    def normal(self) -> "Training":
        """The same features as normal scores."""

        def convert() -> tuple[Matrix, tuple[np.ndarray, ...]]:
            values = self.matrix.values
            knots, scores, medians = fit_knots(values)
            matrix = Matrix(normal_scores(values, knots, scores * _NORMAL_UNIT), _NORMAL_UNIT)
            return matrix, (medians / self.matrix.unit, knots, scores)

        matrix, bends = self.matrix.remember("normal", convert)
        return replace(self, matrix=matrix, bends=bends)

    def scaling(self, features: np.ndarray) -> Scaling:
        fitted = [part[features] for part in self.bends] or [
            np.median(self.matrix.take(features), axis=0)
        ]
        return Scaling(self.columns[features], self.low[features], self.span[features], *fitted)


def labels_for(labels: np.ndarray, species: int) -> np.ndarray:
    return labels if species == ALL_SPECIES else (labels == species).astype(int)


def prepare(samples: Samples, rows: np.ndarray) -> Training:
    """Fit every preparation step on `rows`, and on nothing else."""
    X, start = samples.X, time.perf_counter()
    defined, row_gaps = _count_gaps(X, rows)
    rows = _rows_to_train_on(samples, rows, row_gaps > MOST_MISSING * defined.sum())
    columns = np.flatnonzero(defined & samples.usable)
    values = np.empty((len(columns), len(rows)), np.float32)
    kept, low, span = np.empty(len(columns), int), np.empty(len(columns)), np.empty(len(columns))
    end = 0
    for block_columns in _blocks(columns, len(rows)):
        block = _gather(X, rows, block_columns)
        least, most = _fill_gaps(block)
        varies = most - least > _ROUNDING_NOISE[X.itemsize] * np.maximum(abs(least), abs(most))
        slots = slice(end, end := end + varies.sum())
        kept[slots], low[slots], span[slots] = (
            a[varies] for a in (block_columns, least, most - least)
        )
        block = block if varies.all() else block[varies]
        block -= low[slots, None]
        np.multiply(block, GRID / span[slots, None], out=values[slots], casting="same_kind")
    if not end:
        raise InputError(
            f"no usable feature is left: among the {len(rows)} training samples each is constant "
            "or missing in more than 10%"
        )
    distinct = np.flatnonzero(uncorrelated(values[:end]))
    matrix = Matrix(values if len(distinct) == len(values) else values[distinct], GRID)
    labels = samples.labels[rows]
    units = _inner_units(labels, samples.trees[rows], samples.groups[rows])
    origin = kept[distinct], low[distinct], span[distinct], samples.names, X.shape[1]
    return Training(
        matrix, labels, samples.trees[rows], units, rows, *origin, time.perf_counter() - start
    )


def unprepared(samples: Samples) -> Training:
    """All rows and columns as they are. Groups stay whole."""
    rows, width = samples.X.shape
    units = (
        whole_units(samples.trees, samples.groups) if samples.groups.max() >= 0 else samples.trees
    )
    origin = np.arange(width), np.zeros(width), np.ones(width), samples.names, width
    return Training(
        Matrix.of(samples.X), samples.labels, samples.trees, units, np.arange(rows), *origin
    )


def _blocks(indices: np.ndarray, depth: int) -> Iterator[np.ndarray]:
    step = max(32, _CELLS_PER_BLOCK // depth)
    return (indices[start : start + step] for start in range(0, len(indices), step))


def _gather(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Columns by rows, in float64. Slicing first keeps the reads close together."""
    slab = X[rows, columns[0] : columns[-1] + 1]
    return slab.T[columns - columns[0]].astype(np.float64, order="C", copy=False)


def _count_gaps(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which columns are defined often enough, and how many of those each row misses."""
    blocks = list(_blocks(rows, X.shape[1]))
    gaps = np.zeros(X.shape[1], np.int32)
    packed = []
    for block in blocks:
        missing = ~np.isfinite(X[block])
        packed.append(np.packbits(missing, axis=1))
        if packed[-1].any():
            gaps += missing.sum(axis=0, dtype=np.int32)
    defined = gaps <= MOST_MISSING * len(rows)
    return defined, np.bitwise_count(np.concatenate(packed) & np.packbits(defined)).sum(axis=1)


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


def _inner_units(labels: np.ndarray, trees: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Whole groups if every class spans several, otherwise whole trees."""
    if groups.max() >= 0:
        units = whole_units(trees, groups)
        if 1 not in units_per_class(labels, units):
            return units
    return trees
