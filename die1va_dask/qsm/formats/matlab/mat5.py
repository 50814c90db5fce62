"""Read numbers, text and structs from MATLAB 5 to 7 files.

scipy's reader trusts the type codes in a file, so one damaged byte can crash the interpreter.
This one slices Python buffers, and passes over point clouds without inflating them.
"""

import math
import struct
import zlib
from collections.abc import Callable, Container, Iterator
from typing import Any, BinaryIO

import numpy as np

_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_NUMBERS |= {12: "i8", 13: "u8", 16: "u1", 17: "u2", 18: "u4"}
_COMPRESSED, _UTF8 = 15, 16
_CELL, _STRUCT, _CHAR, _NUMERIC = 1, 2, 4, range(6, 16)
_HEAD = 1024  # Bytes that hold a variable's name and shape
DAMAGE = (ValueError, LookupError, StopIteration, RecursionError, struct.error, zlib.error)

Element = tuple[int, memoryview]


def read_variables(
    file: BinaryIO, fields: Container[str], wants: Callable[[str, tuple[int, ...]], bool]
) -> dict[str, Any]:
    """Each variable as an array, a str, or a list of dicts with the `fields` among its own.

    Cells become lists of the structs in them. Anything else is None, and so are arrays for whose
    name and shape `wants` is false. Raises one of DAMAGE.
    """
    reader = _Reader("<" if file.read(128)[126:] == b"IM" else ">", fields)
    end, position = file.seek(0, 2), 128
    variables: dict[str, Any] = {}
    while position < end:
        file.seek(position)
        kind, size = struct.unpack(reader.endian + "II", file.read(8))
        if position + 8 + size > end:
            raise ValueError("it is cut short")
        head = file.read(min(size, _HEAD))
        head = zlib.decompressobj().decompress(head, _HEAD)[8:] if kind == _COMPRESSED else head
        category, shape, name = reader.heading(reader.elements(memoryview(head)))
        variables[name] = None
        if category in (_CELL, _STRUCT) or (category in _NUMERIC and wants(name, shape)):
            file.seek(position + 8)
            data = file.read(size)
            content = memoryview(zlib.decompress(data))[8:] if kind == _COMPRESSED else data
            variables[name] = reader.value(memoryview(content))
        position += 8 + size
    return variables


class _Reader:
    def __init__(self, endian: str, fields: Container[str]) -> None:
        self.endian, self.fields = endian, fields

    def elements(self, data: memoryview) -> Iterator[Element]:
        position = 0
        while position < len(data):
            kind, size = struct.unpack_from(self.endian + "II", data, position)
            if kind >> 16:  # Up to four bytes share the eight of their tag.
                yield kind & 0xFFFF, data[position + 4 : position + 4 + (kind >> 16)]
                position += 8
            else:
                yield kind, data[position + 8 : position + 8 + size]
                position += 8 + size + -size % 8

    def numbers(self, element: Element) -> np.ndarray:
        return np.frombuffer(element[1], self.endian + _NUMBERS[element[0]])

    def heading(self, parts: Iterator[Element]) -> tuple[int, tuple[int, ...], str]:
        (flags,) = struct.unpack_from(self.endian + "I", next(parts)[1])
        shape = tuple(self.numbers(next(parts)).tolist())
        return flags & 0xFF, shape, bytes(next(parts)[1]).decode("latin-1")

    def value(self, data: memoryview) -> Any:
        if not data:
            return None
        parts = self.elements(data)
        category, shape, _ = self.heading(parts)
        if category in _NUMERIC:
            return self.numbers(next(parts)).reshape([int(n) for n in shape], order="F")
        if category == _CHAR:
            kind, text = next(parts)
            if kind == _UTF8:
                return bytes(text).decode(errors="replace")
            return "".join(map(chr, self.numbers((kind, text)).astype(np.uint16).tolist()))
        if category == _STRUCT:
            return self.records(parts, int(math.prod(shape)))
        if category != _CELL:
            return None
        records: list[dict[str, Any]] = []
        for _, cell in parts:
            if not isinstance(content := self.value(cell) if cell else [], list):
                return None
            records += content
        return records

    def records(self, parts: Iterator[Element], count: int) -> list[dict[str, Any]]:
        width, packed = int(self.numbers(next(parts))[0]), bytes(next(parts)[1])
        names = [
            packed[start : start + width].partition(b"\0")[0].decode("latin-1")
            for start in range(0, len(packed), max(width, 1))
        ]
        records = []
        for _ in range(count if names else 0):
            contents = {name: next(parts)[1] for name in names}
            records.append(
                {k: self.value(v) if k in self.fields else None for k, v in contents.items()}
            )
        return records
