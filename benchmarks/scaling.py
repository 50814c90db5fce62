"""What Dask gains and costs, and what more workers could gain."""

import inspect
import time
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.data import wide_table
from benchmarks.timing import Figure, at_least, at_most, best_of
from die1va_dask import DIE1VAClassifier, SequentialSelector, evaluate
from die1va_dask.estimators.base import Job
from die1va_dask.preparation.folds import deal_folds
from die1va_dask.preparation.steps import prepare
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.events import Advanced, Event, listening
from die1va_dask.runtime.granularity import Split
from die1va_dask.runtime.plan import Call, drive, run_here
from die1va_dask.runtime.schedulers import use_scheduler
from die1va_dask.study.records import fit_ours

PUBLISHED = {"published": DIE1VAClassifier.published()}
CLUSTER_TASK_SECONDS = 0.0025


def measure() -> Iterator[Figure]:
    X, y = wide_table(seed=5)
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
    with threadpool_limits(1):
        loop = best_of(lambda: [run_here(call) for call in _fits(X, y, 3, Split())], 2)
    overhead = 100 * (seconds[next(iter(jobs)), "threads", 1] / loop - 1)
    yield at_most(
        "That study on one thread, cube included, over a plain loop", overhead, 10, "% more"
    )
    yield from _large_study(X[:150, :600], y[:150])
    yield from _projection(X, y)


def _fits(X: np.ndarray, y: np.ndarray, repeats: int, split: Split) -> Iterator[Call]:
    """The study's fits, each as a plan, without any scheduler."""
    rows = np.arange(len(y))
    samples = Samples(X, y, rows, rows * 0 - 1, np.ones(X.shape[1], bool))

    def fit(held: np.ndarray, seed: int) -> Any:
        [training] = yield [Call("prepare", prepare, (samples, np.flatnonzero(~held)))]
        job = Job(tuple("abcde"), seed, split)
        yield from fit_ours(PUBLISHED["published"], samples, training, held, job)

    for repeat in range(repeats):
        folds = deal_folds(y, rows, 10, np.random.default_rng(repeat))
        yield from (Call("fit", fit, (folds == fold, repeat * 11 + fold)) for fold in range(11))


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


def _span(call: Call, tasks: list[float]) -> tuple[Any, float]:
    """A call's result and its critical path. The time of each task goes into `tasks`."""
    start = time.perf_counter()
    result = call.function(*call.args)
    if not inspect.isgenerator(result):
        tasks.append(time.perf_counter() - start)
        return result, tasks[-1] + CLUSTER_TASK_SECONDS
    spans = []

    def answer(calls: list[Call]) -> list[Any]:
        done = [_span(inner, tasks) for inner in calls]
        spans.append(max((span for _, span in done), default=0))
        return [value for value, _ in done]

    return drive(result, answer), sum(spans)


def _projection(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    """Work over workers plus the critical path, or the scheduler's own time if that is longer."""
    tasks: list[float] = []
    with threadpool_limits(1):
        path = max(_span(call, tasks)[1] for call in _fits(X, y, 1, Split(searches=True)))
    fit = sum(tasks) / 11
    yield Figure(
        "One fit: work, critical path and tasks",
        f"{fit:.2f} s, {path:.2f} s, {len(tasks) / 11:.0f}",
    )
    for fits in (110, 10_010):
        gains = []
        for workers in (16, 128, 1024):
            whole = max(fit * -(-fits // workers), 2 * fits * CLUSTER_TASK_SECONDS)
            split = max(fit * fits / workers + path, fits * len(tasks) / 11 * CLUSTER_TASK_SECONDS)
            gains.append(f"{fit * fits / min(whole, split):.0f}")
        yield Figure(
            f"Projected speed-up of {fits:,} such fits on 16, 128 and 1,024 workers",
            ", ".join(gains),
        )
