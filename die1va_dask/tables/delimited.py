"""CSV and its relatives, gzipped or not."""

import csv
import gzip
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from die1va_dask.errors import InputError
from die1va_dask.tables.grid import Row, table_from_rows
from die1va_dask.tables.table import NotATable, Table, Wanted, check_size

_SAMPLE_CHARACTERS = 2**16
_LONG_LINE = 4096
# In order of preference: nearly any bytes are Windows-1252, and few are UTF-8 by chance.
_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "Windows-1252"}


def read_delimited(path: Path, wanted: Wanted, *, gzipped: bool = False) -> Table:
    with cast(IO[bytes], (gzip.open if gzipped else open)(path, "rb")) as raw:
        encoding = _encoding(path, raw, wanted.encoding)
        text = io.TextIOWrapper(raw, encoding, newline="")
        text.seek(0)
        sample = text.readlines(_SAMPLE_CHARACTERS) + text.readlines(1)
        if sample and "\0" in sample[0]:
            raise NotATable(f"{path} is not a text table, workbook, Parquet or MATLAB file")
        delimiter = _delimiter(sample)
        if sample and not gzipped:
            per_character = (sample[-1].count(delimiter) + 1) / max(len(sample[-1]), 1)
            check_size(path, per_character * path.stat().st_size)
        text.seek(0)
        lines = chain([delimiter + next(text)], text) if _lacks_corner(sample, delimiter) else text
        table = table_from_rows(path, _rows(path, lines, delimiter), wanted)
    if not encoding.lower().startswith("utf"):
        advice = "" if wanted.encoding else "; if letters look wrong, give --encoding"
        table.notes.append(f"{path.name}: not Unicode, so read as {encoding}{advice}")
    return table


def _encoding(path: Path, raw: IO[bytes], given: str | None) -> str:
    """Text that is plainly Unicode stays so, since `given` may be meant for another table."""
    # Blocks of plain ASCII say nothing about the encoding, and a wide table is little else.
    telling = b"".join(block for block in iter(partial(raw.read, 4096), b"") if not block.isascii())
    matches = from_bytes(telling, cp_isolation=list(_CODECS), threshold=math.inf)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    if given and not (telling and fitting - {"cp1252"}):
        return given
    if not fitting:
        raise NotATable(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252: name its --encoding, "
            "such as cp1250 or shift_jis"
        )
    return next(codec for name, codec in _CODECS.items() if name in fitting)


def _delimiter(lines: list[str]) -> str:
    """The delimiter that cuts most lines into equally many cells.

    `csv.Sniffer` is misled by titles and decimal commas. Spaces count only if nothing else does.
    """

    def agreeing_lines(delimiter: str) -> int:
        try:
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        except csv.Error:
            return 0

    counts = {delimiter: agreeing_lines(delimiter) for delimiter in "\t;,|"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else " "


def _lacks_corner(lines: list[str], delimiter: str) -> bool:
    """R's `write.table` starts each row with its quoted number, which the header leaves out."""
    if len(lines) < 2 or not all(re.match(r'"\d+"', line) for line in lines[1:]):
        return False
    header, *rows = csv.reader(lines, delimiter=delimiter)
    return all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)


def _rows(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Rows of cells. An unclosed quote would swallow the rows after it, so it is refused."""
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True, strict=True)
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
