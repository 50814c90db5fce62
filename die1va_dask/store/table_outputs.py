"""Tables as the outputs of commands."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.store.outputs import claim_output, replacing
from die1va_dask.tables.reading import read_table
from die1va_dask.tables.table import Wanted
from die1va_dask.tables.writing import writer_for


def claim_table(
    path: Path, first_columns: Sequence[str], overwrite: bool, inputs: Iterable[Path | str] = ()
) -> None:
    """Refuse, before any work, a table that may not be written. Ours begin with `first_columns`."""

    def is_ours(target: Path) -> bool:
        try:
            names = read_table(target, Wanted(tuple(first_columns))).names
        except InputError:
            return False
        return names[: len(first_columns)] == list(first_columns)

    writer_for(path)
    claim_output(path, "table", is_ours, overwrite, inputs)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        writer_for(path)(frame, draft)
