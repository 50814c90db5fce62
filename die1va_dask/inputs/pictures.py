"""A small side view of each tree, drawn while it is measured and kept as text in the store.

The text is the metres in a pixel, a space, and a PNG of four greys in base64. The tree fills the
image, and is seen along x or y, whichever shows it wider.
"""

import struct
import zlib
from base64 import b64encode

import numpy as np

from die1va_dask.compiled import inlined, kernel
from die1va_dask.qsm.model import QSM

_SIDE = 112  # Pixels along the image's longer side
_MOST_POINTS = 30_000  # About ten for each pixel of a tree
_SMALLEST_EXTENT = 0.01  # Metres
_WOOD_SHADES = (0.12, 0.45)  # The shares of a pixel that wood covers, where it turns darker
_POINT_SHADES = (0.45, 0.85)  # The same, as quantiles of the points in a pixel
_WHITE, _BITS, _PIXELS_PER_BYTE = 3, 2, 4
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def picture_of_points(points: np.ndarray) -> str:
    x, y, z = np.array(points[:: len(points) // _MOST_POINTS + 1].T)
    across = x if np.ptp(x) >= np.ptp(y) else y
    metres = max(np.ptp(across), np.ptp(z), _SMALLEST_EXTENT) / (_SIDE - 1)
    columns = ((across - across.min()) / metres + 0.5).astype(int)
    rows = ((z.max() - z) / metres + 0.5).astype(int)
    height, width = rows.max() + 1, columns.max() + 1
    counts = np.bincount(rows * width + columns, minlength=height * width).astype(float)
    middle, dark = np.quantile(counts[counts > 0], _POINT_SHADES)
    return _as_text(counts.reshape(height, width), middle, dark, metres)


def picture_of_qsm(qsm: QSM) -> str:
    cover, metres = _cover_of_cylinders(qsm.start, qsm.axis, qsm.length, qsm.radius)
    return _as_text(cover, *_WOOD_SHADES, metres)


@kernel
def _cover_of_cylinders(
    start: np.ndarray, axis: np.ndarray, length: np.ndarray, radius: np.ndarray
) -> tuple[np.ndarray, float]:
    """The area of wood in each pixel, in pixels, and the metres in a pixel."""
    west, east = _reach(start, axis, length, radius, 0)
    south, north = _reach(start, axis, length, radius, 1)
    bottom, top = _reach(start, axis, length, radius, 2)
    across, left, right = (0, west, east) if east - west >= north - south else (1, south, north)
    metres = max(right - left, top - bottom, _SMALLEST_EXTENT) / (_SIDE - 1)
    height, width = int((top - bottom) / metres + 1.5), int((right - left) / metres + 1.5)
    cover = np.zeros((height, width))
    scale = 1 / metres
    for i in range(len(length)):
        column, row = (start[i, across] - left) * scale + 0.5, (top - start[i, 2]) * scale + 0.5
        run, fall = axis[i, across] * length[i] * scale, -axis[i, 2] * length[i] * scale
        _spread(cover, column, row, run, fall, 2 * radius[i] * scale)
    return cover, metres


@inlined
def _reach(
    start: np.ndarray, axis: np.ndarray, length: np.ndarray, radius: np.ndarray, direction: int
) -> tuple[float, float]:
    """How far the cylinders go each way. Upwards, their thickness is not counted."""
    low, high = np.inf, -np.inf
    for i in range(len(length)):
        first = start[i, direction]
        last = first + axis[i, direction] * length[i]
        margin = radius[i] if direction < 2 else 0.0
        low, high = min(low, min(first, last) - margin), max(high, max(first, last) + margin)
    return low, high


@inlined
def _spread(
    cover: np.ndarray, column: float, row: float, run: float, fall: float, thickness: float
) -> None:
    """Share a cylinder's outline, a rectangle, among dots that are under a pixel apart."""
    seen_length = max(np.sqrt(run * run + fall * fall), 1e-9)
    steps, strands = int(2 * seen_length) + 1, int(2 * thickness) + 1
    area = seen_length * thickness / (steps * strands)
    for strand in range(strands):
        aside = ((strand + 0.5) / strands - 0.5) * thickness / seen_length
        for step in range(steps):
            along = (step + 0.5) / steps
            x, y = column + along * run - aside * fall, row + along * fall + aside * run
            if 0 <= y < cover.shape[0] and 0 <= x < cover.shape[1]:
                cover[int(y), int(x)] += area


@kernel
def _scanlines(ink: np.ndarray, middle: float, dark: float) -> np.ndarray:
    """PNG's rows: a zero, for no filter, and then four pixels to a byte, the first highest."""
    height, width = ink.shape
    lines = np.zeros((height, 1 + (width + _PIXELS_PER_BYTE - 1) // _PIXELS_PER_BYTE), np.uint8)
    for row in range(height):
        for column in range(width):
            amount = ink[row, column]
            grey = _WHITE - (amount > 0) - (amount > middle) - (amount > dark)
            shift = _BITS * (_PIXELS_PER_BYTE - 1 - column % _PIXELS_PER_BYTE)
            lines[row, 1 + column // _PIXELS_PER_BYTE] |= grey << shift
    return lines


def _as_text(ink: np.ndarray, middle: float, dark: float, metres: float) -> str:
    height, width = ink.shape
    header = struct.pack(">IIB4x", width, height, _BITS)  # Grey, and not interlaced
    # With zlib's usual window, setting up would take longer than compressing so few bytes.
    packer = zlib.compressobj(level=1, wbits=10, memLevel=4)
    pixels = packer.compress(_scanlines(ink, middle, dark)) + packer.flush()
    png = _PNG_SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", pixels) + _chunk(b"IEND", b"")
    return f"{metres:.4g} {b64encode(png).decode()}"


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)
