"""Read the cylinder models in a file, recognising its format by content."""

import gzip
import os
import zlib
from typing import BinaryIO

from die1va_dask.errors import InputError
from die1va_dask.paths import user_path
from die1va_dask.qsm.formats.matlab.treeqsm import is_matlab, read_matlab
from die1va_dask.qsm.formats.text.raycloud import is_raycloud, read_raycloud
from die1va_dask.qsm.formats.text.recognising import find_cylinder_table
from die1va_dask.qsm.model import QSM, NotAModel
from die1va_dask.tables.decoding import HEAD_BYTES, open_unzipped, read_head, read_utf_8

__all__ = ["NotAModel", "read_qsms"]

MAX_TEXT_BYTES = 1_000_000_000


def read_qsms(path: str | os.PathLike[str]) -> list[QSM]:
    """Read the cylinder models in a file, recognising its format by content.

    It reads the files of TreeQSM, PyTLidar, SimpleTree, SimpleForest, TreeML, aRchi, arbor, rTwig,
    raycloudtools and ``die1va reconstruct``, and the minimal CSV of the example. It does not run
    `check_metres` or `check_upright`.

    Parameters
    ----------
    path : str or Path
        A MATLAB or text file, which may be gzipped.

    Returns
    -------
    list of QSM
        One model, several of one tree, or those of several trees, which then have a ``name``.

    Raises
    ------
    NotAModel
        For a file that is something else, such as a point cloud. It is a kind of `InputError`.
    InputError
        For a file that cannot be read, or a broken model.

    Examples
    --------
    >>> from die1va_dask import read_qsms
    >>> with open("oak.csv", "w") as file:
    ...     print("id,parent,start_x,start_y,start_z,end_x,end_y,end_z,radius", file=file)
    ...     print("1,0,0,0,0,0,0,2,0.15", file=file)
    ...     print("2,1,0,0,2,0,0,5,0.10", file=file)
    >>> [qsm] = read_qsms("oak.csv")
    >>> qsm.format, qsm.height, qsm.parent.tolist()
    ('cylinder-csv', 5.0, [-1, 0])
    """
    try:
        with open_unzipped(user_path(path)) as file:
            return _read(file)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: this gzip file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read(file: BinaryIO) -> list[QSM]:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    if not head:
        raise InputError("the file is empty")
    if is_matlab(head):
        return read_matlab(file)
    if head.startswith(b"PK\3\4") and b".npy" in head[:200]:
        raise InputError(
            "PyTLidar's .npz is a pickle, which is unsafe to load; use its cylinder_*.txt export"
        )
    return _read_text(file)


def _read_text(file: BinaryIO) -> list[QSM]:
    head = read_head(file)
    layout = None if is_raycloud(head.lines) else find_cylinder_table(head.lines)
    if file.seek(0, os.SEEK_END) > MAX_TEXT_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_TEXT_BYTES // 10**9} GB")
    text = read_utf_8(file, head)
    if layout is None:
        return read_raycloud(text.decode())
    from die1va_dask.qsm.formats.text.cylinders import read_cylinders  # Loads pyarrow.

    return read_cylinders(text, layout)
