"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import SheetVisibleEnum

from die1va_dask.errors import InputError
from die1va_dask.tables.grid import Row, find_header, table_from_rows, take_head
from die1va_dask.tables.table import NotATable, Table, Wanted, cell_text
from die1va_dask.tables.text import fold, listing, option


def read_workbook(path: Path, wanted: Wanted) -> Table:
    """The sheet that was asked for, or else the first visible one with most wanted columns."""
    with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        sheets = [str(name) for name in book.sheet_names]
        if wanted.sheet is not None:
            cells = _cells(book, _named(path, sheets, wanted.sheet))
            return table_from_rows(path, _rows(cells), wanted)
        visible = [
            sheet.name
            for sheet in book.book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.name in sheets
        ]
        filled: list[str] = []
        most_matches = -1
        for name in visible:
            cells = _cells(book, name)
            if head := take_head(_rows(cells)):
                filled.append(name)
                if (matches := find_header(head, wanted)[1]) > most_matches:
                    most_matches, chosen, chosen_cells = matches, name, cells
    if not filled:
        raise NotATable(f"{path} is empty")
    table = table_from_rows(path, _rows(chosen_cells), wanted)
    if others := [name for name in filled if name != chosen]:
        table.notes.append(
            f"{path.name}: read sheet {chosen!r}, not {listing(others)}; see {option('sheet')}"
        )
    return table


def _named(path: Path, sheets: list[str], name: str) -> str:
    for sheet in sheets:
        if fold(sheet) == fold(name):
            return sheet
    raise InputError(f"{path} has no sheet {name!r}; its sheets are {listing(sheets, 12)}")


def _cells(book: pd.ExcelFile, sheet: str) -> np.ndarray:
    return pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False).to_numpy()


def _rows(cells: np.ndarray) -> Iterator[Row]:
    return enumerate((list(map(cell_text, row)) for row in cells), 1)
