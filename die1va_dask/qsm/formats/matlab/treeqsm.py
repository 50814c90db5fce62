"""Find TreeQSM's models, of any generation, among the variables of a MATLAB file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.assembly import from_matrix, from_numbered_rows, is_treeqsm_matrix
from die1va_dask.qsm.formats.dialects import HEADERLESS
from die1va_dask.qsm.formats.matlab.naming import Origin, name_trees
from die1va_dask.qsm.model import QSM, NotAModel
from die1va_dask.tables.matlab.variables import read_variables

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
    models: list[QSM] = []
    origins: list[Origin] = []
    blur = 0.0
    # TreeQSM saves its best model again, in a variable beside that of the others.
    earlier: dict[tuple[float, ...], list[QSM]] = defaultdict(list)
    for records in _records_by_variable(variables):
        first_new = len(models)
        for record in filter(_is_model, records):
            cylinder = _field(record, "cylinder") or record
            model = _from_fields(cylinder)
            blur = max(blur, _precision(cylinder.get("start")))
            if not any(_is_copy(model, other) for other in earlier[_outline(model)]):
                inputs = _field(_field(record, "rundata"), "inputs")
                models.append(model)
                origins.append(Origin(_label(inputs.get("name")), _label(inputs.get("tree"))))
        for model in models[first_new:]:
            earlier[_outline(model)].append(model)
    if not models:
        for name, value in variables.items():
            if is_treeqsm_matrix(matrix := np.atleast_2d(_numbers(value))):
                models.append(from_matrix(matrix, "treeqsm-matrix"))
                origins.append(Origin(name, ""))
    if not models:
        raise NotAModel(f"this MATLAB file has no cylinders; it holds {_listing(variables)}")
    return name_trees(models, origins, blur)


def _may_hold_cylinders(name: str, shape: tuple[int, ...] | None) -> bool:
    return shape is None or name in _CYLINDER_FIELDS or (len(shape) == 2 and shape[1] in HEADERLESS)


def _records_by_variable(variables: Record) -> Iterator[Iterable[Record]]:
    """The variables themselves (TreeQSM 2.0, `save -struct`), then the structs in each."""
    yield [variables]
    for name, value in variables.items():
        if name != "cylinder" or not isinstance(value, dict):
            yield _structs(value)


def _is_model(record: Record) -> bool:
    return bool(_field(record, "cylinder")) or {"radius", "axis"} <= set(record) or "Rad" in record


def _precision(start: Any) -> float:
    """The last digit of the coordinates: half a metre for a northing in single precision."""
    return float(np.spacing(np.abs(_numbers(start)).max(initial=0)))


def _outline(qsm: QSM) -> tuple[float, ...]:
    """The same for copies, and for few other models."""
    return (*qsm.position, qsm.radius.sum(), qsm.length.sum())


def _is_copy(one: QSM, other: QSM) -> bool:
    fields = ("radius", "length", "start", "axis", "parent")
    return all(np.array_equal(getattr(one, field), getattr(other, field)) for field in fields)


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
