"""Find TreeQSM's models, of any generation, among the variables of a MATLAB file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.assembly import from_matrix, from_numbered_rows, is_treeqsm_matrix
from die1va_dask.qsm.formats.dialects import HEADERLESS
from die1va_dask.qsm.formats.matlab.variables import read_variables
from die1va_dask.qsm.model import QSM, NotAModel

Record = dict[str, Any]

# Our field, then its name from TreeQSM 2.3 on and in TreeQSM 2.0. The first five are needed.
_COLUMNS = (
    ("radius", "radius", "Rad"),
    ("length", "length", "Len"),
    ("start", "start", "Sta"),
    ("axis", "axis", "Axe"),
    ("parent", "parent", "CPar"),
    ("extension", "extension", "CExt"),
    ("added", "added", "Added"),
    ("branch", "branch", "BoC"),
    ("order", "BranchOrder", "BoC"),
)
_CYLINDER_FIELDS = {name for names in _COLUMNS for name in names[1:]}


def is_matlab(head: bytes) -> bool:
    return head.startswith(b"MATLAB ") or head[124:128] in (b"\0\1IM", b"\1\0MI")


def read_matlab(file: BinaryIO) -> list[QSM]:
    variables = read_variables(file, _may_hold_cylinders)
    models, origins = [], []
    for record in _records(variables):
        cylinder = _field(record, "cylinder") or record
        if cylinder is not record or {"radius", "axis"} <= record.keys() or "Rad" in record:
            models.append(_from_fields(cylinder))
            inputs = _field(_field(record, "rundata"), "inputs")
            origins.append((_label(inputs.get("name")), _label(inputs.get("tree"))))
    if not models:
        for name, value in variables.items():
            if is_treeqsm_matrix(matrix := np.atleast_2d(_numbers(value))):
                models.append(from_matrix(matrix, "treeqsm-matrix"))
                origins.append((name, ""))
    if not models:
        raise NotAModel(f"this MATLAB file has no cylinders; it holds {_listing(variables)}")
    return _name_trees(models, origins)


def _may_hold_cylinders(name: str, shape: tuple[int, ...] | None) -> bool:
    return shape is None or name in _CYLINDER_FIELDS or (len(shape) == 2 and shape[1] in HEADERLESS)


def _records(variables: Record) -> Iterator[Record]:
    """The variables themselves (TreeQSM 2.0, `save -struct`), then every struct among them."""
    yield variables
    for name, value in variables.items():
        if name != "cylinder" or not isinstance(value, dict):
            yield from _structs(value)


def _structs(value: Any) -> Iterator[Record]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for cell in value:
            yield from _structs(cell)


def _field(record: Record, name: str) -> Record:
    """A field that is one struct, or an empty record."""
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def _numbers(value: Any) -> np.ndarray:
    """Real numbers as an array, which is empty for anything else."""
    array = np.asarray(value if isinstance(value, np.ndarray | int | float) else [])
    return array if array.dtype.kind in "biuf" else np.empty(0)


def _listing(record: Record) -> str:
    return ", ".join(ascii(name).strip("'")[:40] for name in list(record)[:15]) or "nothing"


def _label(value: Any) -> str:
    if (number := _numbers(value)).size == 1:
        return f"{number.item():.15g}"
    return value if isinstance(value, str) else ""


def _from_fields(cylinder: Record) -> QSM:
    old = "Rad" in cylinder
    columns: dict[str, np.ndarray] = {}
    for index, (field, *names) in enumerate(_COLUMNS):
        values = np.atleast_2d(_numbers(cylinder.get(names[old])))
        if values.size:
            if names[old] == "BoC" and values.shape == (len(columns["radius"]), 3):
                values = values[:, int(field == "order")]
            columns[field] = values if field in ("start", "axis") else values.ravel()
        elif index < 5:
            raise InputError(f"the model has no {names[old]}; it holds {_listing(cylinder)}")
    return from_numbered_rows(columns, "treeqsm-2.0" if old else "treeqsm")


def _name_trees(models: list[QSM], origins: list[tuple[str, str]]) -> list[QSM]:
    """Name the trees if there are several, by TreeQSM's run name or else its tree number.

    A run's name can also count the models of one tree, so under one tree number, a new name is a
    new tree only if it stands elsewhere or has another height.
    """
    trees: dict[tuple[str, str], QSM] = {}
    tree_of: dict[tuple[str, str], tuple[str, str]] = {}
    for model, origin in zip(models, origins, strict=True):
        if origin not in tree_of:
            same = (key for key in trees if key[1] == origin[1] and _alike(trees[key], model))
            tree_of[origin] = next(same, origin)
            trees.setdefault(tree_of[origin], model)
    if len(trees) == 1:
        return models
    for label in (lambda key: key[0], lambda key: key[1], "_".join):
        if len({label(key) for key in trees} - {""}) == len(trees):
            break
    return [
        replace(model, name=label(tree_of[origin]))
        for model, origin in zip(models, origins, strict=True)
    ]


def _alike(one: QSM, other: QSM) -> bool:
    near = np.hypot(*(one.position - other.position)[:2]) < 0.2
    return bool(near and abs(one.height - other.height) < 0.05 * one.height)
