"""One look at all training trees, before the bags: which features to offer, and which are suspect.

The bags' left-out trees take part in it. So it settles only a number for each family, and passes on
only what is beyond luck: neither can make noise look like a signal on those trees.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.estimators.bagged.chances import feature_chances
from die1va_dask.estimators.bagged.voters import Suspects
from die1va_dask.filters.curved import banded_features, explained, paired_features
from die1va_dask.preparation.folds import one_model_each, thinned
from die1va_dask.preparation.training import Training

_MOST_ROWS = 2500
_PAIRED_FEATURES = 2048  # pairs cost the square of this
_BANDED = 6
_PAIRS = 40


class Survey(NamedTuple):
    chances: np.ndarray
    """For each feature, the chance that a bag is offered it."""
    suspects: list[Suspects]
    """By species."""

    def offer(self, rng: np.random.Generator) -> np.ndarray:
        """The features for one bag, in order."""
        offered = rng.random(len(self.chances)) < self.chances
        offered[self.chances.argmax()] = True
        for banded, pairs in self.suspects:
            offered[banded] = offered[pairs] = True
        return np.flatnonzero(offered)


def survey(training: Training, seed: int) -> Survey:
    rng = np.random.default_rng(seed)
    rows = one_model_each(training.trees, np.arange(len(training.labels)), rng)
    rows = np.sort(rows[thinned(training.labels[rows], max(_MOST_ROWS, training.classes), rng)])
    values = training.matrix.scores(np.arange(len(training.matrix)), rows)
    labels = training.labels[rows]
    names = None if training.names is None else training.names[training.columns]
    chances = feature_chances(values, labels, names, rng)
    offered = Survey(chances, []).offer(rng)
    if len(offered) < len(values):
        values = values[offered]
    banded = banded_features(values, labels, _BANDED)
    paired = np.argsort(-explained(values, labels).max(axis=0), kind="stable")[:_PAIRED_FEATURES]
    pairs = paired_features(values[paired], labels, _PAIRS)
    suspects = [
        Suspects(offered[own_banded], offered[paired[own_pairs]])
        for own_banded, own_pairs in zip(banded, pairs, strict=True)
    ]
    return Survey(chances, suspects)
