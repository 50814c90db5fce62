"""Reading a table of any format, which is told by the file's first bytes."""

from collections.abc import Callable
from pathlib import Path

from die1va_dask.errors import InputError
from die1va_dask.tables.delimited import read_delimited
from die1va_dask.tables.layout import data_rows
from die1va_dask.tables.side_tables import without_side_tables
from die1va_dask.tables.table import NotATable, Table, Wanted
from die1va_dask.tables.text import option
from die1va_dask.tables.typed import read_matlab, read_parquet
from die1va_dask.tables.workbook import read_workbook

Reader = Callable[[Path, Wanted], Table]

_READERS: dict[bytes, Reader] = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": read_parquet,
    b"MATLAB 5.0": read_matlab,
    b"MATLAB 7.3": read_matlab,
}


def read_table(path: Path, wanted: Wanted) -> Table:
    """The header and data rows of the table in a file."""
    reader = reader_for(path)
    try:
        table = reader(path, wanted)
    except (InputError, MemoryError):
        raise
    except UnicodeError as error:
        raise NotATable(
            f"{path} is in another encoding: name it with {option('encoding')}"
        ) from error
    except Exception as error:  # each library has its own errors for a damaged file
        cause = " ".join(str(error).split())
        raise NotATable(f"{path} cannot be read as a table: {cause}") from error
    return without_side_tables(data_rows(table), wanted)


def reader_for(path: Path) -> Reader:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return next(
        (read for magic, read in _READERS.items() if start.startswith(magic)), read_delimited
    )


def is_workbook(path: Path) -> bool:
    return reader_for(path) is read_workbook
