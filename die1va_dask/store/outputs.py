"""Writing results without harming what is already there."""

import csv
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.store.schema import stored_kind
from die1va_dask.store.tables.text import protect


def claim_output(
    path: Path | str, kind: str | Sequence[str], overwrite: bool, inputs: Iterable[Path | str] = ()
) -> None:
    """Refuse, before any work, an output that may not or cannot be written.

    `kind` is what we write there: a store's `Schema.kind`, or the first columns of a CSV file.
    """
    target = Path(path).resolve()
    if not target.exists():
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {path}: {folder} is not a folder that you may write to")
        return
    for source in (Path(source).resolve() for source in inputs):
        if any(place.exists() and place.samefile(target) for place in (source, *source.parents)):
            raise InputError(f"{path} is an input of this command: choose another output")
    if isinstance(kind, str):
        ours, what = stored_kind(target) == kind, kind
    else:
        ours, what = _has_header(target, kind), "table"
    if not ours:
        raise InputError(f"{path} exists and is not a {what} from die1va: choose another output")
    if not overwrite:
        raise InputError(f"{path} exists: choose another output, or replace it with --overwrite")


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which takes the place of `path` on success."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".die1va-", dir=target.parent))
        try:
            yield scratch / "new"
            _swap(scratch / "new", target, scratch / "old")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    """Write the columns of `frame` so that a spreadsheet keeps their text as text."""
    safe = frame.astype(object).map(lambda cell: protect(cell) if isinstance(cell, str) else cell)
    header = [protect(str(name)) for name in frame.columns]
    text = safe.to_csv(index=False, header=header, lineterminator="\r\n")
    with replacing(path) as draft:
        # Excel needs the byte-order mark to read accents; without accents it only troubles R.
        draft.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _has_header(path: Path, columns: Sequence[str]) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = next(csv.reader([file.readline(csv.field_size_limit())]), [])
    return header[: len(columns)] == list(columns)


def _swap(new: Path, target: Path, old: Path) -> None:
    """A folder cannot be renamed over another, so the old one steps aside first."""
    if target.is_dir():
        target.rename(old)
    try:
        new.replace(target)
    except BaseException:
        if old.exists():
            old.rename(target)
        raise
