"""The feature store: one row of features per QSM or table row."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.store.outputs import claim_output, replacing
from die1va_dask.store.schema import Schema, Variable, append_rows, write_variables
from die1va_dask.store.tables.text import counted, listing

_SAMPLE = ("sample",)
_CHUNK_VALUES = 2**19

FEATURE_STORE = Schema(
    "feature store",
    1,
    (
        Variable("features", ("sample", "feature"), "float", "feature values; NaN if undefined"),
        Variable("feature", ("feature",), "text", "name of the feature", True),
        Variable("family", ("feature",), "text", "family of the feature", True),
        Variable("tree_id", _SAMPLE, "text", "the tree; its models share it", True),
        Variable("species", _SAMPLE, "text", "the label; empty if unlabelled", True),
        Variable("group", _SAMPLE, "text", "trees that share an outer fold; empty if none", True),
        Variable("source", _SAMPLE, "text", "the QSM's file, or the table's file and row", True),
        Variable("model", _SAMPLE, "int", "index of the QSM within its file", True),
        Variable("name_in_file", _SAMPLE, "text", "the tree's name in a file of several", True),
        Variable("format", _SAMPLE, "text", "the QSM's file format; empty for tables", True),
        Variable("resolution", _SAMPLE, "float", "typical cylinder length, m", True),
        Variable("height", _SAMPLE, "float", "height of the model, m", True),
        Variable("x", _SAMPLE, "float", "position of the stem's base, m", True),
        Variable("y", _SAMPLE, "float", "position of the stem's base, m", True),
        Variable("fields", ("sample", "field"), "text", "the other columns of the user's tables"),
        Variable("field", ("field",), "text", "name of the column", True),
    ),
)


def open_features(path: Path | str) -> xr.Dataset:
    """Open a feature store. The values are read when they are used."""
    return FEATURE_STORE.open(path)


def write_features(dataset: xr.Dataset, path: Path | str, *, overwrite: bool = False) -> None:
    """Save a feature Dataset. A failure leaves `path` as it was."""
    claim_output(path, FEATURE_STORE.kind, overwrite)
    with replacing(path) as draft:
        FEATURE_STORE.save(dataset, draft, {"features": _chunk_shape(dataset.sizes["feature"])})


class RowWriter:
    """Streams rows of features into a new store, holding one chunk at a time."""

    def __init__(self, path: Path, n_features: int) -> None:
        self._path = path
        self._chunk = np.empty(_chunk_shape(n_features))
        self._filled = 0
        empty = FEATURE_STORE.build({"features": self._chunk[:0]}, {})
        write_variables(empty, path, {"features": self._chunk.shape})

    def append(self, row: np.ndarray) -> None:
        self._chunk[self._filled] = row
        self._filled += 1
        if self._filled == len(self._chunk):
            self._flush()

    def finish(self, description: xr.Dataset) -> None:
        """Complete the store with every variable other than `features`."""
        self._flush()
        write_variables(description, self._path)

    def _flush(self) -> None:
        append_rows(self._path, "features", self._chunk[: self._filled])
        self._filled = 0


def _chunk_shape(n_features: int) -> tuple[int, int]:
    """Whole rows, about 4 MB of them."""
    return max(1, _CHUNK_VALUES // n_features), n_features


def field_arrays(fields: Mapping[str, Sequence[str]], n_samples: int) -> dict[str, np.ndarray]:
    """The `fields` and `field` variables, from columns of text."""
    cells = np.array(list(fields.values()), dtype=object).reshape(len(fields), n_samples)
    return {"fields": cells.T, "field": np.array(list(fields), dtype=object)}


def positions_of(features: Sequence[str], names: np.ndarray, holder: object) -> np.ndarray:
    """Where each of `features` is among `names`, all of which `holder` must have."""
    positions = {name: position for position, name in enumerate(names)}
    if lacking := [feature for feature in features if feature not in positions]:
        raise InputError(f"{holder} lacks {counted(len(lacking), 'feature')}: {listing(lacking)}")
    return np.array([positions[feature] for feature in features], int)
