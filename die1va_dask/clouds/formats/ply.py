"""Read the vertices of a PLY file.

trimesh reads only whole files, and rounds ASCII coordinates to their declared type. So it tells
how a vertex is laid out, and the vertices are then read in chunks.
"""

import io
import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO, NamedTuple

import numpy as np

from die1va_dask.clouds.formats.chunks import (
    CHUNK_POINTS,
    Chunk,
    Outline,
    check_count,
    check_no_lost_block,
    choose_fields,
    make_chunk,
)
from die1va_dask.clouds.formats.rows import read_rows
from die1va_dask.errors import InputError
from die1va_dask.tables.sniffing import TextLayout

_MOST_HEADER_BYTES = 2**16
_HEADER = re.compile(
    rb"ply\s+(?:comment.*\n)*(?P<format>format .*\n)(?:.*\n)*?"
    rb"element +vertex +(?P<count>\d+)\s*\n(?P<vertex>(?:(?:property|comment|obj_info).*\n)+)"
    rb"(?P<others>(?:.*\n)*?)end_header[ \r]*\n"
)
_FILLED_ELEMENT = re.compile(rb"^element +\S+ +0*[1-9]", re.MULTILINE)


class _Header(NamedTuple):
    is_ascii: bool
    vertices: int
    record: np.dtype
    only_vertices: bool


def read_ply(file: BinaryIO, tree_field: str | None) -> Iterator[Chunk]:
    header = _read_header(file)
    names = list(header.record.names or ())
    fields = choose_fields(names, tree_field)
    wanted = [*"xyz", *fields.names]
    blocks: Iterator[Mapping[str, np.ndarray]]
    if header.is_ascii:
        blocks = _ascii_blocks(file, header, {name: names.index(name) for name in wanted})
    else:
        blocks = _binary_blocks(file, header, wanted)
    found = 0
    for block in blocks:
        points = np.stack([block[axis] for axis in "xyz"], axis=1, dtype=np.float64)
        found += len(points)
        yield make_chunk(points, block, fields)
    check_count(found, header.vertices)


def outline_ply(file: BinaryIO) -> Outline:
    header = _read_header(file)
    return Outline(list(header.record.names or ()), header.vertices)


def _read_header(file: BinaryIO) -> _Header:
    """Leaves `file` at the first vertex."""
    from trimesh.exchange.ply import load_ply  # Slow to load

    head = file.read(_MOST_HEADER_BYTES)
    parts = _HEADER.match(head)
    if parts is None:
        raise InputError("its PLY header is damaged, cut short or without vertices")
    if _FILLED_ELEMENT.search(head, 0, parts.start("count")):
        raise InputError("its vertices do not come first; save it again as a point cloud")
    properties = b"".join(re.findall(rb"(?m)^property.*\n", parts["vertex"]))
    empty = b"ply\n%belement vertex 0\n%bend_header\n" % (parts["format"], properties)
    try:
        elements = load_ply(io.BytesIO(empty), skip_materials=True)["metadata"]["_ply_raw"]
        record = np.dtype(list(elements["vertex"]["properties"].items()))
    except (ValueError, KeyError, TypeError):
        record = np.dtype([])
    names = record.names or ()
    if len(names) != properties.count(b"\n") or not set("xyz") <= set(names):
        raise InputError("its PLY vertices are not plain numbers with x, y and z")
    file.seek(parts.end())
    only_vertices = not _FILLED_ELEMENT.search(parts["others"])
    return _Header(b"ascii" in parts["format"], int(parts["count"]), record, only_vertices)


def _ascii_blocks(
    file: BinaryIO, header: _Header, places: dict[str, int]
) -> Iterator[dict[str, np.ndarray]]:
    with io.TextIOWrapper(file, "ascii", "replace") as text:
        yield from read_rows(text, TextLayout(" ", [], 0, []), places, header.vertices)
        _check_end(header, bool(text.read(header.record.itemsize).strip()))


def _binary_blocks(
    file: BinaryIO, header: _Header, wanted: list[str]
) -> Iterator[dict[str, np.ndarray]]:
    size = header.record.itemsize
    for start in range(0, header.vertices, CHUNK_POINTS):
        data = file.read(min(CHUNK_POINTS, header.vertices - start) * size)
        if len(data) < size:
            return
        check_no_lost_block(data)
        records = np.frombuffer(data, header.record, len(data) // size)
        yield {name: records[name] for name in wanted}
    _check_end(header, bool(file.read(size).strip()))


def _check_end(header: _Header, more_follows: bool) -> None:
    if more_follows and header.only_vertices:
        raise InputError(f"it holds more than its {header.vertices:,} points; the file is damaged")
