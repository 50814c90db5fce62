"""Rows that people keep around their data: units, totals, remarks and further tables."""

import re
from itertools import pairwise

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.tables.cells import EMPTY, NUMBER, TEXT
from die1va_dask.tables.table import NotATable, Table, header_key
from die1va_dask.tables.text import fold, listing

_SUMMARIES = {
    *("total", "totals", "grand total", "subtotal", "sum", "count", "mean", "average", "median"),
    *("min", "max", "sd", "std", "stdev"),
}


def data_rows(table: Table) -> Table:
    """The table without the rows that are not data. Each kind that goes leaves a note."""
    table = _without_repeated_headers(table)
    table = _without_second_table(table)
    table = _without_units(table)
    table = _without_summaries(table)
    if not len(table.rows):
        raise NotATable(f"{table.path} has no rows below its header")
    check_widths(table, table.widths > len(table.names))
    return table


def check_widths(table: Table, faulty: np.ndarray) -> None:
    """Refuse rows whose cells may have slipped into other columns."""
    if faulty.any():
        row = faulty.argmax()
        raise InputError(
            f"{table.path}: row {table.rows[row]} has {table.widths[row]} cells but the header "
            f"has {len(table.names)}: look for a stray or missing separator"
        )


def _texts(table: Table, row: int) -> dict[int, str]:
    columns = np.flatnonzero(table.kinds[row] == TEXT).tolist()
    return {column: table.cell(row, column) for column in columns}


def _without_repeated_headers(table: Table) -> Table:
    """Exports that were joined end to end repeat their header."""
    named = [column for column, name in enumerate(table.names) if name]
    repeats = np.zeros(len(table.rows), bool)
    for row in range(len(table.rows)):
        repeats[row] = all(fold(table.cell(row, c)) == fold(table.names[c]) for c in named)
    return table.without(
        repeats, f"passed over the header again in row {listing(table.rows[repeats])}"
    )


def _without_second_table(table: Table) -> Table:
    """An empty row ends the table only if another header follows it, perhaps under a title."""
    filled = np.count_nonzero(table.kinds, axis=1)
    wide_rows = np.flatnonzero(filled > 1)
    starts = (np.flatnonzero(np.diff(table.rows) > 1) + 1).tolist()
    surplus = np.zeros(len(table.names), int)
    for previous, start in pairwise([0, *starts]):
        surplus += _surplus_of_numbers(table.kinds[previous:start])
        header = next(iter(wide_rows[wide_rows.searchsorted(start) :]), start)
        if _is_header(table, header, start, surplus > 0):
            note = f"row {table.rows[start]} starts a second table, which was not read"
            return table.without(np.arange(len(filled)) >= start, note)
    return table


def _is_header(table: Table, row: int, rows_above: int, numeric: np.ndarray) -> bool:
    """Whether a row names one of our columns, or has words in those that are `numeric` above it."""
    texts = _texts(table, row)
    words = {column: text for column, text in texts.items() if text[:1].isalpha()}
    if not any(header_key(word) in table.columns_by_key for word in words.values()):
        over_numbers = {word for column, word in words.items() if numeric[column]}
        if len(over_numbers) < 2 or 2 * len(words) <= np.count_nonzero(table.kinds[row]):
            return False
    # A species seen above, or an id of the same style, makes it a row of data after all.
    return not any(
        _style(text) == _style(table.cell(earlier, column))
        for earlier in range(rows_above)
        for column, text in texts.items()
    )


def _style(text: str) -> str:
    return re.sub(r"\d.*", "0", fold(text))


def _surplus_of_numbers(kinds: np.ndarray) -> np.ndarray:
    """How many more numbers than texts each column has."""
    return (kinds >= NUMBER).sum(axis=0) - (kinds == TEXT).sum(axis=0)


def _without_units(table: Table) -> Table:
    """A first row with no number, and any text in brackets or over columns of numbers."""
    if len(table.rows) < 2 or (table.kinds[0] >= NUMBER).any():
        return table
    texts = _texts(table, 0)
    numeric = _surplus_of_numbers(table.kinds[1:, list(texts)]) > 0
    units = all(
        text.startswith(("(", "[")) or (over_numbers and not text[:1].isdigit())
        for text, over_numbers in zip(texts.values(), numeric, strict=True)
    )
    first = np.arange(len(table.rows)) == 0
    return table.without(first & units, f"passed over the units in row {table.rows[0]}")


def _without_summaries(table: Table) -> Table:
    """Rows that start with a word such as Total and hold no other text."""
    summaries = np.zeros(len(table.rows), bool)
    text_counts = (table.kinds == TEXT).sum(axis=1)
    for row in np.flatnonzero(text_counts == 1).tolist():
        [(column, text)] = _texts(table, row).items()
        leads = (table.kinds[row, :column] == EMPTY).all()
        summaries[row] = leads and fold(text).rstrip(":") in _SUMMARIES
    return table.without(
        summaries, f"passed over the totals in row {listing(table.rows[summaries])}"
    )
