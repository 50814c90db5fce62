"""Which columns hold numbers, and whether those can be read in only one way."""

import re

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
        written = [fold(table.cell(row, column)) for row in rows]
        dressed = sum(bool(_DRESSED_NUMBER.fullmatch(text)) for text in written)
        # One word, such as "dead", may fill most of a column of measurements.
        words = len(set(written)) if numbers[column] > 2 else len(written)
        if numbers[column] + dressed >= words - dressed:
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


def _check_decimal_mark(table: Table, columns: np.ndarray) -> None:
    """1,234 and 1.234 are decimals only if the rest of the table uses that mark alone."""

    def first(mask: np.ndarray) -> tuple[int, int] | None:
        mask &= columns
        return divmod(int(mask.argmax()), mask.shape[1]) if mask.any() else None

    def refuse(cell: tuple[int, int], mark: str) -> InputError:
        text = f"{table.values[cell]:.3f}".replace(".", mark)
        return InputError(
            f"{table.path}: {text} in row {table.rows[cell[0]]}, column {table.names[cell[1]]!r} "
            "could be a decimal or a thousand times as much: save the table with one decimal "
            "mark and no thousands separators"
        )

    commas = first(table.kinds == cells.DECIMAL_COMMA)
    if commas and (cell := first(table.kinds == cells.POINT_OR_THOUSANDS)):
        raise refuse(cell, ".")
    cell = first(table.kinds == cells.COMMA_OR_THOUSANDS)
    if cell and (not commas or first((table.kinds == cells.NUMBER) & (table.values % 1 > 0))):
        raise refuse(cell, ",")
