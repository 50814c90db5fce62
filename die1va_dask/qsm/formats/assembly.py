"""Build models from the columns of a cylinder table, whichever way it numbers its rows."""

from collections.abc import Mapping

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.dialects import HEADERLESS
from die1va_dask.qsm.model import QSM, check_count, refuse_rows

Columns = dict[str, np.ndarray]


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
    first_row = 0 if (parent == -1).any() else 1
    if first_row == 0 and format == "treeqsm-text":
        format = "pytlidar"
    if extension is not None:  # Both write 0 for none.
        extension = np.where(extension == 0, -1, extension.astype(np.float64) - first_row)
    qsm = _model(columns | {"parent": parent - first_row}, extension, format, name)
    if qsm.extension is not None:
        stray = (qsm.extension >= 0) & (qsm.parent[qsm.extension] != np.arange(len(parent)))
        if stray.mean() > 0.25:
            raise InputError("parents and extensions disagree; were rows sorted or removed?")
    return qsm


def from_identified_rows(columns: Columns, format: str, name: str | None = None) -> QSM:
    """Parents are ids. Rows are put in the order of their ids, so the file's order is no matter."""
    check_count(len(columns["id"]))
    if (columns["id"][1:] < columns["id"][:-1]).any():
        by_id = np.argsort(columns["id"])
        columns = {field: values[by_id] for field, values in columns.items()}
    ids, parent = columns["id"], columns["parent"]
    if (repeated := ids[1:] == ids[:-1]).any():
        raise InputError(f"several cylinders of one tree have the id {ids[1:][repeated][0]:.15g}")
    rows = _nearest_rows(ids, parent)
    known = ids[rows] == parent
    # A root's parent is 0, -1 or empty, unless that is some cylinder's id; one mark to a file.
    marks = np.where(np.isnan(unknown := parent[~known]), -1, unknown)
    if (lost := (marks != marks[:1]) | ((marks != 0) & (marks != -1))).any():
        row = np.flatnonzero(~known)[lost.argmax()]
        raise InputError(
            f"the parent of the cylinder with id {ids[row]:.15g} ({parent[row]:.15g}) "
            "is not in the file; are rows missing?"
        )
    return _model(columns | {"parent": np.where(known, rows, -1)}, None, format, name)


def _nearest_rows(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted id is among the sorted `ids`, if it is there at all."""
    rows = np.maximum(np.arange(-1, len(ids) - 1), 0)
    elsewhere = np.flatnonzero(ids[rows] != wanted)  # Most parents are in the row above.
    rows[elsewhere] = np.minimum(np.searchsorted(ids, wanted[elsewhere]), len(ids) - 1)
    return rows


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
    return QSM(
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
