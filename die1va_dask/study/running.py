"""Running a study: the graphs of the folds that its folder lacks, given to Dask."""

from collections.abc import Iterator
from contextlib import nullcontext

import xarray as xr

from die1va_dask.estimators.fitting import Reader, UnseenStore, with_samples
from die1va_dask.estimators.rounds import RoundStages
from die1va_dask.runtime.computing import (
    active_client,
    compute_each,
    relay_events,
    scheduling,
    worker_count,
)
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.runtime.granularity import Granularity
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.runtime.tasks import Outcome
from die1va_dask.study.folder import Reporter, RunFolder
from die1va_dask.study.graph import FitKey, FoldGraph
from die1va_dask.study.names import ALL_ROWS
from die1va_dask.study.progress import Progress
from die1va_dask.study.study import Study

_LESS_MEMORY = "use a cluster, or fewer --workers (in Python, Dask's num_workers)"


def run_study(
    study: Study, folder: RunFolder, *, saves_cube: bool = True, report: Reporter | None = None
) -> xr.Dataset:
    """Compute what `folder` lacks, and give the cube."""
    progress = Progress(study, folder)
    with progress.saving_snapshots() if saves_cube else nullcontext():
        progress.announce()
        if progress.fits_done < study.fits:
            with scheduling():
                if not active_client():
                    needed = memory_needed(study, worker_count())
                    refuse_beyond_memory(needed, "this study", _LESS_MEMORY)
                run = _Run(study, folder, progress)
                if saves_cube:
                    run.warn_of_long_tasks()
                with_samples(study.cohort.samples, run.compute)
    cube = progress.cube()
    if saves_cube:
        folder.publish(cube, report)
    return cube


def memory_needed(study: Study, workers: int) -> float:
    rows, features, _ = study.shape
    ours = [method.estimator for method in study.methods if method.is_ours]
    fit = max((each.rough_bytes(rows, features) for each in ours), default=16.0 * rows * features)
    waiting_matrix = 4 * rows * features
    return study.cohort.samples.X.nbytes + workers * (fit + waiting_matrix)


class _Run:
    def __init__(self, study: Study, folder: RunFolder, progress: Progress) -> None:
        self._study, self._folder, self._progress = study, folder, progress
        left = study.fits - progress.fits_done
        self._granularities: list[Granularity] = [
            method.estimator.granularity(study.shape, left) if method.is_ours else "fold"
            for method in study.methods
        ]

    def warn_of_long_tasks(self) -> None:
        for method, granularity in zip(self._study.methods, self._granularities, strict=True):
            if method.is_ours and method.estimator.is_costly() and granularity != "candidates":
                risk = "an interruption loses whole fits at this granularity"
                emit(Notice(f"{method.name} has a costly member: {risk}."))
                return

    def compute(self, read: Reader) -> None:
        graphs = (
            graph.records({key.method: self._granularities[key.method] for key in keys})
            for graph, keys in self._folds(read, in_rounds=False)
        )
        compute_each(graphs, self._receive)
        for graph, keys in self._folds(read, in_rounds=True):
            for key in keys:
                self._fit_in_rounds(graph, key)

    def _folds(self, read: Reader, in_rounds: bool) -> Iterator[tuple[FoldGraph, list[FitKey]]]:
        """Each fold with the fits that it lacks, of the methods that go in rounds or do not."""
        study = self._study
        places = [p for p, g in enumerate(self._granularities) if (g == "candidates") == in_rounds]
        for repeat in range(study.design.repeats):
            for fold in (*range(study.folds), ALL_ROWS):
                keys = (FitKey(place, repeat, fold) for place in places)
                if lacking := list(filter(self._progress.needs, keys)):
                    held = self._progress.held_out(repeat, fold)
                    yield FoldGraph(study, read, repeat, fold, held), lacking

    def _receive(self, key: FitKey, outcome: Outcome) -> None:
        if isinstance(outcome.error, UnseenStore):
            raise outcome.error
        if outcome.error is not None:
            self._progress.fail(key, outcome.error)
            return
        relay_events(outcome)
        outcome.value.seconds = sum(trace.seconds for trace in outcome.traces.values())
        self._progress.add(key, outcome.value)

    def _fit_in_rounds(self, graph: FoldGraph, key: FitKey) -> None:
        method = self._study.methods[key.method]
        stages = RoundStages(self._folder.journal(method, key.repeat, key.fold))
        try:
            record = graph.record_in_rounds(method, stages)
        except UnseenStore:
            raise
        except Exception as error:
            if isinstance(error, OSError) and not stages.task_failed:
                raise  # a lost scheduler or a full disk is no fault of the method
            self._progress.fail(key, error)
            error.__traceback__ = None  # its frames hold the fold's matrix
        else:
            record.seconds = stages.seconds
            self._progress.add(key, record)
