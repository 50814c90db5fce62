"""Samples as they come, and as a search reads them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.preparation.folds import units_per_class, whole_units
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.scaling import Scaling
from die1va_dask.preparation.splits import Round

ALL_SPECIES = -1
"""In place of one species against the rest: the multi-class problem."""

DROP_REASONS = ("too many gaps", "constant", "excluded or redundant", "near-duplicate")


@dataclass(frozen=True)
class Samples:
    """Raw rows, with codes from 0 for their class, tree and group (-1: no group)."""

    X: Any
    """A numpy array or, until a task has read it, a Dask array over a store."""
    labels: np.ndarray
    trees: np.ndarray
    groups: np.ndarray
    usable: np.ndarray
    """A mask of the columns that may be chosen."""
    names: np.ndarray | None = None
    repeats: np.ndarray | None = None
    """Codes of the groups that are one tree under several ids."""

    def __sizeof__(self) -> int:
        return self.X.nbytes if isinstance(self.X, np.ndarray) else self.labels.nbytes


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
    names: np.ndarray | None
    defined: np.ndarray
    """For each raw column: its name, and whether it has few gaps."""
    fitted: tuple[np.ndarray, ...] = ()
    """The arrays of a `Scaling`, for every feature of the matrix."""
    dropped: dict[str, int] = field(default_factory=dict)
    """How many features preparation left out, by reason."""
    rounds: tuple[Round, ...] = ()
    """Inner splits that the caller fixed."""

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def scaling(self, features: np.ndarray) -> Scaling:
        low, span, *rest = (part[features] for part in self.fitted)
        rest = rest or [self.matrix.medians(features)]
        return Scaling(self.columns[features], low, span, *rest)

    def __sizeof__(self) -> int:
        return self.matrix.values.nbytes


def labels_for(labels: np.ndarray, species: int) -> np.ndarray:
    return labels if species == ALL_SPECIES else (labels == species).astype(int)


def unprepared(samples: Samples) -> Training:
    """All rows and columns as they are. Groups stay whole."""
    rows, width = samples.X.shape
    units = whole_units(samples.trees, samples.groups)
    if samples.groups.max() >= 0 and 1 in units_per_class(samples.labels, units):
        raise InputError("a class lies within one group, so no fold could both learn and test it")
    places = np.arange(rows), np.arange(width), samples.names, np.ones(width, bool)
    return Training(Matrix.of(samples.X), samples.labels, samples.trees, units, *places)
