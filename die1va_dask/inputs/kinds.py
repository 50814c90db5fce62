"""Telling point clouds from the QSMs and tables that lie beside them."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from die1va_dask.clouds.formats.chunks import may_number_trees
from die1va_dask.clouds.reading import is_point_cloud, outline_of, read_trees
from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.matlab.treeqsm import is_matlab
from die1va_dask.qsm.formats.text.raycloud import is_raycloud
from die1va_dask.qsm.formats.text.recognising import find_cylinder_table
from die1va_dask.qsm.writing import FORMAT
from die1va_dask.tables.decoding import HEAD_BYTES, open_unzipped, read_head

_BINARY_SUFFIXES = (".las", ".laz", ".ply", ".e57")
_TEXT_SUFFIXES = (".xyz", ".pts", ".asc")
_POINT_ATTRIBUTE = re.compile(
    r"\W*(\d*|n?[xyz]([\W_].*)?|[rgb]f?|red|green|blue|label|class|(east|north|elev|normal).*"
    r"|.*(scalar|intensity|reflectance|amplitude|deviation|return|classification|semantic).*)",
    re.IGNORECASE,
)
_MOST_FIELDS = 64  # No scanner records so much about a point.
_LARGEST_TABLE_BYTES = 20_000_000  # With fewer fields, it would list a hundred thousand trees.


class Kinds(NamedTuple):
    clouds: list[Path]
    qsms: list[Path]
    """Those of other tools. Ours only repeat what their clouds hold."""


def sort_by_kind(files: list[Path]) -> Kinds:
    """From the start of each file. A broken cloud is known by its suffix, and fails when read."""
    kinds = Kinds([], [])
    for file in files:
        suffix = suffix_of(file)
        if suffix in _BINARY_SUFFIXES:
            kinds.clouds.append(file)
        elif qsm_format := "treeqsm" if suffix == ".mat" else _qsm_format(file):
            if qsm_format != FORMAT:
                kinds.qsms.append(file)
        elif suffix in _TEXT_SUFFIXES or is_point_cloud(file):
            kinds.clouds.append(file)
    return kinds


def suffix_of(path: Path) -> str:
    """That of the file within, if it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table_with_positions(path: Path) -> bool:
    """Whether what begins as a cloud has measures of its own, and not the shape of any tree."""
    if suffix_of(path) in _BINARY_SUFFIXES:
        return False
    try:
        fields = outline_of(path).fields
    except InputError:
        return False
    if all(_POINT_ATTRIBUTE.fullmatch(name) or may_number_trees(name) for name in fields):
        return False
    if len(fields) > _MOST_FIELDS:
        return True
    if path.stat().st_size > _LARGEST_TABLE_BYTES:
        return False
    with suppress(InputError):
        return not read_trees(path).clouds
    return True


def _qsm_format(path: Path) -> str | None:
    with suppress(InputError, OSError, EOFError, zlib.error), open_unzipped(path) as file:
        if is_matlab(file.read(HEAD_BYTES)):
            return "treeqsm"
        lines = read_head(file).lines
        return "raycloud" if is_raycloud(lines) else find_cylinder_table(lines).dialect.format
    return None
