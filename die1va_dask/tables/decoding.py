"""From the bytes of a text file to its lines: gzip, encodings and line ends."""

import gzip
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

HEAD_BYTES = 8192
LINE_END = re.compile(r"\r*\n|\r")
# In order of preference: nearly any bytes are Windows-1252, and few are UTF-8 by chance.
_CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "Windows-1252"}
_UNMARKED_UTF_16 = ["utf_16_le", "utf_16_be"]


class Head(NamedTuple):
    """The whole lines in a file's first few kB. There are none if it is not text."""

    lines: list[str]
    encoding: str | None  # None while nothing but ASCII has been seen


@contextmanager
def open_unzipped(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        if file.peek(2).startswith(b"\x1f\x8b"):
            with gzip.open(file) as unzipped:
                yield cast(BinaryIO, unzipped)
        else:
            yield file


def find_encoding(file: BinaryIO, given: str | None = None) -> str | None:
    """None if none fits. Unicode stays so, since `given` may be meant for another table."""
    from charset_normalizer import from_bytes

    start = file.read(4096)
    file.seek(0)
    if b"\0" in start[:2]:
        match = from_bytes(start, cp_isolation=_UNMARKED_UTF_16, threshold=math.inf).best()
        return given or (match.encoding if match else None)
    # Blocks of plain ASCII say nothing about the encoding, and a wide table is little else.
    blocks = iter(partial(file.read, 4096), b"")
    telling = b"".join(block for block in blocks if not block.isascii())
    # Only whether the bytes decode matters, so the library need judge the sense of just a few.
    matches = from_bytes(
        telling, steps=1, chunk_size=64, cp_isolation=list(_CODECS), threshold=math.inf
    )
    fitting = {name for match in matches for name in match.could_be_from_charset}
    if given and not (telling and fitting - {"cp1252"}):
        return given
    return next((codec for name, codec in _CODECS.items() if name in fitting), None)


def read_head(file: BinaryIO) -> Head:
    file.seek(0)
    data = file.read(HEAD_BYTES)
    if len(data) == HEAD_BYTES:
        # End with a line, so as not to cut a character, and on an even byte, for UTF-16.
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        data = data[: end - end % 2] or data
    encoding = None
    if not data.isascii() or b"\0" in data:
        encoding = find_encoding(io.BytesIO(data))
        if encoding is None:
            return Head([], None)
    return Head(split_lines(data.decode(encoding or "ascii", "replace")), encoding)


def split_lines(text: str) -> list[str]:
    plain = text.replace("\r\n", "\n")
    return LINE_END.split(text) if "\r" in plain else plain.split("\n")  # The latter is quicker.


def read_utf_8(file: BinaryIO, head: Head) -> bytes:
    """The whole text in UTF-8, with plain minus signs."""
    file.seek(0)
    data = file.read()
    if head.encoding is None and data.isascii():
        return data
    encoding = head.encoding or find_encoding(io.BytesIO(data)) or "utf_8"
    return data.decode(encoding, "replace").replace("−", "-").encode()
