"""Writing a cube's report and its tables into a run's folder."""

from pathlib import Path

import pandas as pd
import xarray as xr

from die1va_dask.report import tables
from die1va_dask.report.choosing import scored_methods, selecting_methods
from die1va_dask.report.page import render_report
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.store.outputs import Replacement, keep_copy
from die1va_dask.study.names import REPORT_NAME, TABLES_NAME, own_report_files
from die1va_dask.tables.writing import write_csv


def write_report(cube: xr.Dataset, folder: Path | str) -> Path:
    """Write a study's report, which works offline, and the tables behind it.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    folder : str or Path
        It gets ``report.html`` and ``tables/``, and is made if need be. An earlier report there is
        replaced.

    Returns
    -------
    Path
        That of the page.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.writing import write_report
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> page = write_report(cube, "wines")
    >>> page.as_posix(), (page.parent / "tables" / "methods.csv").exists()
    ('wines/report.html', True)
    """
    folder = Path(folder)
    with Replacement() as outputs:
        draft_report(cube, folder, outputs)
    return folder / REPORT_NAME


def draft_report(cube: xr.Dataset, folder: Path, outputs: Replacement) -> None:
    """Add the report and its tables to `outputs`."""
    frames = {name: each for name, each in _tables(cube).items() if each is not None}
    page = render_report(cube, frames)
    drafts = {folder / REPORT_NAME: outputs.draft(folder / REPORT_NAME)}
    drafts[folder / REPORT_NAME].write_text(page, encoding="utf-8", errors="replace")
    for name, frame in frames.items():
        path = folder / TABLES_NAME / f"{name}.csv"
        drafts[path] = outputs.draft(path)
        write_csv(frame, drafts[path])
    ours = own_report_files(folder)
    for path in ours:
        outputs.remove(path)
    for path, draft in drafts.items():
        if path.exists() and path not in ours and path.read_bytes() != draft.read_bytes():
            emit(
                Notice(f"{path} is not known to be ours, so it is kept as {keep_copy(path).name}.")
            )


def _tables(cube: xr.Dataset) -> dict[str, pd.DataFrame | None]:
    """None for a table that this cube has nothing for."""
    scored, selecting = scored_methods(cube), selecting_methods(cube)
    return {
        "methods": tables.methods_table(cube),
        "comparison": tables.comparison_table(cube) if scored else None,
        "repetitions": tables.repetitions_table(cube),
        "species": tables.species_table(cube),
        "strata": tables.strata_table(cube) if cube.sizes["stratum"] else None,
        "confusion": tables.confusion_table(cube) if scored else None,
        "calibration": tables.calibration_table(cube) if scored else None,
        "trees": tables.trees_table(cube) if scored else None,
        "traits": tables.traits_table(cube) if selecting else None,
        "features": tables.features_table(cube) if selecting else None,
        "families": tables.families_table(cube) if selecting else None,
        "left_out": tables.left_out_table(cube),
    }
