"""The rows of an extraction, wherever they lie: in an earlier store, a saved part, or memory."""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
import zarr
from dask.base import tokenize

from die1va_dask.inputs.change_time import change_time
from die1va_dask.inputs.sources.interface import Measured, Piece, Sample
from die1va_dask.store.arrays import load_arrays, save_arrays
from die1va_dask.store.features import BAND_ROWS
from die1va_dask.store.held_files import patiently
from die1va_dask.store.integrity import Damaged
from die1va_dask.tables.text import grouped

_MEASURED = (*Sample._fields, "stamp")
_PART = re.compile(r"[0-9a-f]{32}\.(npz|draft)")
_KEPT_BANDS = 4  # two for each thread that writes

Reader = Callable[[list[int]], Iterable[np.ndarray]]


class Row(NamedTuple):
    """One sample: its variables in the store, and where its features are."""

    sample: dict[str, Any]
    read: Reader
    place: int
    stored: bool = False
    """Whether it lies in the earlier store."""


class Gathering:
    """What is known of each file. A row counts only while its file's stamp is the same."""

    def __init__(self, stamps: Mapping[str, str], parts: Path | None) -> None:
        """With `parts`, new rows are saved in that folder, and those already there are taken."""
        self._stamps, self._parts = stamps, parts
        self._rows: dict[str, list[Row]] = {}
        self.failures: list[dict[str, str]] = []
        self.passed_over: list[dict[str, str]] = []
        # Of plots that are not finished: each one's rows by `model`
        self._pieces: dict[str, dict[int, Row]] = defaultdict(dict)
        self._take_parts()

    def _take_parts(self) -> None:
        """A plot has a part for each tree, and a last one that says how many there are."""
        finished = []
        for path in _part_files(self._parts):
            if saved := load_arrays(path, ("contents", "rows")):
                contents = json.loads(str(saved["contents"]))
                samples = [Sample._field_defaults | each for each in contents["samples"]]
                rows = _rows_of(samples, partial(_read_part, path))
                if "finished" in contents:
                    finished.append(contents)
                elif contents["whole"]:
                    self._take(rows, contents["failures"])
                else:
                    self._hold(rows)
        for contents in finished:
            source = contents["finished"]
            rows = self._rows_of_plot(source)
            if len(rows) == contents["trees"] and contents["stamp"] == self._stamps.get(source):
                self._take(rows, contents["failures"])

    def take_store(self, store: xr.Dataset) -> None:
        """Its checksums must have been verified, since its chunks are read without a check."""
        if "stamp" in store:
            columns = {name: store[name].values.tolist() for name in _MEASURED if name in store}
            samples = [
                Sample._field_defaults | dict(zip(columns, row, strict=True))
                for row in zip(*columns.values(), strict=True)
            ]
            read = _store_reader(store.encoding["source"])
            self._take(_rows_of(samples, read, stored=True), store.attrs["failures"])

    def take_new(self, measured: Measured) -> None:
        self._take(self._saved_rows(measured, whole=True), [])
        self.failures += measured.failures
        self.passed_over += measured.passed_over

    def has_piece(self, piece: Piece) -> bool:
        return piece.model in self._pieces[piece.source]

    def take_piece(self, measured: Measured) -> None:
        self._hold(self._saved_rows(measured, whole=False))

    def finish(self, source: str, failures: list[dict[str, str]]) -> None:
        rows = self._rows_of_plot(source)
        mark = {"finished": source, "stamp": self._stamps[source], "trees": len(rows)}
        self._save(mark | {"samples": [], "failures": failures}, np.empty(0))
        self._take(rows, [])
        self.failures += failures

    def unknown_files(self) -> list[Path]:
        """Those that gave no row before are among them, since they may be readable by now."""
        return [Path(source) for source in self._stamps if source not in self._rows]

    def pop_rows(self) -> list[Row]:
        """In the order of the files, however and whenever they were measured."""
        self._pieces.clear()
        return [row for source in self._stamps for row in self._rows.pop(source, ())]

    def _saved_rows(self, measured: Measured, whole: bool) -> list[Row]:
        samples = [
            each._asdict() | {"stamp": self._stamps[each.source]} for each in measured.samples
        ]
        rows = np.array(measured.rows)
        contents = {"samples": samples, "failures": measured.failures, "whole": whole}
        path = self._save(contents, rows) if samples else None
        return _rows_of(samples, partial(_read_part, path) if path else rows.__getitem__)

    def _save(self, contents: dict[str, Any], rows: np.ndarray) -> Path | None:
        if self._parts is None:
            return None
        path = self._parts / f"{uuid.uuid4().hex}.npz"
        save_arrays(path, {"contents": json.dumps(contents, default=float), "rows": rows})
        return path

    def _is_current(self, row: Row) -> bool:
        return self._stamps.get(row.sample["source"]) == row.sample["stamp"]

    def _hold(self, rows: list[Row]) -> None:
        for row in filter(self._is_current, rows):
            self._pieces[row.sample["source"]][row.sample["model"]] = row

    def _rows_of_plot(self, source: str) -> list[Row]:
        pieces = self._pieces[source]
        return [pieces[model] for model in sorted(pieces)]

    def _take(self, rows: list[Row], failures: list[dict[str, str]]) -> None:
        current = {
            source: own
            for source, own in grouped(rows, lambda row: row.sample["source"]).items()
            if source not in self._rows and self._is_current(own[0])
        }
        self._rows |= current
        self.failures += [failure for failure in failures if failure["source"] in current]


def _rows_of(samples: list[dict[str, Any]], read: Reader, stored: bool = False) -> list[Row]:
    return [Row(sample, read, place, stored) for place, sample in enumerate(samples)]


def stamps_of(files: Sequence[Path], *settings: object) -> dict[str, str]:
    """For each file, a text that changes with the file and with what is computed from it."""
    work = tokenize(version("die1va-dask"), *settings)[:8]
    statuses = {file: file.stat() for file in files}
    # A copy can keep the size and modification time of what it replaces, but not the change time.
    return {
        str(file): f"{status.st_size} {status.st_mtime_ns} {change_time(file, status)} {work}"
        for file, status in statuses.items()
    }


def read_rows(rows: Sequence[Row], width: int) -> np.ndarray:
    matrix = np.empty((len(rows), width))
    for read, places in grouped(range(len(rows)), lambda place: rows[place].read).items():
        for place, values in zip(places, read([rows[p].place for p in places]), strict=True):
            matrix[place] = values[:width]  # a store's field features come after these
    return matrix


def remove_parts(folder: Path) -> None:
    for path in _part_files(folder):
        patiently(path.unlink)


def _part_files(folder: Path | None) -> Iterator[Path]:
    return (
        path for path in sorted(folder.iterdir() if folder else ()) if _PART.fullmatch(path.name)
    )


def _read_part(path: Path, places: list[int]) -> np.ndarray:
    if (saved := load_arrays(path, ["rows"])) is None:
        raise Damaged.at(path, "give the same command again")
    return saved["rows"][places]


def _store_reader(path: str) -> Reader:
    """Rows that have moved lie across two of the store's bands, so the latest few are kept."""
    matrix = zarr.open_array(path, path="features", mode="r")

    @lru_cache(maxsize=_KEPT_BANDS)
    def band(number: int) -> np.ndarray:
        return np.asarray(matrix[number * BAND_ROWS : (number + 1) * BAND_ROWS])

    def read(places: list[int]) -> Iterator[np.ndarray]:
        return (band(place // BAND_ROWS)[place % BAND_ROWS] for place in places)

    return read
