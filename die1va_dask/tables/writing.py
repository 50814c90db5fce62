"""Writing a table in the format that its file's suffix names."""

import re
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from die1va_dask.errors import InputError

# What a spreadsheet would run. A signed number is harmless, and stays as it is.
_FORMULA = re.compile(r"(?![-+]\d+([.,]\d+)?\Z)'*\s*[=+\-@\t\r＝＋－＠]")
_OTHER_FORMATS = {".xls", ".xlsm", ".ods", ".zarr", ".json", ".html", ".mat", ".nc", ".h5", ".zip"}
_OTHER_FORMATS |= {".gpkg", ".shp", ".geojson", ".feather", ".pkl", ".rds", ".rdata", ".pdf"}
_SHEET_SHAPE = (2**20 - 1, 2**14)

Writer = Callable[[pd.DataFrame, Path], None]


def names_a_table(path: Path) -> bool:
    return path.suffix.lower() in _WRITERS


def writer_for(path: Path) -> Writer:
    """CSV, unless the suffix names another format."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"cannot write a table as {suffix}: use .csv, .tsv, .xlsx or .parquet")
    if path.name.lower().endswith(".tsv.gz"):
        return _WRITERS[".tsv"]
    return _WRITERS.get(suffix, write_csv)


def write_csv(frame: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Text is written as it is, but for an apostrophe before what would run as a formula."""
    frame = frame.copy(deep=False)
    texts = header = [_defuse(str(name)) for name in frame.columns]
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "b":  # the one spelling that R, Excel and pandas all read as a flag
            frame.isetitem(place, np.where(frame.iloc[:, place], "TRUE", "FALSE"))
        elif dtype.kind == "O":
            cells = [_defuse(c) if isinstance(c, str) else c for c in frame.iloc[:, place]]
            frame.isetitem(place, np.array(cells, dtype=object))
            texts = texts + [cell for cell in cells if isinstance(cell, str)]
    # Excel needs the byte-order mark to read accents; without accents it only troubles R.
    encoding = "ascii" if all(map(str.isascii, texts)) else "utf-8-sig"
    layout = {"sep": separator, "lineterminator": "\r\n", "index": False, "header": header}
    frame.to_csv(path, encoding=encoding, errors="replace", **layout)


def _defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Each cell keeps its type, so Excel leaves an id such as 001 or 1-01 alone."""
    from xlsxwriter import Workbook

    if any(size > limit for size, limit in zip(frame.shape, _SHEET_SHAPE, strict=True)):
        raise InputError("the table is larger than a sheet: write it as .csv or .parquet")
    # Made in memory, since xlsxwriter hides a full disk in an error of its own.
    with Workbook(zipped := BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 1)
        for column, name in enumerate(frame.columns):
            sheet.write_string(0, column, str(name))
        for row, cells in enumerate(frame.to_numpy(object), 1):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif isinstance(cell, str):
                    if cell:
                        sheet.write_string(row, column, cell)
                elif cell is not None and np.isfinite(cell):
                    sheet.write_number(row, column, cell)
    path.write_bytes(zipped.getbuffer())


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    frame.to_parquet(path, index=False)


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".gz": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".txt": write_csv,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
