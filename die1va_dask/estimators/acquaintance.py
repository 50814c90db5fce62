"""What a fitted model knows of its training trees, beyond how to name a tree.

Cross-validation asks for none of it, and it can take longer than a quick method's whole fit. So it
is worked out when it is first needed, from a copy of the columns that the model reads.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from die1va_dask.estimators.portraying import portray
from die1va_dask.estimators.trusting.calibrating import Evidence, calibrate
from die1va_dask.estimators.trusting.enrolling import enrol
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.models.reading.portrait import Portrait
from die1va_dask.models.trust.judge import Trust
from die1va_dask.models.trust.roster import Roster
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.arrays import read_in_any_order
from die1va_dask.runtime.process import keeping_warning_filters, one_blas_thread


class Knowledge(NamedTuple):
    portrait: Portrait
    trust: Trust
    roster: Roster


@dataclass(frozen=True)
class _Meeting:
    ensemble: Ensemble
    samples: Samples
    """Their matrix holds only the columns that the model reads, but their names are all there."""
    tree_ids: np.ndarray | None
    evidence: Evidence
    from_files: bool

    @keeping_warning_filters
    @one_blas_thread
    def recall(self) -> Knowledge:
        samples, columns = self.samples, self.ensemble.scaling.columns
        portrait = portray(self.ensemble, samples)
        trust = calibrate(samples, columns, portrait.importances, self.evidence, self.from_files)
        return Knowledge(portrait, trust, enrol(samples, trust, self.tree_ids))


class Acquaintance:
    """Holds the training trees' values until it has the knowledge, and never pickles them."""

    def __init__(
        self,
        ensemble: Ensemble,
        samples: Samples,
        tree_ids: Any,
        evidence: Evidence,
        from_files: bool,
    ) -> None:
        values = read_in_any_order(samples.X, ensemble.scaling.columns)
        ids = None if tree_ids is None else np.array(tree_ids, dtype=object)
        self._held: _Meeting | Knowledge
        self._held = _Meeting(ensemble, replace(samples, X=values), ids, evidence, from_files)

    def knowledge(self) -> Knowledge:
        if isinstance(held := self._held, Knowledge):
            return held
        try:
            self._held = knowledge = held.recall()
        except AttributeError as error:  # `hasattr` would take the model for an earlier release's
            raise RuntimeError("the training trees could not be described") from error
        return knowledge

    def __getstate__(self) -> dict[str, Knowledge]:
        return {"_held": self.knowledge()}
