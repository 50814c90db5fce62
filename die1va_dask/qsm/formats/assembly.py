"""Build models from the columns of a cylinder table, whichever way it numbers its rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.bridges import find_bridges
from die1va_dask.qsm.formats.dialects import HEADERLESS
from die1va_dask.qsm.formats.linking import parents_by_id, parents_by_place, refuse_lost_children
from die1va_dask.qsm.formats.rounding import refuse_rounded_ends, restore_starts
from die1va_dask.qsm.model import QSM, check_count, refuse_rows

Columns = dict[str, np.ndarray]
# The formats that can hold a model of TreeQSM's without its `added` column
_TREEQSM_EXPORTS = ("cylinder-csv", "treeqsm", "treeqsm-2.0", "treeqsm-text", "pytlidar", "treeml")


@contextmanager
def naming_tree(name: str | None) -> Iterator[None]:
    """Say which tree of a file a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"tree {name}: {error}" if name else str(error)) from None


def gather_vectors(columns: Mapping[str, np.ndarray]) -> Columns:
    """Join `start_x`, `start_y` and `start_z` into `start`, and so on."""
    gathered = dict(columns)
    for field in ("start", "end", "axis"):
        if f"{field}_x" in gathered:
            gathered[field] = np.column_stack([gathered.pop(f"{field}_{axis}") for axis in "xyz"])
    return gathered


def is_treeqsm_matrix(matrix: np.ndarray) -> bool:
    """Whether unnamed numbers are laid out as TreeQSM's cylinders, and not, say, a point cloud."""
    if matrix.ndim != 2 or matrix.shape[1] not in HEADERLESS or not len(matrix):
        return False
    head = matrix[:100].astype(np.float64)
    axes, links = head[:, 5:8], head[:, 8:10]
    with np.errstate(invalid="ignore", over="ignore"):
        fits = (np.abs((axes * axes).sum(axis=1) - 1) < 0.05) & (links % 1 == 0).all(axis=1)
    return bool(fits.mean() >= 0.2)  # Simplified models have many axes that are not unit vectors.


def from_matrix(matrix: np.ndarray, format: str) -> QSM:
    columns = dict(zip(HEADERLESS[matrix.shape[1]], matrix.T, strict=True))
    return from_numbered_rows(gather_vectors(columns), format)


def from_numbered_rows(columns: Columns, format: str, name: str | None = None) -> QSM:
    """Parents are row numbers: from 1 in TreeQSM, from 0 in PyTLidar, whose root has -1."""
    parent, extension = columns["parent"].astype(np.float64), columns.get("extension")
    if extension is not None and _numbers_its_own_row(extension, parent):
        return from_identified_rows(columns | {"id": extension.astype(np.float64)}, format, name)
    first_row = 0 if (parent == -1).any() else 1
    if first_row == 0 and format == "treeqsm-text":
        format = "pytlidar"
    if extension is not None:  # Both write 0 for none.
        extension = np.where(extension == 0, -1, extension.astype(np.float64) - first_row)
    qsm = _model(columns | {"parent": parent - first_row}, extension, format, name)
    if qsm.extension is not None:
        stray = (qsm.extension >= 0) & (qsm.parent[qsm.extension] != np.arange(len(parent)))
        if stray.any():
            raise InputError("parents and extensions disagree; were rows sorted or removed?")
    return qsm


def _numbers_its_own_row(extension: np.ndarray, parent: np.ndarray) -> bool:
    """rTwig writes each cylinder's id as its extension. True extensions are 0 at the tips."""
    return bool(extension.shape == parent.shape and (extension > 0).all() and 1 in extension)


def from_identified_rows(columns: Columns, format: str, name: str | None = None) -> QSM:
    """Parents are ids. Rows are put in the order of their ids, so the file's order is no matter."""
    check_count(len(columns["id"]))
    if (columns["id"][1:] < columns["id"][:-1]).any():
        by_id = np.argsort(columns["id"])
        columns = {field: values[by_id] for field, values in columns.items()}
    ids = columns["id"]
    if (repeated := ids[1:] == ids[:-1]).any():
        raise InputError(f"several cylinders of one tree have the id {ids[1:][repeated][0]:.15g}")
    # arbor numbers nodes, and can renumber the parents without the ids.
    by_place = format == "arbor"
    parent = parents_by_place(columns) if by_place else parents_by_id(ids, columns["parent"])
    refuse_lost_children(columns, parent)
    return _model(columns | {"parent": parent}, None, format, name)


def _model(columns: Columns, extension: np.ndarray | None, format: str, name: str | None) -> QSM:
    axis, length = columns.get("axis"), columns.get("length")
    if axis is None:
        with np.errstate(invalid="ignore", over="ignore"):
            axis = columns["end"] - columns["start"]
            distance = np.sqrt(np.einsum("ij,ij->i", axis, axis))
        refuse_rows(~np.isfinite(distance), "has a missing or non-finite start or end")
        axis[distance == 0] = (0, 0, 1)
        length = distance if length is None else length
    assert length is not None
    # Where only orders are given, a branch goes on as long as its order does.
    branch = columns.get("branch", columns.get("order") if extension is None else None)
    qsm = QSM(
        radius=columns["radius"],
        length=length,
        start=columns["start"],
        axis=axis,
        parent=columns["parent"],
        branch=branch,
        extension=extension,
        order=columns.get("order"),
        added=columns.get("added"),
        format=format,
        name=name,
    )
    if "end" in columns:
        refuse_rounded_ends(qsm, columns["end"])
    if qsm.added is None and format in _TREEQSM_EXPORTS:
        bridges = find_bridges(qsm, columns.get("unmodified_radius"))
        qsm = qsm if bridges is None else replace(qsm, added=bridges)
    return restore_starts(qsm)
