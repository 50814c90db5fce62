"""Read the cylinder models in a file, recognising its format by content."""

import gzip
import os
import zlib
from pathlib import Path
from typing import BinaryIO, cast

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.matlab.treeqsm import is_matlab, read_matlab
from die1va_dask.qsm.formats.text.layout import HEAD_LINES, LINE_END, recognise_layout
from die1va_dask.qsm.formats.text.raycloud import is_raycloud, read_raycloud
from die1va_dask.qsm.model import QSM, NotAModel

__all__ = ["NotAModel", "read_qsms"]

MAX_TEXT_BYTES = 1_000_000_000
_HEAD_BYTES = 8192
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_qsms(path: str | os.PathLike[str]) -> list[QSM]:
    """The models in a file: one, several of one tree, or those of several named trees.

    Raises NotAModel for a file that is something else, and InputError for a broken model.
    """
    try:
        with Path(path).open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            return _read(cast(BinaryIO, gzip.open(file) if zipped else file))
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: this gzip file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read(file: BinaryIO) -> list[QSM]:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if not head:
        raise InputError("the file is empty")
    if is_matlab(head):
        return read_matlab(file)
    if head.startswith(b"PK\3\4") and b".npy" in head[:200]:
        raise InputError(
            "PyTLidar's .npz is a pickle, which is unsafe to load; use its cylinder_*.txt export"
        )
    return _read_text(file, head)


def _read_text(file: BinaryIO, head: bytes) -> list[QSM]:
    encoding = _encoding(head)

    def decode(data: bytes) -> str:
        return data.decode(encoding, "replace").removeprefix("\ufeff").replace("−", "-")

    lines = LINE_END.split(decode(head), maxsplit=HEAD_LINES)[:HEAD_LINES]
    layout = None if is_raycloud(lines) else recognise_layout(lines)
    if file.seek(0, os.SEEK_END) > MAX_TEXT_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_TEXT_BYTES // 10**9} GB")
    file.seek(0)
    data = file.read()
    if layout is None:
        return read_raycloud(decode(data))
    from die1va_dask.qsm.formats.text.delimited import read_table  # Loads pyarrow.

    plain = encoding == "utf_8" and data.isascii()
    return read_table(data if plain else decode(data).encode(), layout)


def _encoding(head: bytes) -> str:
    if head.isascii() and b"\0" not in head:
        return "utf_8"
    from charset_normalizer import from_bytes

    match = from_bytes(head, steps=1, chunk_size=64, threshold=10, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise NotAModel("it is neither a MATLAB file nor a text table")
    return match.encoding
