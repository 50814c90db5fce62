"""How delimited text is laid out, told from its first lines: delimiter, header and row names."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

TITLE_LINES = 100  # A table must begin within these.
NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\d*[.,]\d+)([eE][-+−]?\d+)?")
_DELIMITERS = "\t;,|"  # In order of preference, since text and decimals hold commas too
_SAMPLE_ROWS = 4  # Enough to see how rows are numbered
_SPACED_NUMBERS = 3  # The fewest in a row of data: a point's coordinates


@dataclass(frozen=True)
class TextLayout:
    delimiter: str  # A space stands for any run of spaces and tabs.
    header: list[str]  # Empty if the table has none
    first_line: int  # Below the header, from 0
    rows: list[list[str]]  # The first few


def find_layout(
    lines: list[str], min_columns: int, accept: Callable[[TextLayout], bool] = lambda _: True
) -> TextLayout | None:
    """The first table, mostly of numbers, that the caller accepts. Lines above it are titles."""
    return next(filter(accept, possible_layouts(lines, min_columns)), None)


def possible_layouts(lines: list[str], min_columns: int) -> Iterator[TextLayout]:
    """Each way to read `lines` as a table that is mostly of numbers, the likeliest first."""
    for delimiter in rank_delimiters(lines):
        for number, line in enumerate(lines[:TITLE_LINES]):
            cells = _cells(line, delimiter)
            filled = without_empty_end(cells)
            if len(filled) < min_columns:
                continue
            headed = 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in filled) < len(filled)
            below = (each for each in lines[number + headed :] if not is_filler(each))
            rows = [_cells(each, delimiter) for each in islice(below, _SAMPLE_ROWS)]
            if rows or headed:
                yield TextLayout(delimiter, cells if headed else [], number + headed, rows)
            if not headed:
                break  # Rows of other numbers have begun.


def rank_delimiters(lines: list[str]) -> list[str]:
    """The delimiters in `lines`, led by the one that cuts most into equally many cells.

    `csv.Sniffer` is misled by titles and decimal commas. Spaces stand in names too, so they lead
    only where they part numbers, or where nothing else cuts a line.
    """
    others = [line for line in lines if " " not in line or not _is_spaced(line)]
    text = "".join(lines)
    scores: dict[str, float] = {
        delimiter: _agreeing_lines(others, delimiter)
        for delimiter in _DELIMITERS
        if delimiter in text
    }
    scores[" "] = len(lines) - len(others) + 0.5  # The half wins a tie.
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _agreeing_lines(lines: list[str], delimiter: str) -> int:
    cuts = [line.count(delimiter) for line in lines]
    if '"' in "".join(lines):
        try:
            cuts = [len(row) - 1 for row in split_cells(lines, delimiter)]
        except csv.Error:
            return 0
    return max((agreeing for count, agreeing in Counter(cuts).items() if count > 0), default=0)


def _is_spaced(line: str) -> bool:
    """Whether spaces part several numbers, and the only delimiters are decimal commas."""
    numbers = 0
    for word in line.strip().split(" "):
        if NUMBER.fullmatch(word.strip('"')):
            numbers += 1
        elif any(delimiter in word for delimiter in _DELIMITERS):
            return False
    return numbers >= _SPACED_NUMBERS


def split_cells(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _cells(line: str, delimiter: str) -> list[str]:
    return list(map(str.strip, next(split_cells([line.strip(" ")], delimiter), [])))


def without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def is_filler(line: str) -> bool:
    """Whether a line among rows of numbers is empty, a comment, or DOS's end-of-file mark."""
    return not line.strip(f' "\x1a{_DELIMITERS}') or line.startswith("#")


def lacks_corner(header: list[str], rows: list[list[str]]) -> bool:
    """R's `write.table` starts each row with its name, which the header leaves out."""
    return all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)


def to_number(cell: str) -> float:
    """The number in one cell, or NaN. `cells.parse_cells` does many at a time."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
