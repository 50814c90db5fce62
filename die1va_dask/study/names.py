"""Names that a study and its readers share. Reading results needs none of the methods' code."""

import re
from pathlib import Path
from typing import Any

from die1va_dask.inputs.finding import RUN_MARK
from die1va_dask.store.results import CUBE_NAME

ALL_ROWS = -1
"""The number of the fit on all trees, which gives the apparent accuracy."""

SIZE_ONLY = "size-only"
TREE_SHARE = "tree_share"
"""A setting that any method of a workflow takes: the share of the training trees that it sees."""

EVENTS_NAME = "events.jsonl"
FEATURES_NAME = "features.zarr"
FITS_NAME = "fits"
INVENTORY_RECORD_NAME = ".die1va-inventory.json"
REPORT_NAME = "report.html"
SETTINGS_NAME = "run.json"
TABLES_NAME = "tables"


def is_run(path: Path) -> bool:
    """A `run.json` alone could be any program's."""
    parts = (SETTINGS_NAME, FITS_NAME, CUBE_NAME)
    return (path / RUN_MARK).exists() or all((path / part).exists() for part in parts)


def own_report_files(folder: Path) -> list[Path]:
    """The report in `folder`, if it is ours, and the tables that it says lie beside it."""
    report = folder / REPORT_NAME
    page = report.read_bytes() if report.is_file() else b""
    if b" die1va-dask " not in page:
        return []
    listed = re.findall(rb"<code>(\w+\.csv)</code>", page.rpartition(b"<h3>Tables</h3>")[2])
    return [report, *(folder / TABLES_NAME / name.decode() for name in listed)]


def shown(value: Any) -> str:
    """A parameter's value as a workflow file spells it."""
    return str(value).lower() if isinstance(value, bool | None) else str(value)
