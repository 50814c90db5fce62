"""Rows of points in text, a block at a time. Text clouds and ASCII PLY share this."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TextIO

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.tables.columns import read_columns
from die1va_dask.tables.sniffing import TextLayout, is_filler

BLOCK_LINES = 100_000
_LAST_DECIMALS = re.compile(r"(?:[.,](\d*))?$")
_TELLING_LINES = 50  # If so many end in equally many decimals, the writer pads its numbers.


def read_rows(
    text: TextIO, layout: TextLayout, places: dict[str, int], most: int | None = None
) -> Iterator[dict[str, np.ndarray]]:
    """The columns at `places`, from where `text` stands."""
    lines = islice(text, most)
    layout = replace(layout, first_line=0)
    above: list[str] = []
    done = 0
    while block := list(islice(lines, BLOCK_LINES)):
        while block and is_filler(block[-1].strip()):
            block.pop()
        if not block:
            continue
        # Each block repeats the row above it, so that all rows must be equally wide.
        repeated = above[-1:]
        body = "".join(repeated + block).replace("−", "-").encode()
        try:
            columns = read_columns(body, layout, places, row_noun="point").numbers
        except InputError as error:
            raise InputError(_renumber(str(error), done - len(repeated))) from None
        above = (above + block)[-_TELLING_LINES:]
        done += len(columns["x"]) - len(repeated)
        yield {name: values[len(repeated) :] for name, values in columns.items()}
    if _ends_within_a_number(above, layout.delimiter):
        raise InputError("its last number is incomplete; the file is cut short")


def _renumber(message: str, rows_before: int) -> str:
    return re.sub(r"^point (\d+)", lambda row: f"point {int(row[1]) + rows_before}", message)


def _ends_within_a_number(lines: list[str], delimiter: str) -> bool:
    if len(lines) < _TELLING_LINES or lines[-1].endswith("\n"):
        return False
    cells = [line.strip().rpartition(delimiter)[2] for line in lines]
    *whole, last = (len(_LAST_DECIMALS.findall(cell)[0]) for cell in cells)
    return len(set(whole)) == 1 and last < whole[0]
