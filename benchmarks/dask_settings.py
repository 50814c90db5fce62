"""What it gains to override Dask's trimming of memory, on two processes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from unittest import mock

from sklearn.svm import SVC

from benchmarks.data import wide_table
from benchmarks.timing import Figure, best_of
from die1va_dask import DIE1VAClassifier, SequentialSelector, evaluate
from die1va_dask.runtime import nanny
from die1va_dask.runtime.schedulers import local_cluster


def measure() -> Iterator[Figure]:
    ours = _seconds(nullcontext())
    # Second, since Dask leaves its variable in this process's environment.
    trimming = _seconds(mock.patch.object(nanny, "dask_setup", lambda nanny: None))
    for job, seconds in trimming.items():
        title = f"With Dask's trimming of workers' memory: {job}"
        yield Figure(title, f"{seconds / ours[job]:.2f} times the time")


def _seconds(settings: AbstractContextManager[object]) -> dict[str, float]:
    X, y = wide_table(seed=5)
    published = DIE1VAClassifier.published()
    jobs = {
        "a study": lambda: evaluate(X, y, {"published": published}, folds=7),
        "one default fit": lambda: DIE1VAClassifier().fit(X, y),
        "an `SVC` search": lambda: SequentialSelector(SVC(), 2, cv=10).fit(X[:, :24], y),
    }
    with settings, local_cluster(2):
        return {name: best_of(job, 3) for name, job in jobs.items()}
