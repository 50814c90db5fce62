"""A run's folder: who may write it, and the finished work that a resumed run finds there."""

import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from die1va_dask.errors import InputError
from die1va_dask.experiment.fits import FitRecord
from die1va_dask.experiment.journals import (
    ExtractionJournal,
    LossJournal,
    load_arrays,
    save_arrays,
)
from die1va_dask.experiment.names import (
    ALL_ROWS,
    MARK_NAME,
    REPORT_NAME,
    SETTINGS_NAME,
    TABLES_NAME,
    is_run,
)
from die1va_dask.experiment.study import Method, Study
from die1va_dask.store.results import CUBE_NAME

_LOCK = ".die1va-lock"
_FITS = "fits"
_EXTRACTING = "extracting"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def accept(self, study: Study, overwrite: bool) -> None:
        """Take the folder for `study`. Earlier results are kept only if it extends them."""
        settings = self.path / SETTINGS_NAME
        methods = {method.digest: method.name for method in study.methods}
        if overwrite:
            for name in (CUBE_NAME, _FITS, TABLES_NAME):
                if (self.path / name).exists():
                    shutil.rmtree(self.path / name)
            (self.path / REPORT_NAME).unlink(missing_ok=True)
        elif settings.exists() and (clash := self._clash(study, json.loads(settings.read_bytes()))):
            raise InputError(
                f"{self.path} holds a run {clash}: choose another folder, or replace it with "
                "--overwrite"
            )
        record = {"identity": study.identity, "repeats": study.design.repeats, "methods": methods}
        draft = settings.with_suffix(".draft")
        draft.write_text(json.dumps(record, indent=1), encoding="utf-8")
        draft.replace(settings)
        for digest in methods:
            (self.path / _FITS / digest).mkdir(parents=True, exist_ok=True)

    def _clash(self, study: Study, earlier: dict[str, Any]) -> str | None:
        worked = {d for d in earlier["methods"] if any((self.path / _FITS / d).glob("*.npz"))}
        for key, value in study.identity.items():
            if earlier["identity"].get(key) != value:
                if not worked:  # nothing to lose, but no journal may outlive its data
                    shutil.rmtree(self.path / _FITS, ignore_errors=True)
                    return None
                return (
                    "on other data" if key == "data" else f"with {key} {earlier['identity'][key]}"
                )
        for digest in worked - {method.digest for method in study.methods}:
            return f"of {earlier['methods'][digest]}, which this one lacks or sets otherwise"
        if worked and earlier["repeats"] > study.design.repeats:
            return f"of {earlier['repeats']} repetitions"
        return None

    def finished(self, method: Method) -> set[tuple[int, int]]:
        """The (repeat, fold) pairs that have a record."""
        names = (path.stem.split("_") for path in (self.path / _FITS / method.digest).glob("*.npz"))
        return {(int(repeat), ALL_ROWS if fold == "all" else int(fold)) for repeat, fold in names}

    def journal(self, method: Method, repeat: int, fold: int) -> LossJournal:
        return LossJournal(self._file(method, repeat, fold, ".journal"))

    def save(self, method: Method, repeat: int, fold: int, record: FitRecord) -> None:
        save_arrays(self._file(method, repeat, fold, ".npz"), vars(record))
        self._file(method, repeat, fold, ".journal").unlink(missing_ok=True)

    def load(self, method: Method, repeat: int, fold: int) -> FitRecord | None:
        arrays = load_arrays(self._file(method, repeat, fold, ".npz"))
        return None if arrays is None else FitRecord(**arrays)

    def extraction_journal(self, fingerprint: str) -> ExtractionJournal:
        return ExtractionJournal(self.path / _EXTRACTING / fingerprint)

    def drop_extraction_journals(self) -> None:
        shutil.rmtree(self.path / _EXTRACTING, ignore_errors=True)

    def _file(self, method: Method, repeat: int, fold: int, suffix: str) -> Path:
        name = f"{repeat}_{'all' if fold == ALL_ROWS else fold}{suffix}"
        return self.path / _FITS / method.digest / name


@contextmanager
def locked_folder(path: Path) -> Iterator[RunFolder]:
    """A new or empty folder, or an earlier run's. The lock ends with the process that holds it."""
    if path.exists() and not is_run(path) and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not a run from die1va: choose another output")
    new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    (path / MARK_NAME).touch()  # on Windows the lock's file goes with the lock
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(f"another run is writing {path}") from None
    refused = False
    try:
        for leftover in path.glob(".die1va-*/"):
            shutil.rmtree(leftover)
        yield RunFolder(path)
    except (InputError, OSError) as error:
        cause = error.__cause__ if isinstance(error, InputError) else error
        if isinstance(cause, OSError) and cause.errno in _NO_ROOM:
            raise InputError(
                f"cannot write {path}: {cause.strerror}. Make room, and the same command resumes "
                "the run."
            ) from error
        refused = isinstance(error, InputError)
        raise
    finally:
        lock.release()
        if new and refused and not (path / SETTINGS_NAME).exists():
            shutil.rmtree(path, ignore_errors=True)
