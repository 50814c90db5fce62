"""Read the trees in a point cloud file, recognising its format by content."""

import gzip
import os
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from die1va_dask.clouds.faults import check_coordinates, why_fragment
from die1va_dask.clouds.formats.chunks import Chunk, Outline
from die1va_dask.clouds.formats.las import outline_las, read_las, system_of_las
from die1va_dask.clouds.formats.ply import outline_ply, read_ply
from die1va_dask.clouds.formats.text import outline_text, read_text
from die1va_dask.clouds.model import Cloud, FoundTree, Fragment, Trees
from die1va_dask.clouds.numbering import NO_TREE, gather, part_by_number
from die1va_dask.clouds.plots import MOST_POINTS, count_stems, fits_one_crown, sign_of_plot
from die1va_dask.clouds.strays import without_strays
from die1va_dask.errors import InputError, StudyWarning
from die1va_dask.paths import user_path
from die1va_dask.tables.decoding import open_unzipped


class _Reader(NamedTuple):
    outline: Callable[[BinaryIO], Outline]
    chunks: Callable[[BinaryIO, str | None], Iterator[Chunk]]


_LAS, _PLY = _Reader(outline_las, read_las), _Reader(outline_ply, read_ply)
_TEXT = _Reader(outline_text, read_text)
_READERS = {b"LASF": _LAS, b"ply\n": _PLY, b"ply\r": _PLY}  # By the first bytes
_E57 = b"ASTM"
_SIGNATURE_BYTES = 4
_COORDINATE_SAMPLE = 10_000  # Points enough to show their unit and rounding
_BYTES_PER_POINT = 8  # The least in text, even gzipped
_BROKEN_GZIP = (gzip.BadGzipFile, EOFError, zlib.error)


def read_clouds(path: str | os.PathLike[str], tree_field: str | None = None) -> list[Cloud]:
    """Read a cloud for each tree in a LAS, LAZ, PLY or text file.

    Points classed as ground or noise are dropped, and so are strays far from the tree.

    Parameters
    ----------
    path : str or Path
        A file of one tree, or of a plot whose points carry tree numbers. Its format is told from
        its content, and it may be gzipped.
    tree_field : str or None, default=None
        The field that numbers a plot's trees, if its name does not show it as "treeID" does. In
        text without a header, give the column's number from 1, such as "4".

    Returns
    -------
    list of Cloud
        Each has a ``name``, from the file's name and any tree number, and ``points``: an n × 3
        array in metres, in the file's order and coordinates. A cloud serves wherever its points do.

    Raises
    ------
    InputError
        If no tree can be read: the file is broken, is a plot without tree numbers, or holds only
        fragments.

    Warns
    -----
    StudyWarning
        If fragments are left out, such as trees with too few points. `read_trees` lists them all.

    Examples
    --------
    >>> from die1va_dask import read_clouds
    >>> from die1va_dask.clouds.scanning.forest import write_scans
    >>> from die1va_dask.qsm.simulation import simulate_forest
    >>> write_scans(simulate_forest(1, cylinders=200), "plot")
    >>> [cloud] = read_clouds("plot/clouds/sim0001.laz")
    >>> cloud.name, cloud.points.shape[1]
    ('sim0001', 3)
    """
    clouds, fragments = read_trees(user_path(path), tree_field)
    if fragments:
        first = fragments[0]
        more = f" (and {len(fragments) - 1} more)" if len(fragments) > 1 else ""
        message = f"{path}: {first.name} is left out, since {first.cause}{more}"
        if not clouds:
            raise InputError(message)
        warnings.warn(message, StudyWarning, stacklevel=2)
    return clouds


def read_trees(path: str | os.PathLike[str], tree_field: str | None = None) -> Trees:
    """Read a point cloud file as `read_clouds` does, and list the fragments too.

    Parameters
    ----------
    path : str or Path
        A LAS, LAZ, PLY or text file of one tree, or of a plot whose points carry tree numbers.
    tree_field : str or None, default=None
        The field that numbers a plot's trees, if its name does not show it.

    Returns
    -------
    clouds : list of Cloud
        The trees, each with a ``name`` and ``points``.
    fragments : list of Fragment
        What was given as a tree but cannot be measured as one, each with a ``name`` and a
        ``cause``.

    Raises
    ------
    InputError
        For a fault of the whole file.

    Examples
    --------
    A plot of two scanned trees, and of ten points that are numbered as another.

    >>> import pandas as pd
    >>> from die1va_dask.clouds.reading import read_trees
    >>> from die1va_dask.clouds.scanning import scan_from_ground
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> points = scan_from_ground(grow_tree(Architecture(), height=10), step=0.3)
    >>> tree = pd.DataFrame(points, columns=["x", "y", "z"]).assign(treeID=1)
    >>> second = tree.assign(x=tree["x"] + 10, treeID=2)
    >>> scrap = tree.assign(x=tree["x"] + 20, treeID=3).head(10)
    >>> pd.concat([tree, second, scrap]).to_csv("plot.csv", index=False)
    >>> clouds, fragments = read_trees("plot.csv")
    >>> [cloud.name for cloud in clouds]
    ['plot_1', 'plot_2']
    >>> fragments
    [Fragment(name='plot_3', cause='it has only 10 points')]
    """
    trees = Trees([], [])
    for tree in find_trees(path, tree_field):
        name = "_".join(filter(None, (bare_name(Path(path)), tree.number)))
        try:
            trees.clouds.append(Cloud(name, tree.points()))
        except InputError as error:
            trees.fragments.append(Fragment(name, str(error)))
    return trees


def find_trees(path: str | os.PathLike[str], tree_field: str | None = None) -> list[FoundTree]:
    """Read a file once, and leave the work on each of its trees for later."""
    with _opened(Path(path)) as (file, reader):
        plot = gather(reader.chunks(file, tree_field), tree_field)
        check_coordinates(_sample(plot.chunks, _COORDINATE_SAMPLE))
        if plot.numbers is None:
            return [_lone_tree(plot.chunks)]
        trees = part_by_number(plot.chunks, plot.numbers)
        return _numbered_trees(trees, trusted=tree_field is not None)


def outline_of(path: Path) -> Outline:
    """Only the first few kB are read. Raises InputError if they are not a point cloud's."""
    with _opened(path) as (file, reader):
        return reader.outline(file)


def coordinate_system(path: Path) -> str:
    """As WKT or an EPSG code, or empty. Only LAS and LAZ files declare one."""
    with _opened(path) as (file, reader):
        return system_of_las(file) if reader is _LAS else ""


def most_points(path: Path) -> float:
    """As many as the file declares, or else as its size allows. Raises as `outline_of` does."""
    return outline_of(path).points or path.stat().st_size / _BYTES_PER_POINT


def is_point_cloud(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a point cloud does. Only its first few kB are read."""
    try:
        with _opened(Path(path)) as (file, reader):
            if reader is _TEXT:
                reader.outline(file)
    except InputError:
        return False
    return True


def bare_name(path: Path) -> str:
    return Path(path.name.removesuffix(".gz").removesuffix(".GZ")).stem


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, _Reader]]:
    """Whatever is wrong with the file becomes an InputError that names it."""
    try:
        with open_unzipped(path) as file:
            signature = file.read(_SIGNATURE_BYTES)
            if not signature:
                raise InputError("the file is empty")
            if signature == _E57:
                raise InputError("E57 is not read: convert it to LAZ, with CloudCompare or PDAL")
            file.seek(0)
            yield file, _READERS.get(signature, _TEXT)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _BROKEN_GZIP:
        raise InputError(f"{path}: this gzip file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _sample(pieces: list[np.ndarray], most: int) -> np.ndarray:
    step = sum(map(len, pieces)) // most + 1
    if len(pieces) == step == 1:
        return pieces[0]
    return np.concatenate([piece[::step] for piece in pieces])


def _lone_tree(pieces: list[np.ndarray]) -> FoundTree:
    """Refuses points that are plainly a plot."""
    sample = without_strays(_sample(pieces, MOST_POINTS))
    if sign := sign_of_plot(sample):
        raise InputError(
            f"it has {sign}, so it is a plot (or not in metres with z up), and no field numbers "
            "its trees; separate them first (with TreeLearn, lidR or raycloudtools' raysplit, say) "
            "into a file each or a treeID field, not colours, or name the field with --tree-field"
        )
    if sum(map(len, pieces)) < MOST_POINTS:  # The sample is all of it.
        return FoundTree("", [sample], is_clean=True)
    return FoundTree("", pieces)


def _numbered_trees(trees: dict[int, list[np.ndarray]], trusted: bool) -> list[FoundTree]:
    """0 marks no tree, unless another mark does that and its points are plainly one tree."""
    zero_is_free = trees.pop(NO_TREE, None) is not None
    if 0 in trees and not _is_one_tree(trees[0]):
        del trees[0]
    if len(trees) == 1:
        [pieces] = trees.values()
        # A field that was named by mistake may be the same for a whole plot.
        believed = trusted and fits_one_crown(without_strays(_sample(pieces, MOST_POINTS)))
        return [FoundTree("", pieces) if believed else _lone_tree(pieces)]
    found = [FoundTree(str(number), pieces) for number, pieces in trees.items()]
    if 0 in trees and not zero_is_free:
        found[0] = FoundTree("0", [], flaw="0 marks no tree; if it is one, number the trees from 1")
    return found


def _is_one_tree(pieces: list[np.ndarray]) -> bool:
    points = without_strays(_sample(pieces, MOST_POINTS))
    return not why_fragment(points) and not sign_of_plot(points) and count_stems(points) == 1
