"""Read numbers, text and structs from MATLAB 7.3 files, which are HDF5."""

from collections.abc import Callable, Container
from typing import Any, BinaryIO

import h5py
import numpy as np

from die1va_dask.qsm.model import MAX_CYLINDERS, check_count

DAMAGE = (OSError, ValueError, LookupError, TypeError, RuntimeError, OverflowError)
_DEEPEST = 6  # References can form loops.


def read_variables(
    file: BinaryIO, fields: Container[str], wants: Callable[[str, tuple[int, ...]], bool]
) -> dict[str, Any]:
    """As `mat5.read_variables`."""
    with h5py.File(file, "r") as root:
        nodes = {name: root[name] for name in root if not name.startswith("#")}
        return {
            name: None
            if _is_array(node) and not wants(name, node.shape[::-1])
            else _value(node, fields, 0)
            for name, node in nodes.items()
        }


def _is_array(node: h5py.HLObject) -> bool:
    return isinstance(node, h5py.Dataset) and node.dtype.kind in "fiub"


def _is_references(node: h5py.HLObject) -> bool:
    return isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype) is not None


def _class(node: h5py.HLObject) -> str:
    return str(np.asarray(node.attrs.get("MATLAB_class", ""), str))


def _read(node: h5py.Dataset) -> np.ndarray:
    if node.size > 17 * MAX_CYLINDERS:
        check_count(node.size)
    return np.asarray(node).T


def _value(node: h5py.HLObject, fields: Container[str], depth: int) -> Any:
    if depth > _DEEPEST or "MATLAB_empty" in node.attrs:
        return None
    if _is_array(node):
        values = _read(node)
        return "".join(map(chr, values.ravel().tolist())) if _class(node) == "char" else values
    if isinstance(node, h5py.Group):
        return _records(node, fields, depth + 1)
    if not _is_references(node):
        return None
    records: list[dict[str, Any]] = []
    for reference in _read(node).ravel(order="F"):
        if isinstance(cell := node.file[reference], h5py.Group):
            records += _records(cell, fields, depth + 1)
        elif "MATLAB_empty" not in cell.attrs:
            return None
    return records


def _records(group: h5py.Group, fields: Container[str], depth: int) -> list[dict[str, Any]]:
    """In an array of structs, each field is a classless array of references."""
    unread = dict.fromkeys(group)
    members = {name: group[name] for name in unread if name in fields}
    if members and all(_is_references(each) and not _class(each) for each in members.values()):
        references = zip(*(_read(each).ravel(order="F") for each in members.values()), strict=True)
        rows = [[group.file[reference] for reference in row] for row in references]
    else:
        rows = [list(members.values())]
    return [
        unread | {k: _value(node, fields, depth) for k, node in zip(members, row, strict=True)}
        for row in rows
    ]
