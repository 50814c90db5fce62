"""What a study has finished so far. Each fit is saved as it ends, and the cube soon after."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread

import numpy as np
import xarray as xr

from die1va_dask.runtime.events import (
    Advanced,
    FoldScored,
    FoldsResumed,
    MethodFailed,
    Notice,
    Planned,
    emit,
)
from die1va_dask.study.cube import Gathered
from die1va_dask.study.folder import RunFolder
from die1va_dask.study.graph import FitKey
from die1va_dask.study.records import FitRecord, named_rightly
from die1va_dask.study.study import Study

_SNAPSHOT_SECONDS = 3.0
_SNAPSHOT_SHARE = 0.02  # of a run's time, at most


class Progress:
    def __init__(self, study: Study, folder: RunFolder) -> None:
        self._study, self._folder = study, folder
        self._gathered, self._lock, self._changed = Gathered(study), Lock(), False
        self._saving = Lock()
        self._errors: dict[str, str] = {}
        self._tracebacks: dict[str, str] = {}
        self._resumed: list[FoldsResumed] = []
        for place, method in enumerate(study.methods):
            earlier = FoldsResumed(method.name, [], [])
            for repeat, fold, record in folder.finished(method):
                self._gathered.add(place, repeat, fold, record)
                if scored := self._scored(FitKey(place, repeat, fold), record):
                    earlier.right.append(scored.right)
                    earlier.trees.append(scored.trees)
            if earlier.trees:
                self._resumed.append(earlier)

    def announce(self) -> None:
        """Say what there is to do, and what earlier commands found."""
        emit(Planned("fit", self._study.fits, self.fits_done))
        for folds in self._resumed:
            emit(folds)

    @property
    def fits_done(self) -> int:
        return int(self._gathered.done.sum())

    def needs(self, key: FitKey) -> bool:
        failed = self._study.methods[key.method].name in self._errors
        return not failed and not self._gathered.done[key]

    def held_out(self, repeat: int, fold: int) -> np.ndarray:
        return self._gathered.fold_of(repeat) == fold

    def add(self, key: FitKey, record: FitRecord) -> None:
        method = self._study.methods[key.method]
        self._folder.save(method, key.repeat, key.fold, record)
        if not self.needs(key):
            return
        with self._lock:
            self._gathered.add(*key, record)
            self._changed = True
        if scored := self._scored(key, record):
            emit(scored)
        emit(Advanced("fit"))

    def _scored(self, key: FitKey, record: FitRecord) -> FoldScored | None:
        """None for the fit on all trees."""
        if not (held := self.held_out(key.repeat, key.fold)).any():
            return None
        right = named_rightly(self._study.cohort.samples, held, record.probabilities)
        return FoldScored(self._study.methods[key.method].name, int(right.sum()), len(right))

    def fail(self, key: FitKey, error: Exception) -> None:
        if (name := self._study.methods[key.method].name) in self._errors:
            return
        text = " ".join(f"{type(error).__name__}: {error}".split()).removeprefix("InputError: ")
        fits_left = int(np.sum(~self._gathered.done[key.method]))
        with self._lock:
            self._errors[name], self._changed = text, True
            self._tracebacks[name] = "".join(traceback.format_exception(error))
            self._gathered.forget(key.method)
        emit(MethodFailed(name, text, fits_left, len(self._study.methods)))
        emit(Notice(f"{name} failed: {text}"))

    def cube(self) -> xr.Dataset:
        with self._lock:
            self._changed = False
            cube = self._gathered.cube(self._errors).copy(deep=True)
            return cube.assign_attrs(tracebacks=dict(self._tracebacks))

    @contextmanager
    def saving_snapshots(self) -> Iterator[None]:
        """Every few seconds, and once more on Ctrl-C."""
        ended = Event()
        saver = Thread(target=self._save_snapshots, args=(ended,), daemon=True)
        saver.start()
        try:
            try:
                yield
            finally:
                ended.set()
                saver.join()
        except KeyboardInterrupt:
            self._save_snapshot()
            raise

    def _save_snapshots(self, ended: Event) -> None:
        pause = _SNAPSHOT_SECONDS
        while not ended.wait(pause):
            if self._changed and not self._folder.replaces:
                start = time.monotonic()
                self._save_snapshot()
                pause = max(_SNAPSHOT_SECONDS, (time.monotonic() - start) / _SNAPSHOT_SHARE)

    def _save_snapshot(self) -> None:
        with self._saving:  # Ctrl-C can end the wait for the thread while it writes
            try:
                self._folder.save_snapshot(self.cube())
            except OSError:  # on Windows a reader can hold the old cube in place
                self._changed = True
