"""Results of unfinished work, kept on disk so that a resumed run need not compute them again."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from die1va_dask.experiment.inputs.measuring import Measured


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """The file appears whole or not at all."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        np.savez(file, **arrays)
    draft.replace(path)


def load_arrays(path: Path) -> dict[str, Any] | None:
    """None if there is no file, or if a power cut left it unwritten."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return {name: array[()] for name, array in saved.items()}
    except (FileNotFoundError, BadZipFile, EOFError, ValueError):
        return None


def _short(key: str) -> str:
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=12).hexdigest()


class LossJournal:
    """The answers that an unfinished fit has received, one JSON line each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):  # cut short by a kill or a full disk
                key, value = json.loads(line)
                self._known[key] = value

    def get(self, key: str) -> Any | None:
        return self._known.get(_short(key))

    def put(self, key: str, value: Any) -> None:
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n" + json.dumps([_short(key), value]))  # never on a line that was cut


class ExtractionJournal:
    """What the tasks of an unfinished extraction have measured, one file each."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> tuple[Measured, float] | None:
        if (saved := load_arrays(self._file(key))) is None:
            return None
        return Measured(**json.loads(saved["rest"]) | {"rows": list(saved["rows"])}), 0.0

    def put(self, key: str, value: Any) -> None:
        measured: Measured = value[0]
        rest = json.dumps(vars(measured) | {"rows": []}, default=float)
        self._folder.mkdir(parents=True, exist_ok=True)
        save_arrays(self._file(key), {"rows": measured.rows, "rest": rest})

    def _file(self, key: str) -> Path:
        return self._folder / f"{_short(key)}.npz"
