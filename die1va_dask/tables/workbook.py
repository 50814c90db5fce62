"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from python_calamine import SheetVisibleEnum

from die1va_dask.errors import InputError
from die1va_dask.tables.grid import Row, find_header, table_from_rows, take_head
from die1va_dask.tables.table import NotATable, Table, Wanted, cell_text
from die1va_dask.tables.text import fold, listing


def read_workbook(path: Path, wanted: Wanted) -> Table:
    """The sheet that was asked for, or else the first visible one with most wanted columns."""
    with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        sheets = [str(name) for name in book.sheet_names]
        if wanted.sheet is not None:
            return table_from_rows(path, _rows(book, _named(path, sheets, wanted.sheet)), wanted)
        visible = [
            s.name for s in book.book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        ]
        heads = {name: take_head(_rows(book, name)) for name in sheets if name in visible}
        matches = {name: find_header(head, wanted)[1] for name, head in heads.items() if head}
        if not matches:
            raise NotATable(f"{path} is empty")
        chosen = max(matches, key=matches.__getitem__)
        table = table_from_rows(path, _rows(book, chosen), wanted)
    if others := [name for name in matches if name != chosen]:
        table.notes.append(
            f"{path.name}: read sheet {chosen!r}, not {listing(others)} (see --sheet)"
        )
    return table


def _named(path: Path, sheets: list[str], name: str) -> str:
    for sheet in sheets:
        if fold(sheet) == fold(name):
            return sheet
    raise InputError(f"{path} has no sheet {name!r}; its sheets are {listing(sheets, 12)}")


def _rows(book: pd.ExcelFile, sheet: str) -> Iterator[Row]:
    cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False).to_numpy()
    return enumerate((list(map(cell_text, row)) for row in cells), 1)
