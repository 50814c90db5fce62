"""A selector followed by its classifier, on prepared features."""

from dataclasses import replace
from typing import Any

from die1va_dask.estimators.base import Job, PlannedClassifier
from die1va_dask.estimators.params import ClassWeights, Seed, warn_of_nothing_to_balance
from die1va_dask.estimators.selectors import FilterSelector, PlannedSelector
from die1va_dask.estimators.solving import top_features
from die1va_dask.filters.ranking import Ranker
from die1va_dask.models.ensemble import Choice, Ensemble, Rows, Selection, fit_choices
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.runtime.granularity import Split
from die1va_dask.runtime.plan import Call, Plan


class SelectedClassifier(PlannedClassifier):
    """Prepare, select, and fit the classifier that the selector searched with."""

    def __init__(
        self,
        selector: PlannedSelector,
        *,
        class_weight: ClassWeights = None,
        random_state: Seed = 0,
    ) -> None:
        self.selector = selector
        self.class_weight = class_weight
        self.random_state = random_state

    def check(self) -> None:
        super().check()
        self.selector.check()
        if isinstance(self.selector, FilterSelector):
            warn_of_nothing_to_balance(self.class_weight)

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        return self.selector.rough_seconds(rows, features, classes)

    def split(self, shape: tuple[int, int, int], fits: int, workers: int) -> Split:
        return self.selector.split(shape, fits, workers)

    def select(self, training: Any, job: Job) -> Plan[Selection]:
        result = yield from self.selector.select(training, replace(job, prepared=True))
        (features, loss), trail = self.selector.found(result)
        if not features:  # nothing was significant, but a classifier needs something to read
            [features] = yield [Call("rank", top_features, (training, Ranker(), ALL_SPECIES, 1))]
        choice = Choice(ALL_SPECIES, tuple(features), loss, self.selector.member(job.seed))
        return Selection([choice], trail.candidates)

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        weights = self.class_weight, getattr(self.selector, "class_weight", None)
        return fit_choices(training, selection.choices, "balanced" in weights, rows)
