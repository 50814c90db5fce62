"""The rows of an extraction, wherever they lie: in an earlier store, a saved part, or memory."""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
import zarr

from die1va_dask.inputs.sources.interface import Measured, Sample
from die1va_dask.store.arrays import load_arrays, save_arrays
from die1va_dask.store.features import BAND_ROWS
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
        for path in _part_files(parts):
            if saved := load_arrays(path, ("samples", "failures", "rows")):
                samples, failures = json.loads(saved["samples"]), json.loads(saved["failures"])
                self._take(samples, failures, partial(_read_part, path))

    def take_store(self, store: xr.Dataset) -> None:
        """Its checksums must have been verified, since its chunks are read without a check."""
        if "stamp" in store:
            columns = [store[name].values.tolist() for name in _MEASURED]
            samples = [dict(zip(_MEASURED, row, strict=True)) for row in zip(*columns, strict=True)]
            read = _store_reader(store.encoding["source"])
            self._take(samples, store.attrs["failures"], read, stored=True)

    def take_new(self, measured: Measured) -> None:
        samples = [
            each._asdict() | {"stamp": self._stamps[each.source]} for each in measured.samples
        ]
        rows = np.array(measured.rows)
        read: Reader = rows.__getitem__
        if self._parts and samples:
            path = self._parts / f"{uuid.uuid4().hex}.npz"
            texts = {"samples": samples, "failures": measured.failures}
            arrays = {name: json.dumps(text, default=float) for name, text in texts.items()}
            save_arrays(path, arrays | {"rows": rows})
            read = partial(_read_part, path)
        self._take(samples, [], read)
        self.failures += measured.failures
        self.passed_over += measured.passed_over

    def unknown_files(self) -> list[Path]:
        """Those that gave no row before are among them, since they may be readable by now."""
        return [Path(source) for source in self._stamps if source not in self._rows]

    def pop_rows(self) -> list[Row]:
        """In the order of the files, however and whenever they were measured."""
        return [row for source in self._stamps for row in self._rows.pop(source, ())]

    def _take(
        self,
        samples: list[dict[str, Any]],
        failures: list[dict[str, str]],
        read: Reader,
        stored: bool = False,
    ) -> None:
        rows = (Row(sample, read, place, stored) for place, sample in enumerate(samples))
        current = {
            source: own
            for source, own in grouped(rows, lambda row: row.sample["source"]).items()
            if source not in self._rows and self._stamps.get(source) == own[0].sample["stamp"]
        }
        self._rows |= current
        self.failures += [failure for failure in failures if failure["source"] in current]


def read_rows(rows: Sequence[Row], width: int) -> np.ndarray:
    matrix = np.empty((len(rows), width))
    for read, places in grouped(range(len(rows)), lambda place: rows[place].read).items():
        for place, values in zip(places, read([rows[p].place for p in places]), strict=True):
            matrix[place] = values
    return matrix


def remove_parts(folder: Path) -> None:
    for path in _part_files(folder):
        path.unlink()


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
