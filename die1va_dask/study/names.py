"""Names that a study and its readers share. Reading results needs none of the methods' code."""

from pathlib import Path
from typing import Any

from die1va_dask.inputs.finding import RUN_MARK

ALL_ROWS = -1
"""The number of the fit on all trees, which gives the apparent accuracy."""

SIZE_ONLY = "size-only"

EVENTS_NAME = "events.jsonl"
FEATURES_NAME = "features.zarr"
REPORT_NAME = "report.html"
SETTINGS_NAME = "run.json"
TABLES_NAME = "tables"
TABLES = (
    *("methods", "repetitions", "species", "strata", "confusion", "calibration", "trees"),
    *("features", "families", "left_out"),
)


def is_run(path: Path) -> bool:
    """A `run.json` alone could be any program's."""
    parts = (SETTINGS_NAME, "fits", "results.zarr")
    return (path / RUN_MARK).exists() or all((path / part).exists() for part in parts)


def report_files(folder: Path) -> list[Path]:
    """Every file that a report can have."""
    return [folder / REPORT_NAME, *(folder / TABLES_NAME / f"{name}.csv" for name in TABLES)]


def shown(value: Any) -> str:
    """A parameter's value as a workflow file spells it."""
    return str(value).lower() if isinstance(value, bool | None) else str(value)
