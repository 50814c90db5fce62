"""The task graph of a study: a bounded window of outer folds, each saved as its fits finish."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from die1va_dask.estimators.base import Job
from die1va_dask.estimators.params import child_seed
from die1va_dask.runtime.arrays import read_matrix
from die1va_dask.runtime.events import Advanced, FoldScored, Notice, Planned, emit
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.runtime.plan import Call, Plan
from die1va_dask.runtime.runner import TASKS_PER_WORKER, Runner
from die1va_dask.runtime.warning_filters import keeping_warning_filters
from die1va_dask.study.cube import Gathered
from die1va_dask.study.folder import Reporter, RunFolder
from die1va_dask.study.names import ALL_ROWS
from die1va_dask.study.records import fit_foreign, fit_ours, named_rightly
from die1va_dask.study.study import Method, Study

_SNAPSHOT_SECONDS = 3.0
_SNAPSHOT_SHARE = 0.02
"""The cube is saved as fits finish, but not so often that it takes more of the run than this."""


@keeping_warning_filters
def run_study(
    study: Study, folder: RunFolder, *, saves_cube: bool = True, report: Reporter | None = None
) -> xr.Dataset:
    """Compute what `folder` lacks. Each fit is saved as it ends, and the cube soon after."""
    execution = _Execution(study, folder, saves_cube)
    try:
        execution.run()
    except KeyboardInterrupt:
        execution.snapshot()
        raise
    cube = execution.cube()
    if saves_cube:
        folder.publish(cube, report)
    return cube


def memory_needed(study: Study, workers: int) -> float:
    rows, features, _ = study.shape
    ours = [method.estimator for method in study.methods if method.is_ours]
    fit = max((each.rough_bytes(rows, features) for each in ours), default=16.0 * rows * features)
    waiting = (TASKS_PER_WORKER - 1) * 4 * rows * features
    return study.cohort.samples.X.nbytes + workers * (fit + waiting)


class _Execution:
    def __init__(self, study: Study, folder: RunFolder, saves_cube: bool) -> None:
        self._study, self._folder, self._saves_cube = study, folder, saves_cube
        self._gathered = Gathered(study)
        self._errors: dict[str, str] = {}
        self._tracebacks: dict[str, str] = {}
        self._next_snapshot, self._stale = time.monotonic() + _SNAPSHOT_SECONDS, True
        for place, method in enumerate(study.methods):
            for repeat, fold, record in folder.finished(method):
                self._gathered.add(place, repeat, fold, record)

    def run(self) -> None:
        study, done = self._study, self._gathered.done
        emit(Planned("fit", study.fits, int(done.sum())))
        if done.all():
            return
        with Runner() as runner:
            if runner.is_local:
                needed = memory_needed(study, runner.workers)
                refuse_beyond_memory(needed, "this study", "use fewer --workers, or a cluster")
            left, workers = int((~done).sum()), runner.workers
            self._splits = {
                method.name: method.estimator.split(study.shape, left, workers)
                for method in study.methods
                if method.is_ours
            }
            self._warn_of_long_tasks()
            samples = study.cohort.samples
            self._samples = runner.share(replace(samples, X=read_matrix(samples.X)))
            for _ in runner.completed(self._calls(), self._snapshot_if_due):
                pass

    def cube(self) -> xr.Dataset:
        return self._gathered.cube(self._errors).assign_attrs(tracebacks=self._tracebacks)

    def snapshot(self) -> None:
        if self._saves_cube:
            self._folder.save_snapshot(self.cube())
        self._stale = False

    def _snapshot_if_due(self) -> None:
        start = time.monotonic()
        due = self._saves_cube and self._stale and start > self._next_snapshot
        if due and self._gathered.done.any():
            with suppress(OSError):  # on Windows a reader can hold the old cube in place
                self.snapshot()
            pause = max(_SNAPSHOT_SECONDS, (time.monotonic() - start) / _SNAPSHOT_SHARE)
            self._next_snapshot = time.monotonic() + pause

    def _warn_of_long_tasks(self) -> None:
        for method in self._study.methods:
            costly = method.is_ours and method.estimator.is_costly()
            if costly and self._saves_cube and not self._splits[method.name].candidates:
                risk = "an interruption loses whole searches at this granularity"
                emit(Notice(f"{method.name} has a costly member: {risk}."))
                return

    def _calls(self) -> Iterator[Call]:
        """One call per outer fold and way of preparing."""
        study = self._study
        for repeat in range(study.design.repeats):
            for fold in (*range(study.folds), ALL_ROWS):
                sharing: dict[Any, list[int]] = {}
                for place, method in enumerate(study.methods):
                    if (
                        not self._gathered.done[place, repeat, fold]
                        and method.name not in self._errors
                    ):
                        key = method.estimator.preparation() if method.is_ours else None
                        sharing.setdefault(key, []).append(place)
                for key, places in sharing.items():
                    yield Call("fold", self._fold, (repeat, fold, key, places), expand=True)

    def _fold(self, repeat: int, fold: int, prepare: Any, places: list[int]) -> Plan[None]:
        held = self._gathered.fold_of(repeat) == fold
        training = None
        if prepare:
            args = (self._samples, np.flatnonzero(~held))
            try:
                [training] = yield [Call("prepare", prepare, args, keep=True)]
            except Exception as error:
                for place in places:
                    self._fail(self._study.methods[place], error)
                return
        yield [
            Call("fit", self._fit, (p, repeat, fold, held, training), expand=True) for p in places
        ]

    def _fit(
        self, place: int, repeat: int, fold: int, held: np.ndarray, training: Any
    ) -> Plan[None]:
        study, method = self._study, self._study.methods[place]
        seed = child_seed(study.design.seed, repeat, fold + 1, method.seed)
        function: Callable[..., Any]
        if method.is_ours:
            job = Job(tuple(study.cohort.classes), seed, self._splits[method.name])
            function, expand = fit_ours, job.split.searches
            args: tuple[Any, ...] = (method.estimator, self._samples, training, held, job)
        else:
            classes = study.cohort.classes if study.class_values is None else study.class_values
            function, expand = fit_foreign, False
            args = (method.estimator, self._samples, classes, held, seed)
        journal = self._folder.journal(method, repeat, fold) if expand else None
        call = Call("fit", function, args, expand, timed=True, journal=journal, label=method.name)
        try:
            [(record, seconds)] = yield [call]
        except Exception as error:
            self._fail(method, error)
            return
        record.seconds += seconds
        self._folder.save(method, repeat, fold, record)
        if method.name in self._errors:
            return
        self._gathered.add(place, repeat, fold, record)
        self._stale = True
        if held.any():
            right = named_rightly(study.cohort.samples, held, record.probabilities)
            emit(FoldScored(method.name, int(right.sum()), len(right)))
        emit(Advanced("fit"))

    def _fail(self, method: Method, error: Exception) -> None:
        if method.name not in self._errors:
            text = " ".join(f"{type(error).__name__}: {error}".split())
            self._errors[method.name], self._stale = text.removeprefix("InputError: "), True
            self._tracebacks[method.name] = "".join(traceback.format_exception(error))
            self._gathered.forget(self._study.methods.index(method))
            emit(Notice(f"{method.name} failed: {self._errors[method.name]}"))
