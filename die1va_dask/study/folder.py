"""A run's folder: who may write it, and the finished work that a resumed run finds there."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.estimators.journal import LossJournal
from die1va_dask.inputs.finding import RUN_MARK
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.store.arrays import load_arrays, save_arrays
from die1va_dask.store.features import FEATURE_STORE
from die1va_dask.store.held_files import patiently, remove_tree
from die1va_dask.store.outputs import (
    OR_OVERWRITE,
    Replacement,
    discard_store,
    holds_anything,
    lies_within,
    locked,
    refuse_file_suffix,
    refuse_inputs_within,
    replacing,
)
from die1va_dask.store.results import CUBE_NAME, RESULTS_CUBE
from die1va_dask.store.schema import stored_attributes
from die1va_dask.study.names import (
    ALL_ROWS,
    EVENTS_NAME,
    FEATURES_NAME,
    FITS_NAME,
    INVENTORY_RECORD_NAME,
    REPORT_NAME,
    SETTINGS_NAME,
    TABLES_NAME,
    is_run,
    own_report_files,
)
from die1va_dask.study.records import FitRecord
from die1va_dask.study.study import Method, Study

_FITS_OF_A_METHOD = re.compile(r"[0-9a-f]{16}")
_FIT_FILE = re.compile(r"\d+_(\d+|all)\.(npz|journal|draft)")
_NEXT_FEATURES = ".next-features.zarr"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Outline = dict[str, Any]
"""What `run.json` says of a study."""
Reporter = Callable[[xr.Dataset, Path, Replacement], object]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.accepted = False
        self.replaces = False
        """Whether results of another study are here, which stay until this one is whole."""
        self.provisional: list[Path] = []
        """Folders that this command made, which go again if it is refused."""
        self.published = False
        """Whether `publish` put the new results in place, and did not keep the earlier ones."""
        self._new_features: Path | None = None
        self._features_unused = False

    def load(self, paths: list[Path], options: InputOptions) -> xr.Dataset:
        """The data. Computed features are kept here, and serve while their files are the same.

        The features behind existing results stay as long as those do.
        """
        inputs = options.input_paths(paths)
        for name in (CUBE_NAME, FITS_NAME, TABLES_NAME, REPORT_NAME, SETTINGS_NAME, EVENTS_NAME):
            refuse_inputs_within(self.path / name, inputs)
        current, waiting = self.path / FEATURES_NAME, self.path / _NEXT_FEATURES
        store = waiting if self._has_results() else current
        if not waiting.exists():
            self.provisional.append(waiting)
        dataset = load_data(paths, options, store=store, reuse=store if store.exists() else current)
        opened = dataset.encoding.get("source")  # None for a table
        if opened and lies_within(opened, waiting):
            self._new_features = waiting
        else:
            used = filter(None, [opened, *inputs])
            self._features_unused = not any(lies_within(each, current) for each in used)
        return dataset

    def accept(self, study: Study, overwrite: bool, *, for_inventory: bool = False) -> None:
        """Take the folder for `study`. Earlier fits are reused only if it extends their study."""
        if not for_inventory and (self.path / INVENTORY_RECORD_NAME).exists():
            raise InputError(
                f"{self.path} holds an inventory, and the test that it rests on: choose another "
                "folder"
            )
        self._study, outline = study, _outline(study)
        earlier, unfinished = self._outlines()
        if unfinished and self._continues(outline, unfinished):
            self.replaces = True
        elif overwrite:
            self.replaces = (self.path / CUBE_NAME).exists()
            self._remove_fits(lambda name: name in outline["fits"])
        elif self._has_results() and (clash := self._clash(outline, earlier)):
            raise InputError(
                f"{self.path} holds a run {clash}: choose another folder, {OR_OVERWRITE}"
            )
        self.accepted = True
        self._earlier = earlier or {}
        scored = [] if overwrite else self._earlier.get("scored", [])
        pending = self._earlier | {"next": outline}
        self._save_outline(pending if self.replaces else outline | {"scored": scored})
        for name in outline["fits"]:
            (self.path / FITS_NAME / name).mkdir(parents=True, exist_ok=True)

    def save_snapshot(self, cube: xr.Dataset) -> None:
        """Show the results so far, unless they would displace whole ones."""
        if not self.replaces:
            with replacing(self.path / CUBE_NAME, RESULTS_CUBE) as draft:
                RESULTS_CUBE.save(cube, draft)

    def publish(self, cube: xr.Dataset, report: Reporter | None = None) -> None:
        """Put the final cube, its features and its report in place, once all are written."""
        if self.replaces and (cube["status"] == "failed").all():
            emit(Notice(f"Every method failed, so {self.path} keeps its earlier results."))
            self._save_outline(self._earlier)
            return
        has_results = zip(self._study.methods, cube["status"].values != "failed", strict=True)
        outline = _outline(self._study) | {"scored": [m.digest for m, ok in has_results if ok]}
        with Replacement() as outputs:
            RESULTS_CUBE.save(cube, outputs.draft(self.path / CUBE_NAME, RESULTS_CUBE))
            if report is not None:
                report(cube, self.path, outputs)
            for stale in (
                own_report_files(self.path) if self.replaces or outline != self._earlier else ()
            ):
                outputs.remove(stale)
            outputs.draft(self.path / SETTINGS_NAME).write_text(json.dumps(outline, indent=1))
            if self._new_features:
                draft = outputs.draft(self.path / FEATURES_NAME, FEATURE_STORE)
                patiently(self._new_features.rename, draft)
        self.published = True
        if self.replaces and self._features_unused:  # They would pass for those of these results.
            discard_store(self.path / FEATURES_NAME, FEATURE_STORE)
        remove_tree(self.path / _NEXT_FEATURES)
        self._remove_fits(lambda name: name not in outline["fits"])

    def finished(self, method: Method) -> Iterator[tuple[int, int, FitRecord]]:
        """The repetition, fold and record of each of the method's fits that is saved whole."""
        present = {path.name for path in self._fits_of(method).iterdir()}
        names = [field.name for field in fields(FitRecord)]
        for repeat in range(self._study.design.repeats):
            for fold in (*range(self._study.folds), ALL_ROWS):
                path = self._file(method, repeat, fold, ".npz")
                if path.name in present and (arrays := load_arrays(path, names)):
                    yield repeat, fold, FitRecord(**arrays)

    def journal(self, method: Method, repeat: int, fold: int) -> LossJournal:
        return LossJournal(self._file(method, repeat, fold, ".journal"))

    def save(self, method: Method, repeat: int, fold: int, record: FitRecord) -> None:
        save_arrays(self._file(method, repeat, fold, ".npz"), vars(record))
        patiently(self._file(method, repeat, fold, ".journal").unlink, missing_ok=True)

    def _fits_of(self, method: Method) -> Path:
        return self.path / FITS_NAME / self._study.fits_digest(method)

    def _file(self, method: Method, repeat: int, fold: int, suffix: str) -> Path:
        return self._fits_of(method) / f"{repeat}_{'all' if fold == ALL_ROWS else fold}{suffix}"

    def _fit_folders(self) -> list[Path]:
        found = self.path.glob(f"{FITS_NAME}/*/")
        return [folder for folder in found if _FITS_OF_A_METHOD.fullmatch(folder.name)]

    def _worked(self) -> set[str]:
        """The folders of fits that hold any."""
        return {folder.name for folder in self._fit_folders() if any(folder.glob("[0-9]*.npz"))}

    def _has_results(self) -> bool:
        if self._worked():
            return True
        cube = self.path / CUBE_NAME
        return cube.exists() and stored_attributes(cube).get("fits_done") != 0

    def _remove_fits(self, is_unwanted: Callable[[str], bool]) -> None:
        for folder in self._fit_folders():
            if is_unwanted(folder.name):
                for file in folder.iterdir():
                    if _FIT_FILE.fullmatch(file.name):
                        patiently(file.unlink)
                with suppress(OSError):  # it holds something that is not ours
                    folder.rmdir()

    def _outlines(self) -> tuple[Outline | None, Outline | None]:
        """Of the study whose results are here, and of one that has begun to replace them."""
        try:
            earlier = json.loads((self.path / SETTINGS_NAME).read_bytes())
            unfinished = earlier.pop("next", None)
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return None, None
        return earlier if "identity" in earlier else None, unfinished

    def _save_outline(self, outline: Outline) -> None:
        with replacing(self.path / SETTINGS_NAME) as draft:
            draft.write_text(json.dumps(outline, indent=1))

    def _continues(self, outline: Outline, unfinished: Outline) -> bool:
        """Leave to overwrite was given to that study alone."""
        same_methods = unfinished["methods"].keys() == outline["methods"].keys()
        return same_methods and not self._clash(outline, unfinished)

    def _clash(self, outline: Outline, earlier: Outline | None) -> str | None:
        """How an earlier study is other than a part of this one."""
        worked = self._worked()
        if earlier is None:
            ours = worked and worked <= outline["fits"].keys()
            return None if ours else f"whose {SETTINGS_NAME} is lost or damaged"
        for key, value in outline["identity"].items():
            if (before := earlier["identity"].get(key)) != value:
                return "on other data" if key == "data" else f"with {key} {before}"
        for name, digest in earlier["fits"].items():
            has_results = name in worked or digest in earlier.get("scored", ())
            if has_results and digest not in outline["methods"]:
                return f"of {earlier['methods'][digest]}, which this one lacks or sets otherwise"
        if earlier["repeats"] > outline["repeats"]:
            return f"of {earlier['repeats']} repetitions"
        return None


def _outline(study: Study) -> Outline:
    return {
        "identity": study.identity,
        "repeats": study.design.repeats,
        "methods": {method.digest: method.name for method in study.methods},
        "fits": {study.fits_digest(method): method.digest for method in study.methods},
    }


@contextmanager
def locked_folder(path: Path) -> Iterator[RunFolder]:
    """A new or empty folder, or an earlier run's. A command that is refused leaves it as it was."""
    refuse_file_suffix(path, "run")
    if path.exists() and not is_run(path) and (path.is_file() or holds_anything(path)):
        raise InputError(f"{path} exists and is not a run from die1va: choose another output")
    folder, new, log = RunFolder(path), not path.exists(), path / EVENTS_NAME
    refused = False
    try:
        with locked(path, path):
            if not (path / RUN_MARK).exists():
                (path / RUN_MARK).touch()
            logged = log.stat() if log.exists() else None
            try:
                yield folder
            except InputError:
                if refused := not folder.accepted:
                    _restore(log, logged)
                    for each in folder.provisional:
                        remove_tree(each)
                raise
    except OSError as error:
        cause = error.__cause__ or error
        if isinstance(cause, OSError) and cause.errno in _NO_ROOM:
            raise OSError(
                f"cannot write {path}: {cause.strerror}. Make room, and the same command resumes "
                "the run."
            ) from error
        raise
    finally:
        if new and refused:
            remove_tree(path)


@contextmanager
def scratch_folder() -> Iterator[RunFolder]:
    """For a study that is not kept."""
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as path,
        locked_folder(Path(path)) as folder,
    ):
        yield folder


def _restore(log: Path, status: os.stat_result | None) -> None:
    if status is None:
        patiently(log.unlink, missing_ok=True)
    else:
        os.truncate(log, status.st_size)
        os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
