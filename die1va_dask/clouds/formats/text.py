"""Read a point cloud in delimited text."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from die1va_dask.clouds.formats.chunks import Chunk, Outline, check_count, choose_fields, make_chunk
from die1va_dask.clouds.formats.point_table import PointTable, find_point_table
from die1va_dask.clouds.formats.rows import read_rows
from die1va_dask.tables.decoding import read_head
from die1va_dask.tables.sniffing import NUMBER

_MISSING = ("", "na", "nan")


def read_text(file: BinaryIO, tree_field: str | None) -> Iterator[Chunk]:
    head = read_head(file)
    table = find_point_table(head.lines)
    fields = choose_fields(_numeric_names(table), tree_field)
    places = dict(zip("xyz", table.axes, strict=True))
    places |= {name: table.names.index(name) for name in fields.names}
    file.seek(0)
    found = 0
    with io.TextIOWrapper(file, head.encoding or "utf_8", "replace") as text:
        for _ in range(table.first_line):
            text.readline()
        for block in read_rows(text, table.layout, places):
            points = np.column_stack([block[axis] for axis in "xyz"]) * table.metres
            found += len(points)
            yield make_chunk(points, block, fields)
    check_count(found, table.declared)


def outline_text(file: BinaryIO) -> Outline:
    table = find_point_table(read_head(file).lines)
    return Outline(table.names, table.declared)


def _numeric_names(table: PointTable) -> list[str]:
    cells = zip(table.names, table.layout.rows[0], strict=False)
    return [name for name, cell in cells if NUMBER.fullmatch(cell) or cell.lower() in _MISSING]
