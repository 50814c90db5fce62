"""Recognise a table of points from the first lines of a text file."""

import re
from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.formats.chunks import may_number_trees
from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.text.recognising import find_cylinder_table
from die1va_dask.qsm.model import NotAModel
from die1va_dask.tables.sniffing import (
    NUMBER,
    TITLE_LINES,
    TextLayout,
    find_layout,
    is_filler,
    lacks_corner,
    split_cells,
    without_empty_end,
)

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
_UNIT = rf"\W*({'|'.join(_METRES)})?\W*"
_AXES = [
    re.compile(rf"\W*(?:(?:point|pos|position|coord)\W?)?(?:{names}){_UNIT}")
    for names in ("x|easting|east", "y|northing|north", "z|elevation|elev")
]
_NOT_OF_A_POINT = re.compile("dbh|radius|parent")  # A list of trees, or a skeleton
_SPECIES = re.compile("species|taxon", re.IGNORECASE)
_MOST_UNNAMED_COLUMNS = 16  # Coordinates, colour, normals and a few more; wider is a feature table
_COMMENT_MARKS = ("#", "//")
_COUNT = re.compile(r'[\s"]*(\d+)[\s",;]*')


class PointTable(NamedTuple):
    layout: TextLayout
    names: list[str]  # Columns without a header are named by their number, from 1.
    axes: list[int]  # The columns of x, y and z
    metres: list[float]  # In the unit of each
    first_line: int  # Of the points, from 0
    declared: int  # The count of points that the file opens with, or 0


def find_point_table(lines: list[str]) -> PointTable:
    if _holds_cylinders(lines):
        raise InputError("it is a table of cylinders, not a point cloud")
    count_line, declared = _find_count(lines)
    lines = ["" if at == count_line else line for at, line in enumerate(lines)]
    layout = find_layout(lines, len(_AXES), _names_axes)
    layout = layout or find_layout(lines, len(_AXES), lambda each: _is_bare(each, lines))
    if layout is None or not layout.rows:
        raise InputError("it is not LAS, LAZ, PLY, or text with rows of x, y and z")
    first_line = max(layout.first_line, count_line + 1)
    width = len(without_empty_end(layout.rows[0]))
    if not layout.header:
        start = int(width > len(_AXES) and _numbers_rows(layout.rows))
        names = [str(at + 1) for at in range(width)]
        axes = [start, start + 1, start + 2]
        return PointTable(layout, names, axes, [1.0] * len(_AXES), first_line, declared)
    names = _column_names(layout)
    if _lists_trees(names, layout.rows):
        raise InputError("its rows describe trees or their parts, not points")
    found = [_columns_of(axis, names) for axis in _AXES]
    axes, metres = [each[0][0] for each in found], [each[0][1] for each in found]
    return PointTable(layout, names, axes, metres, first_line, declared)


def _lists_trees(names: list[str], rows: list[list[str]]) -> bool:
    """A plot's points may carry a species code, but then they share their tree numbers."""
    if _NOT_OF_A_POINT.search(" ".join(names).lower()) or _has_varied_words(rows):
        return True
    columns = dict(zip(names, zip(*rows, strict=False), strict=False))
    variety = {name: len(set(cells)) for name, cells in columns.items()}
    shares_numbers = any(may_number_trees(name) and variety[name] < len(rows) for name in columns)
    varies_in_species = any(_SPECIES.search(name) and variety[name] > 1 for name in columns)
    return varies_in_species and not shares_numbers


def _holds_cylinders(lines: list[str]) -> bool:
    try:
        find_cylinder_table(lines)
    except InputError as error:
        return not isinstance(error, NotAModel)
    return True


def _find_count(lines: list[str]) -> tuple[int, int]:
    """The line above the points that holds only their count, and the count; else -1 and 0."""
    for at, line in enumerate(lines[:TITLE_LINES]):
        if count := _COUNT.fullmatch(line):
            return at, int(count[1])
        if NUMBER.match(line.strip(' \t"')):
            break
    return -1, 0


def _column_names(layout: TextLayout) -> list[str]:
    names = without_empty_end(layout.header)
    if names and names[0] in _COMMENT_MARKS:
        names = names[1:]
    if layout.delimiter == " ":  # A unit in brackets belongs to the name before it.
        names = re.sub(r"\n(?=[\[(])", " ", "\n".join(names)).split("\n")
    rows = list(map(without_empty_end, layout.rows))
    return ["", *names] if rows and lacks_corner(names, rows) and _numbers_rows(rows) else names


def _columns_of(axis: re.Pattern[str], names: list[str]) -> list[tuple[int, float]]:
    """The places of the columns named for an axis, with the metres in their unit."""
    matches = (axis.fullmatch(name.lower().replace("_", " ")) for name in names)
    return [(at, _METRES[match[1] or "m"]) for at, match in enumerate(matches) if match]


def _names_axes(layout: TextLayout) -> bool:
    names = _column_names(layout)
    if not all(_columns_of(axis, names) for axis in _AXES):
        return False
    return all(len(without_empty_end(row)) <= len(names) <= len(row) for row in layout.rows[:1])


def _is_bare(layout: TextLayout, lines: list[str]) -> bool:
    """Whether these are a few columns of numbers, with no header that says they are not points."""
    if layout.header:
        return False
    row = without_empty_end(layout.rows[0])
    if len(row) > _MOST_UNNAMED_COLUMNS or not all(map(NUMBER.fullmatch, row[: len(_AXES)])):
        return False
    titles = [line.strip() for line in lines[: layout.first_line] if not is_filler(line)]
    if titles and not titles[-1].startswith(_COMMENT_MARKS):
        title = without_empty_end(next(split_cells(titles[-1:], layout.delimiter)))
        if len(title) >= max(len(row) - 1, len(_AXES)):
            return False
    return not _has_varied_words(layout.rows)


def _numbers_rows(rows: list[list[str]]) -> bool:
    first = [row[0] for row in rows]
    return all(map(str.isdecimal, first)) and bool((np.diff(list(map(int, first))) > 0).all())


def _has_varied_words(rows: list[list[str]]) -> bool:
    """Whether a column holds names or labels that differ from row to row."""
    return any(len(set(filter(_is_word, column))) > 1 for column in zip(*rows, strict=False))


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not NUMBER.fullmatch(cell)
