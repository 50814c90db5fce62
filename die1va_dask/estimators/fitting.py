"""The one path by which an estimator is fitted, alone or in a fold of a study.

read ─ prepare ─ the method's stages ─ assemble
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.estimators.rounds import RoundStages
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import GraphStages, Lazy, Stages
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.arrays import is_in_memory, read_matrix
from die1va_dask.runtime.computing import active_client, compute, kept, with_shared
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.runtime.granularity import Granularity
from die1va_dask.runtime.tasks import task

if TYPE_CHECKING:
    from die1va_dask.estimators.base import StagedEstimator

T = TypeVar("T")
Reader = Callable[[], Lazy]
"""Gives the samples with their matrix in memory, or a new task that will."""

_matrices: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()
"""The matrices that this process holds, so that the folds on one worker share one."""


class UnseenStore(Exception):
    """A worker cannot read the store, which is no fault of any method."""


def with_samples(samples: Samples, attempt: Callable[[Reader], T]) -> T:
    """Call `attempt` with the way for its graphs to get the samples. It may be called again.

    A cluster's workers read a store themselves. They are sent the matrix only if they cannot.
    """
    if active_client() and not is_in_memory(samples.X):
        try:
            return with_shared(samples, lambda shared: attempt(lambda: task("read", _read, shared)))
        except UnseenStore as error:
            emit(Notice(f"A worker cannot read the store, so the matrix is sent to it: {error}"))
    loaded = replace(samples, X=read_matrix(samples.X))
    return with_shared(loaded, lambda shared: attempt(lambda: shared))


def _read(samples: Samples) -> Samples:
    if (matrix := _matrices.get(samples.X.name)) is None:
        try:
            matrix = _matrices[samples.X.name] = read_matrix(samples.X)
        except (InputError, OSError) as error:
            raise UnseenStore(str(error)) from error
    return replace(samples, X=matrix)


def graph_of(add_stages: Callable[..., Lazy], granularity: Granularity, *args: Any) -> Lazy:
    """The last task of `add_stages(*args, stages)`. For "candidates", see `RoundStages`."""
    if granularity == "fold":
        return task("fit", add_stages, *args, Stages())
    return add_stages(*args, GraphStages())


def fit_now(
    estimator: "StagedEstimator", training: Lazy, job: Job, granularity: Granularity
) -> Any:
    if granularity == "candidates":
        return estimator.fit_stages(kept(training), job, RoundStages())
    return compute(graph_of(estimator.fit_stages, granularity, training, job))
