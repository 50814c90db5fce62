"""The files that an inventory adds to its run's folder."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

import pandas as pd

from die1va_dask.inputs.finding import path_order
from die1va_dask.inventory.plot.result import Accuracy, Inventory
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.store.model import MODEL
from die1va_dask.store.outputs import Replacement, keep_copy, refuse_inputs_within
from die1va_dask.study.names import INVENTORY_RECORD_NAME
from die1va_dask.tables.writing import write_csv, write_workbook

TREES_NAME, COMPOSITION_NAME = "trees.csv", "composition.csv"
WORKBOOK_NAME, PAGE_NAME, POINTS_NAME = "inventory.xlsx", "inventory.html", "trees.gpkg"
MODEL_NAME = "model"
_NAMES = (TREES_NAME, COMPOSITION_NAME, WORKBOOK_NAME, PAGE_NAME, POINTS_NAME, MODEL_NAME)
_DECIMALS = 4


def refuse_inputs_among_outputs(folder: Path, inputs: list[Path]) -> None:
    for name in _NAMES:
        refuse_inputs_within(folder / name, inputs)


class InventoryFiles:
    """Drafts among a run's `outputs`, so that the run and its inventory change together.

    A record of what was written last tells our files from those that the user has worked in.
    """

    def __init__(self, folder: Path, outputs: Replacement) -> None:
        self._folder, self._outputs = folder, outputs
        self._drafts: dict[str, Path] = {}
        self._record: dict[str, object] = {}
        with suppress(FileNotFoundError, ValueError, TypeError):
            self._record = dict(json.loads((folder / INVENTORY_RECORD_NAME).read_bytes()))

    def draft(self, name: str) -> Path:
        schema = MODEL if name == MODEL_NAME else None
        self._drafts[name] = self._outputs.draft(self._folder / name, schema)
        return self._drafts[name]

    def saved_model(self, fitted_on: str) -> Path | None:
        """The model that is here, if it came from the data and settings of that digest."""
        path = self._folder / MODEL_NAME
        if self._record.get("fitted_on") != fitted_on or not path.exists():
            return None
        return path if _checksum(path) == self._record.get(MODEL_NAME) else None

    def add_tables(self, inventory: Inventory) -> None:
        composition = inventory.composition.round(_DECIMALS)
        write_csv(inventory.trees, self.draft(TREES_NAME))
        write_csv(composition, self.draft(COMPOSITION_NAME))
        sheets = {
            "composition": composition,
            "to visit": inventory.to_visit,
            "doubted field names": inventory.doubted,
            "accuracy": _accuracy_table(inventory),
            "notes": pd.DataFrame({"note": [*inventory.warnings, *inventory.notes]}),
        }
        write_workbook(inventory.trees, self.draft(WORKBOOK_NAME), None, sheets, sheet="trees")

    def finish(self, fitted_on: str) -> None:
        """Keep a copy of each file that the user has changed, and record the new ones."""
        record: dict[str, object] = {name: _checksum(path) for name, path in self._drafts.items()}
        record.setdefault(MODEL_NAME, self._record.get(MODEL_NAME))
        for name in _NAMES:
            path = self._folder / name
            if not path.exists() or (found := _checksum(path)) == record.get(name):
                continue
            if found != self._record.get(name):
                copy = keep_copy(path)
                emit(Notice(f"{path} is not as we wrote it, so it is kept as {copy.name}."))
            if name not in record:
                self._outputs.remove(path)
        draft = self._outputs.draft(self._folder / INVENTORY_RECORD_NAME)
        draft.write_text(json.dumps(record | {"fitted_on": fitted_on}))


def _checksum(path: Path) -> int:
    """Of a file, or of all the files in a folder."""
    checksum = 0
    for file in sorted(path.rglob("*"), key=path_order) if path.is_dir() else [path]:
        if file.is_file() and not file.name.startswith("."):
            checksum = zlib.crc32(file.read_bytes(), checksum)
    return checksum


def _accuracy_table(inventory: Inventory) -> pd.DataFrame:
    rows = {"expected of the model's names": inventory.expected, "held out": inventory.held_out}
    table = pd.DataFrame.from_dict(
        {name: row for name, row in rows.items() if row}, orient="index", columns=Accuracy._fields
    )
    return table.round(_DECIMALS).rename_axis("accuracy").reset_index()
