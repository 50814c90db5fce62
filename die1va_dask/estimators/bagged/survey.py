"""One look at all training trees, before the bags: which features to offer, and which are suspect.

The bags' left-out trees take part in it. So it settles only how much each family is offered, and
passes on only what is beyond luck: neither can make noise look like a signal on those trees.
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


class Bench(NamedTuple):
    """What a group of voters may read. The first bench keeps to reliable features."""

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


def survey(training: Training, seed: int) -> list[Bench]:
    rng = np.random.default_rng(seed)
    rows = one_model_each(training.trees, np.arange(len(training.labels)), rng)
    rows = np.sort(rows[thinned(training.labels[rows], max(_MOST_ROWS, training.classes), rng)])
    values = training.matrix.scores(np.arange(len(training.matrix)), rows)
    labels = training.labels[rows]
    names = None if training.names is None else training.names[training.columns]
    first, *others = feature_chances(values, labels, names, rng)
    offered = Bench(first, []).offer(rng)
    suspects = _suspects(
        values if len(offered) == len(values) else values[offered], labels, offered
    )
    none = [Suspects(np.zeros(0, int), np.zeros((0, 2), int))] * training.classes
    suspects += none[len(suspects) :]  # the model drawn of a tree with two labels shows only one
    return [Bench(first, suspects), *(Bench(chances, none) for chances in others)]


def _suspects(values: np.ndarray, labels: np.ndarray, features: np.ndarray) -> list[Suspects]:
    """`values` are those of `features`."""
    banded = banded_features(values, labels, _BANDED)
    paired = np.argsort(-explained(values, labels).max(axis=0), kind="stable")[:_PAIRED_FEATURES]
    pairs = paired_features(values[paired], labels, _PAIRS)
    return [
        Suspects(features[own_banded], features[paired[own_pairs]])
        for own_banded, own_pairs in zip(banded, pairs, strict=True)
    ]
