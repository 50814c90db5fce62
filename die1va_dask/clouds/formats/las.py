"""Read LAS and LAZ files."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from die1va_dask.clouds.formats.chunks import (
    CHUNK_POINTS,
    Chunk,
    Fields,
    Outline,
    check_count,
    check_no_lost_block,
    choose_fields,
    make_chunk,
)
from die1va_dask.clouds.formats.las_system import declared_system, metres_per_unit
from die1va_dask.errors import InputError

_BROKEN = (laspy.LaspyException, lazrs.LazrsError, ValueError, struct.error, OverflowError)
_DAMAGED = "this LAS or LAZ file is damaged or cut short"
_BOUNDS_SLACK = 1.0  # In the file's unit. Some writers round the header's bounds.
_EXTENDED_RECORD_HEAD = 60  # Bytes
# Where the header gives its own size, the points' offset and the number of records between them
_LAYOUT = struct.Struct("<94xHII")
_RECORD_HEAD = 54  # Bytes


def read_las(file: BinaryIO, tree_field: str | None) -> Iterator[Chunk]:
    with _refusing_damage():
        reader = _open(file)
        header = reader.header
        reader.read_evlrs()
        metres = metres_per_unit(header)
        fields = choose_fields(list(header.point_format.dimension_names), tree_field)
        for records in reader.chunk_iterator(CHUNK_POINTS):
            check_no_lost_block(records.array.tobytes())
            points = _coordinates(records, header, metres)
            values = _values(records, fields, header)
            used = np.asarray(records.withheld) == 0  # LAS's word for deleted
            if not used.all():
                points, values = points[used], {name: each[used] for name, each in values.items()}
            yield make_chunk(points, values, fields)


def outline_las(file: BinaryIO) -> Outline:
    with _refusing_damage():
        header = _open(file).header
        return Outline(list(header.point_format.dimension_names), header.point_count)


def system_of_las(file: BinaryIO) -> str:
    with _refusing_damage():
        reader = _open(file)
        reader.read_evlrs()
        return declared_system(reader.header)


def _open(file: BinaryIO) -> laspy.LasReader:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    _check_layout(file.read(_LAYOUT.size), size)
    file.seek(0)
    # The serial decoder, since Dask owns the cores
    reader = laspy.open(file, closefd=False, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False)
    _check_size(reader.header, size)
    return reader


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic of the decoder is no Exception, and its class cannot be imported.
        if isinstance(error, _BROKEN) or type(error).__name__ == "PanicException":
            raise InputError(_DAMAGED) from None
        raise


def _check_layout(head: bytes, size: int) -> None:
    """laspy reads as many records as the header says, even far past the end of the file."""
    header_size, points_offset, records = _LAYOUT.unpack(head)
    if not header_size + records * _RECORD_HEAD <= points_offset <= size:
        raise InputError(_DAMAGED)


def _check_size(header: laspy.LasHeader, size: int) -> None:
    """laspy only logs that points are missing, and ignores those past the header's count."""
    end = size
    if header.number_of_evlrs:
        end = header.start_of_first_evlr
        if end + header.number_of_evlrs * _EXTENDED_RECORD_HEAD > size:
            raise InputError(_DAMAGED)
    if not header.are_points_compressed:
        end = min(end, header.start_of_waveform_data_packet_record or end)
        held = (end - header.offset_to_point_data) // header.point_format.size
        check_count(held, header.point_count)
        if held > header.point_count:
            raise InputError(
                f"it holds {held:,} points, but its header says {header.point_count:,}; "
                "the file is damaged"
            )


def _coordinates(
    records: laspy.ScaleAwarePointRecord, header: laspy.LasHeader, metres: np.ndarray
) -> np.ndarray:
    """LAZ has no checksum: damaged bytes decode to points that wander out of bounds."""
    has_bounds = (header.mins < header.maxs).any()  # Some writers leave them out.
    lows, highs = header.mins - _BOUNDS_SLACK, header.maxs + _BOUNDS_SLACK
    points = np.empty((len(records), 3))
    for axis, name in enumerate("xyz"):
        values = np.asarray(records[name])
        if has_bounds and (values.min() < lows[axis] or values.max() > highs[axis]):
            raise InputError(
                "some points lie outside the bounds in its header; the file is damaged, "
                "or its header needs repair"
            )
        np.multiply(values, metres[axis], out=points[:, axis])
    return points


def _values(
    records: laspy.ScaleAwarePointRecord, fields: Fields, header: laspy.LasHeader
) -> dict[str, np.ndarray]:
    """The fields, with NaN for the value that the file declares to mean no data."""
    values = {name: np.asarray(records[name]) for name in fields.names}
    for record in header.vlrs.get("ExtraBytesVlr"):
        for extra in record.extra_bytes_structs:
            name = extra.format_name()
            if name in values and extra.no_data is not None:
                values[name] = np.where(records.array[name] == extra.no_data, np.nan, values[name])
    return values
