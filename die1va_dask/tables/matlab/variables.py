"""Read the variables of a MATLAB file: by scipy up to version 7, by pymatreader for 7.3."""

import gzip
import io
import os
import shutil
import struct
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.tables.matlab.structure import CELL, STRUCT, check_array, elements, heading

_HDF5_VERSION = (b"\0\2IM", b"\2\0MI")
_COMPRESSED = 15
_HEADING_BYTES = 1024
_GREATEST_COMPRESSION = 1032  # Of deflate

# Given a variable's name and its shape, which is None for structs and cells.
Wants = Callable[[str, tuple[int, ...] | None], bool]


def read_variables(file: BinaryIO, wants: Wants) -> dict[str, Any]:
    """Every variable by name. Those that are not wanted are None, and are never loaded.

    A struct is a dict, a cell or an array of structs is a list, and arrays lose their dimensions
    of length one.
    """
    # Of what is no use here anyway, such as objects. `catch_warnings` is not safe in threads.
    warnings.filterwarnings("ignore", module=r"pymatreader|scipy\.io\.matlab")
    header = file.read(128)
    try:
        if header[124:] in _HDF5_VERSION:
            variables = _read_hdf5(file, wants)
        else:
            variables = dict(_read_tagged(file, header, wants))
    except InputError:
        raise
    except MemoryError:
        raise InputError("this MATLAB file is damaged, or too large for the memory") from None
    except Exception:  # The libraries meet damage with errors of every kind.
        variables = {}
    if not variables:
        raise InputError("this MATLAB file is damaged or cut short")
    return variables


def _read_tagged(file: BinaryIO, header: bytes, wants: Wants) -> Iterator[tuple[str, Any]]:
    from scipy.io import loadmat  # Slow to import

    endian, codec = ("<", "utf-16-le") if header[126:] == b"IM" else (">", "utf-16-be")
    end, position = file.seek(0, os.SEEK_END), len(header)
    while position < end:
        file.seek(position)
        kind, size = struct.unpack(endian + "II", tag := file.read(8))
        position += 8 + size
        if position > end:
            raise EOFError
        data = file.read(min(size, _HEADING_BYTES))
        zipped = kind == _COMPRESSED
        head = zlib.decompressobj().decompress(data, _HEADING_BYTES)[8:] if zipped else data
        flags, shape, name = heading(elements(memoryview(head), endian), endian)
        if not name or not wants(name, None if flags & 0xFF in (CELL, STRUCT) else shape):
            yield name, None
            continue
        data += file.read(size - len(data))
        # scipy gets a file of this variable alone: the very bytes that were checked.
        data = header + (zlib.decompress(data) if zipped else tag + data)
        check_array(memoryview(data)[len(header) + 8 :], endian)
        loaded = loadmat(io.BytesIO(data), squeeze_me=True, spmatrix=False, uint16_codec=codec)
        yield name, _from_scipy(loaded[name])


def _from_scipy(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or not value.dtype.hasobject:
        return _checked(value)
    if names := value.dtype.names:
        rows = value.ravel(order="F").tolist()
        records = [dict(zip(names, map(_from_scipy, row), strict=True)) for row in rows]
        return records[0] if len(records) == 1 else records
    return [_from_scipy(cell) for cell in value.ravel(order="F")]


def _read_hdf5(file: BinaryIO, wants: Wants) -> dict[str, Any]:
    import h5py  # Slow to import
    from pymatreader import read_mat

    if isinstance(file, gzip.GzipFile):  # pymatreader takes only paths.
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            Path(folder, "mat").open("w+b") as copy,
        ):
            file.seek(0)
            shutil.copyfileobj(file, copy)
            copy.flush()
            return _read_hdf5(copy, wants)
    most_bytes = _GREATEST_COMPRESSION * file.seek(0, os.SEEK_END)
    with h5py.File(file, "r") as root:
        if root.visititems(lambda _, node: getattr(node, "nbytes", 0) > most_bytes or None):
            raise ValueError("an array is larger than the file can hold")
        shapes = {
            name: node.shape[::-1] if isinstance(node, h5py.Dataset) and node.dtype != "O" else None
            for name, node in root.items()
            if not name.startswith("#")
        }
    names = [name for name, shape in shapes.items() if wants(name, shape)]
    loaded = read_mat(file.name, variable_names=names) if names else {}
    return {name: _from_pymatreader(loaded.get(name)) for name in shapes}


def _from_pymatreader(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_pymatreader(cell) for cell in value]
    if not isinstance(value, dict):
        return _checked(value)
    fields = {name: _from_pymatreader(value[name]) for name in sorted(value)}
    lengths = {len(each) if isinstance(each, list) else 0 for each in fields.values()}
    if len(lengths) != 1 or lengths == {0}:
        return fields
    # An array of structs comes as one struct of lists.
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def _checked(value: Any) -> Any:
    """A sparse matrix with stray indices would write outside its memory when made dense."""
    if hasattr(value, "check_format"):
        value.check_format(full_check=True)
        if (np.diff(value.indptr) < 0).any():  # Not checked above if there are no values
            raise ValueError("the columns of a sparse matrix overlap")
    return value
