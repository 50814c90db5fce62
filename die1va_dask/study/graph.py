"""The task graph of one outer fold.

read ─ prepare, once for the methods that want the same ─ each method's fit ─ vote
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from die1va_dask.estimators.base import Preparation, StagedClassifier
from die1va_dask.estimators.fitting import Reader, graph_of
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.rounds import RoundStages
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.runtime.computing import kept
from die1va_dask.runtime.granularity import Granularity
from die1va_dask.runtime.tasks import task
from die1va_dask.study.records import FitRecord, fit_foreign, vote
from die1va_dask.study.study import Method, Study


class FitKey(NamedTuple):
    method: int
    """Its place among the study's."""
    repeat: int
    fold: int


class FoldGraph:
    def __init__(
        self, study: Study, read: Reader, repeat: int, fold: int, held: np.ndarray
    ) -> None:
        self._study, self._repeat, self._fold, self._held = study, repeat, fold, held
        self._samples = read()
        self._trainings: dict[Preparation, Lazy] = {}

    def records(self, methods: Mapping[int, Granularity]) -> dict[FitKey, Lazy]:
        """For each method, the task that gives its `FitRecord`."""
        return {
            FitKey(place, self._repeat, self._fold): self._record(self._study.methods[place], size)
            for place, size in methods.items()
        }

    def record_in_rounds(self, method: Method, stages: RoundStages) -> FitRecord:
        """A search with a costly member has no graph that is known beforehand, so this runs it."""
        estimator, job = method.estimator, self._job(method)
        self._samples = kept(self._samples)
        training = kept(self._training(estimator.preparation()))
        return _fit_and_vote(estimator, self._samples, training, self._held, job, stages)

    def _record(self, method: Method, granularity: Granularity) -> Lazy:
        study, estimator, job = self._study, method.estimator, self._job(method)
        if not method.is_ours:
            classes = study.cohort.classes if study.class_values is None else study.class_values
            return task("fit", fit_foreign, estimator, self._samples, classes, self._held, job.seed)
        training = self._training(estimator.preparation())
        inputs = estimator, self._samples, training, self._held, job
        return graph_of(_fit_and_vote, granularity, *inputs)

    def _training(self, prepare: Preparation) -> Lazy:
        if prepare not in self._trainings:
            rows = np.flatnonzero(~self._held)
            self._trainings[prepare] = task("prepare", prepare, self._samples, rows)
        return self._trainings[prepare]

    def _job(self, method: Method) -> Job:
        seed = child_seed(self._study.design.seed, self._repeat, self._fold + 1, method.seed)
        return Job(tuple(self._study.cohort.classes), seed, method.name)


def _fit_and_vote(
    estimator: StagedClassifier,
    samples: Lazy,
    training: Lazy,
    held: np.ndarray,
    job: Job,
    stages: Stages,
) -> Lazy:
    fit = estimator.fit_stages(training, job, stages)
    return stages.add("vote", vote, estimator, samples, training, fit, held, job)
