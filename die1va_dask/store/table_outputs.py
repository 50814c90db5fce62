"""Tables as the outputs of commands."""

import codecs
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from die1va_dask.errors import InputError
from die1va_dask.store.outputs import claim_output, replacing
from die1va_dask.tables.decoding import HEAD_BYTES, open_unzipped
from die1va_dask.tables.reading import read_table, reader_for
from die1va_dask.tables.table import Wanted
from die1va_dask.tables.typed import read_parquet
from die1va_dask.tables.writing import Numbers, writer_for


def claim_table(
    path: Path, first_columns: Sequence[str], overwrite: bool, inputs: Iterable[Path | str] = ()
) -> None:
    """Refuse, before any work, a table that may not be written. Ours begin with `first_columns`."""

    def is_ours(target: Path) -> bool:
        try:
            if _begins_with(target, first_columns):
                return True
            names = read_table(target, Wanted(tuple(first_columns))).names
        except (InputError, OSError, EOFError, zlib.error, pa.ArrowException):
            return False
        return names[: len(first_columns)] == list(first_columns)

    writer_for(path)
    claim_output(path, "table", is_ours, overwrite, inputs)


def _begins_with(path: Path, first_columns: Sequence[str]) -> bool:
    """A glance at a table that is as we wrote it, since it may hold gigabytes."""
    if reader_for(path) is read_parquet:
        from pyarrow.parquet import read_schema

        return read_schema(path).names[: len(first_columns)] == list(first_columns)
    with open_unzipped(path) as file:
        start = file.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).replace(b"\t", b",")
    return start.startswith(",".join([*first_columns, ""]).encode())


def write_table(frame: pd.DataFrame, path: Path, numbers: Numbers | None = None) -> None:
    with replacing(path) as draft:
        writer_for(path)(frame, draft, numbers)
