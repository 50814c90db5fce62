"""From point cloud files to a QSM file for each tree, and the tables that list them."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from die1va_dask.clouds.reconstruction import Reconstruction, reconstruct
from die1va_dask.errors import InputError
from die1va_dask.inputs.cloud_trees import CloudWork, memory_share
from die1va_dask.inputs.gathering import stamps_of
from die1va_dask.inputs.measuring import Measuring
from die1va_dask.inputs.options import Paths, as_paths
from die1va_dask.inputs.sources.cloud_files import CloudFiles
from die1va_dask.inputs.sources.interface import Given
from die1va_dask.inventory.qsm_folder.folder import ASIDE_NAME, QSMFolder, QSMText, claimed_folder
from die1va_dask.inventory.qsm_folder.names import tree_name
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.writing import as_csv
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.tables.text import counted, listing
from die1va_dask.tables.writing import write_csv

TREES_NAME, FAILURES_NAME = "trees.csv", "failures.csv"

_MEASURES = ("x", "y", "z", "height_m", "dbh_m", "volume_m3", "fit", "point_spacing")
_LITRES_IN_A_CUBIC_METRE = 1000
_DECIMALS = 6  # A sapling's volume is a few ten-thousandths of a cubic metre.


def reconstruct_files(
    paths: Paths, output: Path, tree_field: str | None = None, overwrite: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Bring the folder `output` up to date with the clouds. Returns its trees and its failures."""
    given = Given(as_paths(paths), tree_field)
    if not given.kinds.clouds:
        raise InputError(f"{given.paths[0]} holds no point cloud (LAS, LAZ, PLY or text)")
    files = [Path(os.path.abspath(file)) for file in given.kinds.clouds]  # noqa: PTH100  # no ..
    with claimed_folder(output, given.paths):
        for note in CloudFiles().notes(given):
            emit(Notice(note))
        folder = QSMFolder(output, stamps_of(files, tree_field), overwrite)
        work, share = CloudWork(tree_field, _qsm_text), partial(memory_share, tree_field=tree_field)
        try:
            Measuring("cloud", work.measure, share, folder).run(
                folder.unfinished_files(), len(files)
            )
            if folder.has_current_trees():
                folder.forget_others()
            trees, failures = _trees_table(folder), _failures_table(folder, given)
            folder.write_table(TREES_NAME, _as_text(trees))
            folder.write_table(FAILURES_NAME, _as_text(failures))
            folder.ledger.save()
        finally:
            _tell_of_set_aside(folder)
    if not folder.has_current_trees():
        cause = folder.ledger.finished[str(files[0])].causes[0]
        raise InputError(f"no tree could be reconstructed; for example, {files[0]}: {cause}")
    return trees, failures


def _qsm_text(points: np.ndarray) -> tuple[QSMText, Reconstruction]:
    qsm = reconstruct(points)
    sizes = derive_tables(qsm, crown=False).attributes
    measures = dict(zip("xyz", qsm.position, strict=True)) | {
        "height_m": sizes["TreeHeight"],
        "dbh_m": sizes["DBHcyl"],
        "volume_m3": sizes["TotalVolume"] / _LITRES_IN_A_CUBIC_METRE,
        "fit": qsm.fit,
    }
    return QSMText(as_csv(qsm), measures), qsm


def _trees_table(folder: QSMFolder) -> pd.DataFrame:
    rows = [
        {
            "tree_id": tree_name(tree.stem, tree.number),
            **tree.measures,
            "qsm": folder.file_of(tree).relative_to(folder.path).as_posix(),
            "source": tree.source,
            "number": tree.number,
        }
        for tree in folder.ledger.all_written()
        if folder.file_of(tree).exists()
    ]
    return pd.DataFrame(rows, columns=["tree_id", *_MEASURES, "qsm", "source", "number"])


def _failures_table(folder: QSMFolder, given: Given) -> pd.DataFrame:
    finished = sorted(folder.ledger.finished.values())
    rows = [(each.source, cause) for each in finished for cause in each.causes]
    rows += [(str(path.absolute()), cause) for path, cause in given.found.skipped.items()]
    return pd.DataFrame(rows, columns=["source", "cause"])


def _as_text(table: pd.DataFrame) -> bytes:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        write_csv(table.round(_DECIMALS), path := Path(scratch, "table.csv"))
        return path.read_bytes()


def _tell_of_set_aside(folder: QSMFolder) -> None:
    if names := folder.set_aside:
        files, place = counted(len(names), "file"), folder.path / ASIDE_NAME
        emit(Notice(f"Moved {files}, edited or out of date, to {place}: {listing(names)}"))
