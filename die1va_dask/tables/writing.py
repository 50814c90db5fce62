"""Writing a table in the format that its file's suffix names."""

import gzip
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from die1va_dask.errors import InputError

# What a spreadsheet would run. A signed number is harmless, and stays as it is.
_FORMULA = re.compile(r"(?![-+]\d+([.,]\d+)?\Z)'*\s*[=+\-@\t\r＝＋－＠]")
_OTHER_FORMATS = {".xls", ".xlsm", ".ods", ".zarr", ".json", ".html", ".mat", ".nc", ".h5", ".zip"}
_OTHER_FORMATS |= {".gpkg", ".shp", ".geojson", ".feather", ".pkl", ".rds", ".rdata", ".pdf"}
_TEXT_ROWS = 2048  # at once, since pandas holds their text several times over
_SHEET_ROWS, _SHEET_COLUMNS = 2**20, 2**14
_MOST_SHEET_CELLS = 20_000_000  # about 250 MB, and more than Excel is any use with
_TEXT_CELLS = 2**18  # numbers that are turned into text at a time
_LINE_END = "\r\n"


class Numbers(NamedTuple):
    """Columns to the right of a frame's, too many to hold at once."""

    names: Sequence[str]
    blocks: Iterable[np.ndarray]
    """Their rows, a block at a time. NaN is a gap."""


class Writer(Protocol):
    def __call__(self, frame: pd.DataFrame, path: Path, numbers: Numbers | None = None) -> None: ...


def names_a_table(path: Path) -> bool:
    return path.suffix.lower() in _WRITERS


def names_a_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def writer_for(path: Path) -> Writer:
    """CSV, unless the suffix names another format."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"cannot write a table as {suffix}: use .csv, .tsv, .xlsx or .parquet")
    if path.name.lower().endswith(".tsv.gz"):
        return _WRITERS[".tsv"]
    return _WRITERS.get(suffix, write_csv)


def write_csv(
    frame: pd.DataFrame, path: Path, numbers: Numbers | None = None, separator: str = ","
) -> None:
    """Text is written as it is, but for an apostrophe before what would run as a formula."""
    names = [*frame.columns, *(numbers.names if numbers else ())]
    header = _text_lines(pd.DataFrame({"name": list(map(str, names))}), separator)
    first_line, lines = separator.join(header), _text_lines(frame, separator)
    # Excel needs the byte-order mark to read accents; without accents it only troubles R.
    encoding = "ascii" if first_line.isascii() and all(map(str.isascii, lines)) else "utf-8-sig"
    rows: Iterable[str] = lines
    if numbers:
        pairs = zip(lines, _number_lines(numbers.blocks, separator), strict=True)
        rows = map(separator.join, pairs)
    opening: Any = partial(gzip.open, compresslevel=1) if path.suffix.lower() == ".gz" else open
    with opening(path, "wt", encoding=encoding, errors="replace", newline="") as file:
        file.write(first_line + _LINE_END)
        file.writelines(row + _LINE_END for row in rows)


def _text_lines(frame: pd.DataFrame, separator: str) -> list[str]:
    parts = (frame.iloc[start : start + _TEXT_ROWS] for start in range(0, len(frame), _TEXT_ROWS))
    return [line for part in parts for line in _lines_of_part(part, separator)]


def _lines_of_part(frame: pd.DataFrame, separator: str) -> list[str]:
    frame = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "b":  # the one spelling that R, Excel and pandas all read as a flag
            frame.isetitem(place, np.where(frame.iloc[:, place], "TRUE", "FALSE"))
        elif dtype.kind == "O":
            cells = [_defuse(c) if isinstance(c, str) else c for c in frame.iloc[:, place]]
            frame.isetitem(place, np.array(cells, dtype=object))
    end = _LINE_END + "\0"  # a cell may hold a line break, but reading it removed any NUL
    text = frame.to_csv(sep=separator, lineterminator=end, index=False, header=False)
    return text.split(end)[:-1]


def _number_lines(blocks: Iterable[np.ndarray], separator: str) -> Iterator[str]:
    """Each number has the fewest digits that read back as the same number."""
    for block in blocks:
        width = block.shape[1]
        step = max(_TEXT_CELLS // width, 1)
        for start in range(0, len(block), step):
            values = pa.array(block[start : start + step].ravel(), from_pandas=True)
            cells = values.cast(pa.string()).fill_null("")
            rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, width), cells)
            yield from pc.binary_join(rows, separator).to_pylist()


def _defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def refuse_beyond_sheet(rows: int, columns: int, fewer: str = "") -> None:
    """`fewer` is a way to a smaller table, to follow the advice of another format."""
    if columns > _SHEET_COLUMNS:
        problem = f"{columns:,} columns, and a sheet holds {_SHEET_COLUMNS:,}"
    elif rows >= _SHEET_ROWS:
        problem = f"{rows:,} rows, and a sheet holds {_SHEET_ROWS - 1:,}"
    elif rows * columns > _MOST_SHEET_CELLS:
        problem = f"{rows * columns:,} cells, and a workbook may have {_MOST_SHEET_CELLS:,}"
    else:
        return
    raise InputError(f"the table has {problem}: write it as .csv or .parquet{fewer}")


def write_workbook(
    frame: pd.DataFrame,
    path: Path,
    numbers: Numbers | None = None,
    further_sheets: Mapping[str, pd.DataFrame] | None = None,
    sheet: str | None = None,
) -> None:
    """Each cell keeps its type, so Excel leaves an id such as 001 or 1-01 alone.

    `sheet` names the first sheet, which holds `frame`.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    refuse_beyond_sheet(len(frame), frame.shape[1] + (len(numbers.names) if numbers else 0))
    # Rows wait on disk as they are written, and only the zipped whole is held in memory.
    with TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        book = Workbook(zipped := BytesIO(), {"constant_memory": True, "tmpdir": scratch})
        _fill_sheet(book.add_worksheet(sheet), frame, numbers)
        for name, further in (further_sheets or {}).items():
            _fill_sheet(book.add_worksheet(name), further, None)
        try:
            book.close()
        except FileCreateError as error:  # it hides a full disk
            raise error.args[0] from None
    path.write_bytes(zipped.getbuffer())


def _fill_sheet(sheet: Any, frame: pd.DataFrame, numbers: Numbers | None) -> None:
    sheet.freeze_panes(1, 1)
    for column, name in enumerate([*frame.columns, *(numbers.names if numbers else ())]):
        _write_text(sheet, 0, column, str(name))
    further = (row.tolist() for block in (numbers.blocks if numbers else ()) for row in block)
    for row, cells in enumerate(frame.to_numpy(object), 1):
        for column, cell in enumerate([*cells, *next(further, ())]):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif isinstance(cell, str):
                _write_text(sheet, row, column, cell)
            elif not pd.isna(cell) and math.isfinite(cell):
                sheet.write_number(row, column, cell)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def _write_parquet(frame: pd.DataFrame, path: Path, numbers: Numbers | None = None) -> None:
    """Each block of `numbers` is a row group."""
    from pyarrow.parquet import ParquetWriter

    if numbers is None:
        frame.to_parquet(path, index=False)
        return
    first = pa.Table.from_pandas(frame, preserve_index=False)
    schema = pa.schema([*first.schema, *((name, pa.float64()) for name in numbers.names)])
    # Measurements seldom repeat, and for so many columns the statistics would be a burden.
    with ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        start = 0
        for block in numbers.blocks:
            count = len(block)
            values = pa.array(block.ravel(order="F"), pa.float64(), from_pandas=True)
            columns = [values.slice(offset, count) for offset in range(0, block.size, count)]
            columns = [*first.slice(start, count).columns, *columns]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))
            start += count


_WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".gz": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".txt": write_csv,
    ".xlsx": write_workbook,
    ".parquet": _write_parquet,
}
