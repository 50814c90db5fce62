"""Check the structure of MATLAB 5 to 7 files before scipy reads them.

scipy trusts their type codes, sizes and dimensions, so one damaged byte can crash the interpreter.
"""

import math
import struct
from collections.abc import Iterator

CELL, STRUCT, OBJECT, CHAR, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 4, 5, 16, 17
_MATRIX = 14
_DATA = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_COMPLEX = 0x800
_DEEPEST = 50
_MOST_BLANKS = 100_000  # Characters or fieldless structs that take no bytes in the file

Element = tuple[int, memoryview]


def elements(data: memoryview, endian: str) -> Iterator[Element]:
    """The type code and content of each element, which must end within the data."""
    position = 0
    while position < len(data):
        kind, size = struct.unpack_from(endian + "II", data, position)
        start, step = position + 8, 8 + size + -size % 8
        if kind >> 16:  # Up to four bytes share the eight of their tag.
            kind, size, start, step = kind & 0xFFFF, kind >> 16, position + 4, 8
            _require(size <= 4 and kind in _DATA)
        _require(start + size <= len(data))
        yield kind, data[start : start + size]
        position += step


def heading(parts: Iterator[Element], endian: str) -> tuple[int, tuple[int, ...], str]:
    """An array's flags, whose lowest byte is its class; its shape; its name."""
    flags, _ = struct.unpack(endian + "II", next(parts)[1])
    shape = (1, 1)
    if flags & 0xFF != OPAQUE:
        dimensions = next(parts)[1]
        shape = struct.unpack(f"{endian}{len(dimensions) // 4}i", dimensions)
    _require(2 <= len(shape) <= 32 and min(shape) >= 0)
    return flags, shape, str(next(parts)[1], "latin-1")


def check_array(data: memoryview, endian: str, depth: int = 0) -> None:
    """Raise unless the array holds just the elements that its class and shape call for."""
    parts = elements(data, endian)
    flags, shape, _ = heading(parts, endian)
    category, count, rest = flags & 0xFF, math.prod(shape), list(parts)
    numbers = 2 if flags & _COMPLEX else 1
    layouts = {CELL: (0, count), CHAR: (1, 0), SPARSE: (2 + numbers, 0), FUNCTION: (0, 1)}
    plain, nested = (2, 1) if category == OPAQUE else layouts.get(category, (numbers, 0))
    if category in (STRUCT, OBJECT):
        plain = 2 + (category == OBJECT)
        (name_width,) = struct.unpack(endian + "i", rest[plain - 2][1])
        _require(name_width > 0)
        nested = count * (len(rest[plain - 1][1]) // name_width)
    _require(depth < _DEEPEST and len(rest) == plain + nested)
    _require(category == SPARSE or count <= max(len(data), _MOST_BLANKS))
    for index, (kind, content) in enumerate(rest):
        _require(kind in _DATA if index < plain else kind == _MATRIX)
        if index >= plain and content:
            _require(len(content) % 8 == 0)
            check_array(content, endian, depth + 1)


def _require(sound: bool) -> None:
    if not sound:
        raise ValueError("damaged MATLAB array")
