"""Which columns hold numbers, and whether those can be read in only one way."""

import re
from collections.abc import Iterable

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.tables import cells
from die1va_dask.tables.table import Table
from die1va_dask.tables.text import fold, listing

# Thousands separators, accountants' negatives, and units or per cent signs after a number.
_DRESSED_NUMBER = re.compile(
    r"[-+−(]?(\d{1,3}([.,' ’]\d{3})+|\d+)([.,]\d+)?([-)]| ?(%|°|[cdmk]?m[23]?|kg))?"
)


def numeric_columns(table: Table, candidates: np.ndarray) -> np.ndarray:
    """Which of the `candidates` hold numbers. One that mixes in some text is refused."""
    numbers = (table.kinds >= cells.NUMBER).sum(axis=0)
    texts = (table.kinds == cells.TEXT).sum(axis=0)
    faults = {}
    for column in np.flatnonzero(candidates & (texts > 0)).tolist():
        rows = np.flatnonzero(table.kinds[:, column] == cells.TEXT).tolist()
        if is_of_numbers(numbers[column], (table.cell(row, column) for row in rows)):
            faults[table.names[column]] = table.quote(rows[0], column)
    if faults:
        others = f" (so do {listing(list(faults)[1:], 12)})" if len(faults) > 1 else ""
        raise InputError(
            f"{table.path}: {next(iter(faults.values()))} is not a plain number, though the column "
            f"holds numbers{others}: correct or empty the cell, or --ignore the column"
        )
    numeric = candidates & (numbers > 0) & (texts == 0)
    _check_decimal_mark(table, numeric)
    return numeric


def is_of_numbers(numbers: int, texts: Iterable[str]) -> bool:
    """Whether a column with so many plain numbers, and these other cells, is meant for numbers."""
    written = list(map(fold, texts))
    dressed = sum(bool(_DRESSED_NUMBER.fullmatch(text)) for text in written)
    # One word, such as "dead", may fill most of a column of measurements.
    words = len(set(written)) if numbers > 2 else len(written)
    return numbers + dressed >= words - dressed


def _check_decimal_mark(table: Table, columns: np.ndarray) -> None:
    if cell := ambiguous_number(table.values, table.kinds, columns, columns):
        mark = "," if table.kinds[cell] == cells.COMMA_OR_THOUSANDS else "."
        text = f"{table.values[cell]:.3f}".replace(".", mark)
        raise InputError(
            f"{table.path}: {text} in row {table.rows[cell[0]]}, column {table.names[cell[1]]!r} "
            "could be a decimal or a thousand times as much: save the table with one decimal "
            "mark and no thousands separators"
        )


def ambiguous_number(
    values: np.ndarray, kinds: np.ndarray, columns: np.ndarray, witnesses: np.ndarray
) -> tuple[int, int] | None:
    """The row and column of a cell in `columns` that can be read in two ways, if there is one.

    1,234 and 1.234 are decimals only if the columns of `witnesses` use that mark alone.
    """

    def first(mask: np.ndarray, among: np.ndarray) -> tuple[int, int] | None:
        mask &= among
        return divmod(int(mask.argmax()), mask.shape[1]) if mask.any() else None

    commas = first(kinds == cells.DECIMAL_COMMA, witnesses)
    if commas and (cell := first(kinds == cells.POINT_OR_THOUSANDS, columns)):
        return cell
    cell = first(kinds == cells.COMMA_OR_THOUSANDS, columns)
    if cell and (not commas or first((kinds == cells.NUMBER) & (values % 1 > 0), witnesses)):
        return cell
    return None
