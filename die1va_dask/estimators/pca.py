"""The thesis's baseline: principal components, then nearest neighbours."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.choices import Rows, single_voter
from die1va_dask.estimators.params import ClassWeights, Count, warn_of_nothing_to_balance
from die1va_dask.models.ensemble import Ensemble, Majority
from die1va_dask.models.projections import ProjectedRule
from die1va_dask.preparation.components import Spectrum
from die1va_dask.preparation.training import Training
from die1va_dask.scoring.neighbours.member import Neighbours


class PCAClassifier(StagedClassifier):
    """Project onto the components that hold the share `variance`, then ask the nearest rows."""

    def __init__(
        self,
        variance: Annotated[float, Field(gt=0, le=1)] = 0.95,
        *,
        n_neighbors: Count = 1,
        class_weight: ClassWeights = None,
    ) -> None:
        self.variance = variance
        self.n_neighbors = n_neighbors
        self.class_weight = class_weight

    def check(self) -> None:
        super().check()
        if self.n_neighbors == 1:
            warn_of_nothing_to_balance(self.class_weight)

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        return 0.01 + 2e-10 * rows * features * min(rows, features)

    def rough_bytes(self, rows: int, features: int) -> float:
        return 40.0 * rows * features + 32.0 * min(rows, features) ** 2

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        features = np.arange(len(training.matrix))

        def project() -> tuple[np.ndarray, np.ndarray]:
            values = training.matrix.take(features)
            values -= (mean := values.mean(axis=0))
            spectrum = Spectrum.of(values).leading(self.variance)
            axes = spectrum.axes()
            return axes, spectrum.scores() + mean @ axes  # the rule does not centre new rows

        axes, scores = training.matrix.remember(("components", self.variance), project)
        balanced = self.class_weight == "balanced"
        rule = Neighbours(self.n_neighbors).fit(scores[rows], training.labels[rows], balanced)
        scaling = training.matrix.remember("scaling", lambda: training.scaling(features))
        return single_voter(training, scaling, ProjectedRule(axes, rule), Majority())
