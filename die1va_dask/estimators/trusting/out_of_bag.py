"""The default's opinions of the trees that each bag left out."""

import numpy as np

from die1va_dask.estimators.bagged.bags import Bag
from die1va_dask.estimators.trusting.calibrating import Opinions
from die1va_dask.models.committee import Guarded
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.preparation.folds import one_model_each
from die1va_dask.preparation.training import Training


def out_of_bag(training: Training, bags: list[Bag], ensemble: Ensemble) -> Opinions | None:
    """Of one model of each tree. None if there are so few bags that most trees have none."""
    rows = np.concatenate([bag.left_out for bag in bags])
    if 2 * len(rows) < len(training.labels):
        return None
    margins = np.concatenate([bag.margins for bag in bags], axis=1)
    tally = ensemble.tally.usual if isinstance(ensemble.tally, Guarded) else ensemble.tally
    probabilities = ensemble.prioritised(tally.probabilities(np.zeros(margins.shape[1:]), margins))
    some = one_model_each(training.trees[rows], np.arange(len(rows)), np.random.default_rng(0))
    return Opinions(training.labels[rows[some]], probabilities[some])
