"""The task graph of one outer fold.

read ─ prepare, once for the methods that want the same ─ each method's fit ─ vote

Methods that differ only in the size of a nested selection also share one search.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from die1va_dask.estimators.base import Preparation, StagedClassifier
from die1va_dask.estimators.fitting import Reader, graph_of
from die1va_dask.estimators.params import child_seed
from die1va_dask.estimators.rounds import RoundStages
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import GraphStages, Lazy, Stages
from die1va_dask.preparation.training import Samples, Training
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
        self._trainings: dict[tuple[Preparation, float], Lazy] = {}

    def records(self, methods: Mapping[int, Granularity]) -> dict[FitKey, Lazy]:
        """For each method, the task that gives its `FitRecord`."""
        records: dict[int, Lazy] = {}
        for group in _sharing_a_search({place: self._study.methods[place] for place in methods}):
            if len(group) > 1:
                records |= zip(group, self._nested_records(list(group.values())), strict=True)
            else:
                [(place, method)] = group.items()
                records[place] = self._record(method, methods[place])
        return {FitKey(place, self._repeat, self._fold): records[place] for place in methods}

    def record_in_rounds(self, method: Method, stages: RoundStages) -> FitRecord:
        """A search with a costly member has no graph that is known beforehand, so this runs it."""
        estimator, job = method.estimator, self._job(method)
        self._samples = kept(self._samples)
        training = kept(self._training(method))
        return _fit_and_vote(estimator, self._samples, training, self._held, job, stages)

    def _record(self, method: Method, granularity: Granularity) -> Lazy:
        study, estimator, job = self._study, method.estimator, self._job(method)
        if not method.is_ours:
            classes = study.cohort.classes if study.class_values is None else study.class_values
            return task("fit", fit_foreign, estimator, self._samples, classes, self._held, job.seed)
        training = self._training(method)
        inputs = estimator, self._samples, training, self._held, job
        return graph_of(_fit_and_vote, granularity, *inputs)

    def _nested_records(self, methods: list[Method]) -> list[Lazy]:
        """The largest searches, and each takes its part of what that finds."""
        largest = max(methods, key=lambda m: getattr(m.estimator, m.estimator.nested_parameter))
        training = self._training(largest)
        selection = largest.estimator.select(training, self._job(largest), GraphStages())
        shared = self._samples, training, selection, self._held
        return [task("fit", _finish_and_vote, m.estimator, *shared, self._job(m)) for m in methods]

    def _training(self, method: Method) -> Lazy:
        prepare, share = method.estimator.preparation(), method.tree_share
        if (prepare, share) not in self._trainings:
            rows = self._study.training_rows(self._held, share, self._repeat, self._fold)
            self._trainings[prepare, share] = task("prepare", prepare, self._samples, rows)
        return self._trainings[prepare, share]

    def _job(self, method: Method) -> Job:
        seed = child_seed(self._study.design.seed, self._repeat, self._fold + 1, method.seed)
        return Job(
            tuple(self._study.cohort.classes), seed, method.name, keeps_model=method.keeps_models
        )


def _sharing_a_search(methods: dict[int, Method]) -> list[dict[int, Method]]:
    """Groups of methods, by place, whose settings differ in their nested parameter alone."""
    groups: dict[str | int, dict[int, Method]] = {}
    for place, method in methods.items():
        nested = method.estimator.nested_parameter if method.is_ours else ""
        key = repr([method.settings | {nested: None}, method.seed]) if nested else place
        groups.setdefault(key, {})[place] = method
    return list(groups.values())


def _finish_and_vote(
    estimator: StagedClassifier,
    samples: Samples,
    training: Training,
    selection: Any,
    held: np.ndarray,
    job: Job,
) -> FitRecord:
    return vote(estimator, samples, training, estimator.finish(training, selection, job), held, job)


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
