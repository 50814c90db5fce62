"""What Dask gains and costs, and what more workers could gain."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import psutil
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.data import wide_table
from benchmarks.timing import Figure, at_least, at_most, best_of
from die1va_dask import DIE1VAClassifier, SequentialSelector, evaluate, open_features
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Stages
from die1va_dask.preparation.folds import deal_folds
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.events import Advanced, Event, listening
from die1va_dask.runtime.schedulers import local_cluster, use_scheduler
from die1va_dask.study.names import ALL_ROWS
from die1va_dask.study.records import vote
from tests.runtime.support import bytes_to_scheduler, write_random_store

PUBLISHED = {"published": DIE1VAClassifier.published()}
CLUSTER_TASK_SECONDS = 0.0025
TASKS_OF_A_WHOLE_FIT = 2  # prepare and fit


def measure() -> Iterator[Figure]:
    X, y = wide_table(seed=5)
    yield from _speed_ups(X, y)
    yield _overhead(X, y)
    yield _whole_study_on_processes(X, y)
    yield from _traffic()
    yield from _large_study(X[:150, :600], y[:150])
    yield from _projection(X, y)


def _speed_ups(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    small = X[:, :24].copy(), y
    search = SequentialSelector(SVC(), 2, cv=10)
    jobs = {
        "The robustness study (3 x 10 folds)": (
            lambda: evaluate(X, y, PUBLISHED, folds=10, repeats=3),
            1.8,
        ),
        "One search with scikit-learn's `SVC` as member": (lambda: search.fit(*small), 1.7),
    }
    seconds = {}
    for scheduler in ("threads", "processes"):
        for workers in (1, 2):
            with use_scheduler(scheduler, workers):
                evaluate(X, y, PUBLISHED, folds=2)  # every worker loads its kernels
                for work, (job, _) in jobs.items():
                    seconds[work, scheduler, workers] = best_of(job, 2)
        for work, (_, target) in jobs.items():
            gain = seconds[work, scheduler, 1] / seconds[work, scheduler, 2]
            yield at_least(f"{work}: two {scheduler} against one", gain, target, "times faster")


def _overhead(X: np.ndarray, y: np.ndarray) -> Figure:
    """The two take turns, since a machine's speed drifts by as much as they differ."""
    study, loop = [], []
    with use_scheduler("threads", 1), threadpool_limits(1):
        for _ in range(4):
            study.append(best_of(lambda: evaluate(X, y, PUBLISHED, folds=10, repeats=3), 1))
            loop.append(best_of(lambda: list(_fits(X, y, 3, Stages())), 1))
    work = "That study on one thread, cube included, over a plain loop"
    return at_most(work, 100 * (np.median(np.divide(study, loop)) - 1), 10, "% more")


def _whole_study_on_processes(X: np.ndarray, y: np.ndarray) -> Figure:
    """All of workflows/robustness.toml, in which the client's own work weighs less."""
    seconds = []
    for workers in (1, 2):
        with local_cluster(workers):
            evaluate(X, y, PUBLISHED, folds=2)
            seconds.append(best_of(lambda: evaluate(X, y, PUBLISHED, folds=10, repeats=10), 1))
    work = "The whole robustness study (10 x 10 folds): two processes against one"
    return at_least(work, seconds[0] / seconds[1], 1.8, "times faster")


def _fits(X: np.ndarray, y: np.ndarray, repeats: int, stages: Stages) -> Iterator[Any]:
    """The study's very fits, with its folds and seeds, one after another, without any scheduler."""
    rows, estimator = np.arange(len(y)), PUBLISHED["published"]
    samples = Samples(X, y, rows, rows * 0 - 1, np.ones(X.shape[1], bool))
    for repeat in range(repeats):
        folds = deal_folds(y, rows, 10, np.random.default_rng(child_seed(0, repeat)))
        for fold in (*range(10), ALL_ROWS):
            held, job = folds == fold, Job(tuple("abcde"), child_seed(0, repeat, fold + 1, 0))
            training = stages.add("prepare", estimator.preparation(), samples, rows[~held])
            fit = estimator.fit_stages(training, job, stages)
            yield stages.add("vote", vote, estimator, samples, training, fit, held, job)


def _traffic() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch, local_cluster(2) as client:
        write_random_store(path := Path(scratch, "features.zarr"), 7_500, 13_567)
        store = open_features(path)
        calls = {
            "`evaluate`, 2 folds": lambda: evaluate(store, folds=2),
            "`fit`": lambda: DIE1VAClassifier().fit(store),
        }
        for name, call in calls.items():
            with bytes_to_scheduler(client) as sent:
                call()
            work = f"From the client to two processes, for a store of 7,500 x 13,567: {name}"
            yield at_most(work, sum(sent) / 1e6, 10, "MB")


def _large_study(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    """The first fifth of 10,010 small fits."""
    marks, start = [], time.perf_counter()

    def watch(event: Event) -> None:
        if isinstance(event, Advanced):
            marks.append((time.perf_counter() - start, psutil.Process().memory_info().rss / 1e6))
            if len(marks) == 2000:
                raise KeyboardInterrupt

    with TemporaryDirectory() as run, listening(watch), suppress(KeyboardInterrupt):
        evaluate(X, y, PUBLISHED, folds=10, repeats=910, output=run)
    yield at_most("A study of 10,010 fits: until the first is saved", marks[0][0], 5, "s")
    early, late = (np.median([rss for _, rss in marks[at - 200 : at]]) for at in (500, 2000))
    yield Figure(
        "... the client's memory after 500 and 2,000 fits", f"{early:.0f} and {late:.0f} MB"
    )


class _Timed(NamedTuple):
    value: Any
    ends: float
    """When it would be done on a cluster with workers to spare."""


class _TimedStages(Stages):
    def __init__(self) -> None:
        self.seconds: list[float] = []

    def add(self, stage: str, function: Callable[..., Any], *args: Any) -> _Timed:
        begins = max((arg.ends for arg in args if isinstance(arg, _Timed)), default=0)
        start = time.perf_counter()
        value = function(*(arg.value if isinstance(arg, _Timed) else arg for arg in args))
        self.seconds.append(time.perf_counter() - start)
        return _Timed(value, begins + self.seconds[-1] + CLUSTER_TASK_SECONDS)


def _projection(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    """Work over workers plus the critical path, or the scheduler's own time if that is longer."""
    stages = _TimedStages()
    with threadpool_limits(1):
        path = max(record.ends for record in _fits(X, y, 1, stages))
    fit, tasks = sum(stages.seconds) / 11, len(stages.seconds) / 11
    yield Figure(
        "One fit: work, critical path and tasks", f"{fit:.2f} s, {path:.2f} s, {tasks:.0f}"
    )
    for fits in (110, 10_010):
        gains, per_task = [], fits * CLUSTER_TASK_SECONDS
        for workers in (16, 128, 1024):
            whole = max(fit * -(-fits // workers), TASKS_OF_A_WHOLE_FIT * per_task)
            split = max(fit * fits / workers + path, tasks * per_task)
            gains.append(f"{fit * fits / min(whole, split):.0f}")
        yield Figure(
            f"Projected speed-up of {fits:,} such fits on 16, 128 and 1,024 workers",
            ", ".join(gains),
        )
