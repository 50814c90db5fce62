"""Writing a cube's report and its tables into a run's folder."""

from pathlib import Path

import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.report import tables
from die1va_dask.report.choosing import scored_methods, selecting_methods
from die1va_dask.report.page import render_report
from die1va_dask.store.outputs import Replacement
from die1va_dask.study.names import REPORT_NAME, TABLES_NAME, is_run, report_files
from die1va_dask.tables.writing import write_csv


def write_report(cube: xr.Dataset, folder: Path | str) -> Path:
    """Write `report.html`, which works offline, and the tables behind it. Returns the page."""
    folder = Path(folder)
    if not is_run(folder) and not _is_report(folder / REPORT_NAME):
        for taken in filter(Path.exists, report_files(folder)):
            raise InputError(f"{taken} exists and is not from die1va: choose another folder")
    with Replacement() as outputs:
        draft_report(cube, folder, outputs)
    return folder / REPORT_NAME


def draft_report(cube: xr.Dataset, folder: Path, outputs: Replacement) -> None:
    """Add the report and its tables to `outputs`."""
    frames = _tables(cube)
    page = render_report(cube, {name: each for name, each in frames.items() if each is not None})
    for name, frame in frames.items():
        path = Path(folder, TABLES_NAME, f"{name}.csv")
        if frame is None:
            outputs.remove(path)
        else:
            write_csv(frame, outputs.draft(path))
    outputs.draft(folder / REPORT_NAME).write_text(page, encoding="utf-8", errors="replace")


def _is_report(path: Path) -> bool:
    return path.is_file() and b" die1va-dask " in path.read_bytes()


def _tables(cube: xr.Dataset) -> dict[str, pd.DataFrame | None]:
    """None for a table that this cube has nothing for."""
    scored, selecting = scored_methods(cube), selecting_methods(cube)
    return {
        "methods": tables.methods_table(cube),
        "repetitions": tables.repetitions_table(cube),
        "species": tables.species_table(cube),
        "strata": tables.strata_table(cube) if cube.sizes["stratum"] else None,
        "confusion": tables.confusion_table(cube) if scored else None,
        "calibration": tables.calibration_table(cube) if scored else None,
        "trees": tables.trees_table(cube) if scored else None,
        "features": tables.features_table(cube) if selecting else None,
        "families": tables.families_table(cube) if selecting else None,
        "left_out": tables.left_out_table(cube),
    }
