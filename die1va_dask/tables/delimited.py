"""CSV and its relatives, gzipped or not."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from die1va_dask.errors import InputError
from die1va_dask.tables.decoding import find_encoding, open_unzipped
from die1va_dask.tables.grid import Row, table_from_rows
from die1va_dask.tables.sniffing import lacks_corner, rank_delimiters, split_cells
from die1va_dask.tables.table import NotATable, Table, Wanted, check_size
from die1va_dask.tables.text import option

_SAMPLE_CHARACTERS = 2**16
_LONG_LINE = 4096


def read_delimited(path: Path, wanted: Wanted) -> Table:
    with open_unzipped(path) as raw:
        encoding = find_encoding(raw, wanted.encoding)
        if encoding is None:
            raise NotATable(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252: name its encoding, "
                f"such as cp1250 or shift_jis, with {option('encoding')}"
            )
        text = io.TextIOWrapper(raw, encoding, newline="")
        text.seek(0)
        sample = text.readlines(_SAMPLE_CHARACTERS) + text.readlines(1)
        if sample and "\0" in sample[0]:
            raise NotATable(f"{path} is not a text table, workbook, Parquet or MATLAB file")
        delimiter = rank_delimiters(sample)[0]
        if sample:  # An early estimate, which is too low for a gzipped file
            per_character = (sample[-1].count(delimiter) + 1) / max(len(sample[-1]), 1)
            check_size(path, per_character * path.stat().st_size)
        text.seek(0)
        header = _header_over_row_names(sample, delimiter)
        lines = (delimiter + line if at == header else line for at, line in enumerate(text))
        table = table_from_rows(path, _rows(path, lines, delimiter), wanted)
    if not encoding.lower().startswith("utf"):
        advice = "" if wanted.encoding else f"; if letters look wrong, give {option('encoding')}"
        table.notes.append(f"{path.name}: not Unicode, so read as {encoding}{advice}")
    return table


def _header_over_row_names(lines: list[str], delimiter: str) -> int | None:
    """The line of a header that needs an empty cell in front, if there is one.

    Only R's quoted numbers count as row names, since a column of decimal commas also adds a cell.
    """
    filled = [at for at, line in enumerate(lines) if line.strip()]
    numbered = [at for at in filled[1:] if re.match(r'"\d+"', lines[at])]
    if not numbered or numbered != filled[-len(numbered) :]:
        return None
    above = filled[-len(numbered) - 1]
    header, *rows = split_cells([lines[at] for at in (above, *numbered)], delimiter)
    return above if lacks_corner(header, rows) else None


def _rows(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Rows of cells. An unclosed quote would swallow the rows after it, so it is refused."""
    parse = partial(split_cells, delimiter=delimiter, strict=True)
    for number, line in enumerate(lines, 1):
        # Arrow cuts the part of a long line that follows its last quote several times faster.
        cut = line.find(delimiter, line.rfind('"') + 2)
        try:
            if 0 < cut < len(line) - _LONG_LINE and delimiter != " " and line.count('"') % 2 == 0:
                start = pa.array(next(parse([line[:cut]])), pa.string())
                rest = pc.split_pattern([line[cut + 1 :].rstrip("\r\n")], delimiter).flatten()
                yield number, pa.concat_arrays([start, rest])
            else:
                yield number, next(parse(chain([line], lines)))
        except csv.Error as error:
            raise InputError(
                f"{path}: check the quotation marks in row {number} ({error})"
            ) from error
