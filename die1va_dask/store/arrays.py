"""Small files of arrays, in which unfinished work waits for a resumed run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from die1va_dask.store.held_files import patiently


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """The file appears whole or not at all."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        np.savez(file, **arrays)
    patiently(draft.replace, path)


def load_arrays(path: Path, names: Iterable[str]) -> dict[str, Any] | None:
    """None if the file is missing or damaged, which its checksums tell: the work is done again."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return {name: saved[name][()] for name in names}
    except MemoryError:
        raise
    except Exception:  # zipfile and numpy raise a dozen kinds of error on damage
        return None
