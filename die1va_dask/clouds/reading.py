"""Read the trees in a point cloud file, recognising its format by content."""

import gzip
import os
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from die1va_dask.clouds.faults import check_coordinates, why_fragment
from die1va_dask.clouds.formats.chunks import Chunk
from die1va_dask.clouds.formats.las import read_las
from die1va_dask.clouds.formats.ply import read_ply
from die1va_dask.clouds.formats.point_table import find_point_table
from die1va_dask.clouds.formats.text import read_text
from die1va_dask.clouds.model import Cloud, Fragment, Trees
from die1va_dask.clouds.numbering import NO_TREE, gather, part_by_number
from die1va_dask.clouds.plots import MOST_POINTS, count_stems, sign_of_plot
from die1va_dask.clouds.strays import without_strays
from die1va_dask.errors import InputError, StudyWarning
from die1va_dask.tables.decoding import open_unzipped, read_head

_READERS = {b"LASF": read_las, b"ply\n": read_ply, b"ply\r": read_ply}  # By the first bytes
_SIGNATURE_BYTES = 4
_COORDINATE_SAMPLE = 10_000  # Points enough to show their unit and rounding
_BROKEN_GZIP = (gzip.BadGzipFile, EOFError, zlib.error)


def read_clouds(path: str | os.PathLike[str], tree_field: str | None = None) -> list[Cloud]:
    """One cloud for each tree in a LAS, LAZ, PLY or text file, without ground and noise.

    `tree_field` names the field that numbers a plot's trees, if its name does not show it.
    Fragments are left out with a StudyWarning. Raises InputError if no tree can be read.
    """
    clouds, fragments = read_trees(path, tree_field)
    if fragments:
        first = fragments[0]
        more = f" (and {len(fragments) - 1} more)" if len(fragments) > 1 else ""
        message = f"{path}: {first.name} is left out, since {first.cause}{more}"
        if not clouds:
            raise InputError(message)
        warnings.warn(message, StudyWarning, stacklevel=2)
    return clouds


def read_trees(path: str | os.PathLike[str], tree_field: str | None = None) -> Trees:
    """The clouds, and the fragments with their causes. Raises InputError for a whole file."""
    try:
        with open_unzipped(Path(path)) as file:
            plot = gather(_read_chunks(file, tree_field), tree_field)
        check_coordinates(_sample(plot.chunks, _COORDINATE_SAMPLE))
        name = Path(Path(path).name.removesuffix(".gz").removesuffix(".GZ")).stem
        if plot.numbers is None:
            _refuse_plot(plot.chunks)
            return _sort_out({name: np.concatenate(plot.chunks)})
        zero_is_free = any((part == NO_TREE).any() for part in plot.numbers)
        trees = part_by_number(plot.chunks, plot.numbers)
        return _numbered_trees(name, trees, zero_is_free, trusted=tree_field is not None)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _BROKEN_GZIP:
        raise InputError(f"{path}: this gzip file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def is_point_cloud(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a point cloud does. Only its first few kB are read."""
    try:
        with open_unzipped(Path(path)) as file:
            if file.read(_SIGNATURE_BYTES) not in _READERS:
                find_point_table(read_head(file).lines)
    except (InputError, OSError, *_BROKEN_GZIP):
        return False
    return True


def _read_chunks(file: BinaryIO, tree_field: str | None) -> Iterator[Chunk]:
    signature = file.read(_SIGNATURE_BYTES)
    if not signature:
        raise InputError("the file is empty")
    file.seek(0)
    return _READERS.get(signature, read_text)(file, tree_field)


def _sample(chunks: list[np.ndarray], most: int) -> np.ndarray:
    step = sum(map(len, chunks)) // most + 1
    return np.concatenate([chunk[::step] for chunk in chunks])


def _refuse_plot(chunks: list[np.ndarray]) -> None:
    points = without_strays(_sample(chunks, MOST_POINTS))
    if sign := sign_of_plot(points):
        raise InputError(
            f"it has {sign}, so it is a plot (or not in metres), and no field numbers its trees; "
            "separate them first (with TreeLearn, lidR or raycloudtools' raysplit, say) into a "
            "file each or a treeID field, not colours, or name their field with tree_field"
        )


def _numbered_trees(
    name: str, trees: dict[int, np.ndarray], zero_is_free: bool, trusted: bool
) -> Trees:
    """0 marks no tree, unless another mark does that and its points are plainly one tree."""
    unsure = []
    if 0 in trees and not _is_one_tree(trees[0]):
        del trees[0]
    elif 0 in trees and not zero_is_free:
        del trees[0]
        unsure = [Fragment(f"{name}_0", "0 marks no tree; if it is one, number the trees from 1")]
    if len(trees) == 1 and not unsure:
        [points] = trees.values()
        if not trusted:
            _refuse_plot([points])
        return _sort_out({name: points})
    clouds, fragments = _sort_out({f"{name}_{number}": trees.pop(number) for number in list(trees)})
    return Trees(clouds, unsure + fragments)


def _is_one_tree(points: np.ndarray) -> bool:
    points = without_strays(_sample([points], MOST_POINTS))
    return not why_fragment(points) and not sign_of_plot(points) and count_stems(points) == 1


def _sort_out(named: dict[str, np.ndarray]) -> Trees:
    """Empties `named`, so that no tree is held both with its strays and without."""
    trees = Trees([], [])
    for name in list(named):
        points = without_strays(named.pop(name))
        if cause := why_fragment(points):
            trees.fragments.append(Fragment(name, cause))
        else:
            trees.clouds.append(Cloud(name, points))
    return trees
