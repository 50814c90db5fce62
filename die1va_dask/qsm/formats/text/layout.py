"""Recognise a cylinder table from the first lines of a text file."""

import csv
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.assembly import is_treeqsm_matrix
from die1va_dask.qsm.formats.dialects import (
    HEADERLESS,
    Dialect,
    closest_dialect,
    column_names,
    columns_named,
)
from die1va_dask.qsm.model import NotAModel

LINE_END = re.compile(r"\r*\n|\r")
HEAD_LINES = 30  # The table must begin within these.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: dict[str, int]  # Where each field is
    first_line: int  # Of the cylinders, from 0
    delimiter: str  # A space stands for any run of spaces.
    decimal: str


def recognise_layout(lines: list[str]) -> Layout:
    for number, line in enumerate(lines):
        delimiter = max("\t;", key=line.count)
        if line.count(delimiter) < 5:
            delimiter = "," if line.count(",") >= 5 and not re.search(r"\d \d", line) else " "
        header = _cells(line, delimiter)
        if len(header) < 6:
            continue
        headed = sum(bool(_NUMBER.fullmatch(cell)) for cell in header) < len(header) / 2
        if headed:
            names = column_names(header)
            if len(closest_dialect(names)[1]) > 3:
                continue
        rows = [_cells(each, delimiter) for each in lines[number + headed :][:4]]
        rows = [row for row in rows if row]
        if not headed and not (names := _unnamed_columns(rows)):
            break
        if rows and len(rows[0]) == len(names) + 1:  # R leaves row names without a header.
            names = ["", *names]
        dialect, columns = _find_columns(tuple(names))
        cells = [row[column] for row in rows for column in columns.values() if column < len(row)]
        decimal = "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."
        return Layout(dialect, columns, number + headed, delimiter, decimal)
    raise NotAModel(_what_else(lines))


def _cells(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without empty ones at its end."""
    cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


@lru_cache(maxsize=64)
def _find_columns(names: tuple[str, ...]) -> tuple[Dialect, dict[str, int]]:
    dialect, lacking = closest_dialect(names)
    if lacking:
        raise InputError(
            f"this looks like a cylinder table, but it has no column {' or '.join(lacking)} "
            "(lengths must be in metres)"
        )
    columns = {}
    for field, headers in (dialect.needed | dialect.optional).items():
        found = columns_named(headers, names)
        if len(found) > 1 and not dialect.repeats_names:
            raise InputError(f"{len(found)} columns are named {headers.replace('|', ' or ')}")
        if found:
            columns[field] = found[0]
    return dialect, columns


def _unnamed_columns(rows: list[list[str]]) -> list[str]:
    """TreeQSM's names for a table without a header, if the numbers fit them."""
    width = len(rows[0])
    matrix = np.array([[to_number(cell) for cell in row] for row in rows if len(row) == width])
    numbered = matrix[0, 0] in (0, 1) and (np.diff(matrix[:, 0]) == 1).all()
    if is_treeqsm_matrix(matrix[:, int(numbered) :]):
        return column_names(HEADERLESS[width - numbered])
    return []


def to_number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _what_else(lines: list[str]) -> str:
    filled = [line.strip() for line in lines if line.strip()]
    if not filled:
        return "the file is empty"
    if "\0" in "".join(filled) or not "".join(filled[0].split()).isprintable():
        return "it is neither a MATLAB file nor a text table"
    if all(map(_NUMBER.fullmatch, cells := re.split(r"[\s;,]+", filled[0]))):
        return f"its rows of {len(cells)} numbers are not cylinders; is it a point cloud?"
    return f"it has no cylinder columns (it begins {' '.join(filled[0].split())[:60]!r})"
