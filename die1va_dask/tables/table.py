"""A table as read from any file, before its columns are given roles."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.tables.text import fold, grouped, listing, tidy

MAX_CELLS = 1_000_000_000
_BYTES_PER_CELL = 20


class NotATable(InputError):
    """The file is not the kind of table that was asked for, so it may be something else."""


@dataclass(frozen=True)
class Wanted:
    """What a reader should look for."""

    names: tuple[str, ...] = ()  # columns that mark the header and keep their exact text
    features: tuple[str, ...] = ()  # more columns that mark the header
    all_text: bool = False  # every column keeps its exact text
    sheet: str | None = None
    encoding: str | None = None  # of text that is not Unicode
    ids: tuple[str, ...] = ()  # what the column of tree ids may be called
    chosen: tuple[str, ...] = ()  # columns that the user asked for, wherever they stand

    def text_columns(self, header: list[str]) -> np.ndarray:
        keys = {"", *map(header_key, self.names)}
        return np.array([self.all_text or header_key(name) in keys for name in header], bool)


@dataclass(frozen=True)
class Table:
    """Cells as numbers, with their text kept only where it says more than the number."""

    path: Path
    names: list[str]  # "" for a column without a name
    values: np.ndarray  # rows × columns; NaN where there is no number
    kinds: np.ndarray  # rows × columns; see `cells`
    rows: np.ndarray  # each row's number, as an editor shows it
    widths: np.ndarray  # cells that each row had in the file
    texts: dict[int, dict[int, str]]  # by column, then row number
    notes: list[str] = field(default_factory=list)

    def cell(self, row: int, column: int) -> str:
        text = self.texts.get(column, {}).get(self.rows[row])
        return cell_text(self.values[row, column]) if text is None else tidy(text)

    def text(self, column: int) -> list[str]:
        return [self.cell(row, column) for row in range(len(self.rows))]

    def quote(self, row: int, column: int) -> str:
        """A cell and its place, for messages."""
        text = self.cell(row, column)[:40]
        return f"{text!r} in row {self.rows[row]}, column {self.names[column]!r}"

    def without(self, rows: np.ndarray, note: str | None = None) -> "Table":
        """The table less the rows in a mask, saying so if there is a `note`."""
        if not rows.any():
            return self
        kept = np.flatnonzero(~rows)
        # A slice saves copying a wide table for the sake of its first or last rows.
        unbroken = len(kept) and kept[-1] - kept[0] + 1 == len(kept)
        keep = slice(kept[0], kept[-1] + 1) if unbroken else kept
        return replace(
            self,
            values=self.values[keep],
            kinds=self.kinds[keep],
            rows=self.rows[keep],
            widths=self.widths[keep],
            notes=[*self.notes, f"{self.path.name}: {note}"] if note else self.notes,
        )

    def find(self, names: Iterable[str]) -> int | None:
        """The column of the first of `names` that is there. An exact match beats a loose one."""
        for name in names:
            found = self.find_all(name)
            if len(found) == 1:
                return found[0]
            if found:
                rivals = listing(f"{self.names[i]!r} (column {i + 1})" for i in found)
                raise InputError(
                    f"{self.path}: {name!r} could mean {rivals}: give the exact name, or rename one"
                )
        return None

    def find_all(self, name: str) -> list[int]:
        """The columns that match `name` most closely."""
        loose = self.columns_by_key.get(header_key(name), [])
        for key in (str, fold):
            if found := [i for i in loose if key(self.names[i]) == key(name)]:
                return found
        return loose

    @cached_property
    def columns_by_key(self) -> dict[str, list[int]]:
        return grouped(range(len(self.names)), lambda column: header_key(self.names[column]))

    def require(self, names: Iterable[str], what: str) -> int:
        column = self.find(names)
        if column is None:
            raise self._lacks(what)
        return column

    def require_all(self, names: Iterable[str], purpose: str) -> set[int]:
        """Every column with one of `names`, even where a header repeats."""
        columns: set[int] = set()
        for name in names:
            if not (found := self.find_all(name)):
                raise self._lacks(f"{name!r} {purpose}")
            columns.update(found)
        return columns

    def _lacks(self, what: str) -> NotATable:
        columns = listing(filter(None, self.names), 12)
        return NotATable(f"{self.path} has no column {what}; its columns are {columns}")


def header_key(name: str) -> str:
    """Equal for `Tree ID`, `tree_id` and `TreeID`. A list of names cannot hold their commas."""
    return fold(name).replace(" ", "").replace("_", "").replace(".", "").replace(",", "")


def cell_text(cell: Any) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None or (isinstance(cell, np.ndarray) and not cell.size) else str(cell)


def check_size(path: Path, cells: float) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{path} has about {cells:,.0f} cells, and the limit is {MAX_CELLS:,}: "
            "use fewer rows or columns"
        )
    refuse_beyond_memory(_BYTES_PER_CELL * cells, str(path), "use fewer rows or columns")
