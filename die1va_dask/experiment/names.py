"""Names that a study and its readers share. Reading results needs none of the methods' code."""

from pathlib import Path
from typing import Any

ALL_ROWS = -1
"""The number of the fit on all trees, which gives the apparent accuracy."""

SIZE_ONLY = "size-only"

EVENTS_NAME = "events.jsonl"
FEATURES_NAME = "features.zarr"
MARK_NAME = ".die1va-run"
REPORT_NAME = "report.html"
SETTINGS_NAME = "run.json"
TABLES_NAME = "tables"


def is_run(path: Path) -> bool:
    return (path / MARK_NAME).exists() or (path / SETTINGS_NAME).exists()


def shown(value: Any) -> str:
    """A parameter's value as a workflow file spells it."""
    return str(value).lower() if isinstance(value, bool | None) else str(value)
