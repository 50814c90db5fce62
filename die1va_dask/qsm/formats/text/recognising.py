"""Recognise a cylinder table from the first lines of a text file."""

import re
from functools import lru_cache
from typing import NamedTuple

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
from die1va_dask.tables.sniffing import (
    NUMBER,
    TextLayout,
    lacks_corner,
    possible_layouts,
    to_number,
    without_empty_end,
)

# Every dialect needs nine columns or more. A header that lacks up to three is a broken model.
_MAX_LACKING = 3
_MIN_COLUMNS = 6


class CylinderTable(NamedTuple):
    layout: TextLayout
    dialect: Dialect
    places: dict[str, int]  # The column of each field


def find_cylinder_table(lines: list[str]) -> CylinderTable:
    layout, names = _layout_and_names(lines)
    # Saving again pads the header to the rows' width, or ends every line with a delimiter.
    trimmed = list(map(without_empty_end, layout.rows))
    if lacks_corner(names, layout.rows) or lacks_corner(without_empty_end(names), trimmed):
        names = ["", *names]
    return CylinderTable(layout, *_find_columns(tuple(names)))


def _layout_and_names(lines: list[str]) -> tuple[TextLayout, list[str]]:
    """A header comes first, even if spaces part its names and tabs part the numbers."""
    headerless = []
    for layout in possible_layouts(lines, _MIN_COLUMNS):
        if not layout.header:
            headerless.append(layout)
        elif _names_cylinders(tuple(layout.header)):
            return layout, column_names(layout.header)
    for layout in headerless:
        if names := _unnamed_columns(layout.rows):
            return layout, names
    raise NotAModel(_what_else(lines))


@lru_cache(maxsize=64)  # The files of a folder share their header.
def _names_cylinders(header: tuple[str, ...]) -> bool:
    _, lacking = closest_dialect(column_names(list(header)))
    return len(lacking) <= _MAX_LACKING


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
    rows = list(map(without_empty_end, rows))
    width = len(rows[0])
    matrix = np.array([[to_number(cell) for cell in row] for row in rows if len(row) == width])
    numbered = matrix[0, 0] in (0, 1) and (np.diff(matrix[:, 0]) == 1).all()
    if is_treeqsm_matrix(matrix[:, int(numbered) :]):
        return [""] * int(numbered) + column_names(HEADERLESS[width - numbered])
    return []


def _what_else(lines: list[str]) -> str:
    filled = [line.strip() for line in lines if line.strip()]
    if lines and not filled:
        return "the file is empty"
    if not lines or "\0" in "".join(filled) or not "".join(filled[0].split()).isprintable():
        return "it is neither a MATLAB file nor a text table"
    if all(map(NUMBER.fullmatch, cells := re.split(r"[\s;,]+", filled[0]))):
        return f"its rows of {len(cells)} numbers are not cylinders; is it a point cloud?"
    return f"it has no cylinder columns (it begins {' '.join(filled[0].split())[:60]!r})"
