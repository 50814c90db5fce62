"""A selector followed by its classifier, on prepared features."""

from dataclasses import replace
from typing import Any

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.choices import Choice, Rows, Selection, fit_choices
from die1va_dask.estimators.params import ClassWeights, Seed, warn_of_nothing_to_balance
from die1va_dask.estimators.searching import Job, top_features
from die1va_dask.estimators.selectors import FilterSelector, StagedSelector
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.ranking import Ranker
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.preparation.training import ALL_SPECIES, Training


class SelectedClassifier(StagedClassifier):
    """Prepare, select, and fit the classifier that the selector searched with."""

    def __init__(
        self,
        selector: StagedSelector,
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

    def is_costly(self) -> bool:
        return self.selector.is_costly()

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        result = self.selector.select(training, replace(job, prepared=True), stages)
        return stages.add("gather", self._choose, training, result, job.seed)

    def _choose(self, training: Training, result: Any, seed: int) -> Selection:
        (features, loss), trail = self.selector.found(result)
        if not features:  # nothing was significant, but a classifier needs something to read
            features = tuple(top_features(training, Ranker(), ALL_SPECIES, 1))
        choice = Choice(ALL_SPECIES, features, loss, self.selector.member(seed))
        return Selection([choice], trail.candidates)

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        weights = self.class_weight, getattr(self.selector, "class_weight", None)
        return fit_choices(training, selection.choices, "balanced" in weights, rows)
