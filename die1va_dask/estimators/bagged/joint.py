"""Fits for all species at once, on the features that the voters chose.

A voter sees twenty features. Where hundreds each tell a little, they tell more when fitted together.
"""

from collections.abc import Sequence

import numpy as np

from die1va_dask.estimators.bagged.voters import LOCAL
from die1va_dask.models.ensemble import Voter
from die1va_dask.preparation.folds import thinned
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.scoring.bumps import Smoothness, Targets, fit_bumps, fit_plane

FLAT, CURVED = LOCAL + 1, LOCAL + 2

_FLAT_FEATURES = 4000
_FLAT_PENALTY = 0.2
_CURVED_FEATURES = 400
_CURVED_LANDMARKS = 400
_CURVED = Smoothness(widths=(1.5,), bump_penalty=0.08, slope_penalty=0.25)
_CURVED_BALANCE = 0.6


def fit_jointly(
    training: Training, rows: np.ndarray, voters: Sequence[Voter], rng: np.random.Generator
) -> tuple[Voter, Voter]:
    """A plane and a curved surface, fitted on `rows`."""
    labels = training.labels[rows]
    targets = (labels == np.arange(training.classes)[:, None]).astype(np.float32)
    credit = _credit(voters)
    features = np.argsort(-credit, kind="stable")[: min(np.count_nonzero(credit), _FLAT_FEATURES)]
    values = training.matrix.scores(features, rows)
    plane = fit_plane(values, targets, _FLAT_PENALTY)
    centres = thinned(labels, _CURVED_LANDMARKS, rng)
    leading = features[:_CURVED_FEATURES]
    weighted = Targets.partly_balanced(targets, labels, _CURVED_BALANCE)
    surface = fit_bumps(
        values[: len(leading)], weighted, centres, _CURVED, emphasis=credit[leading]
    )
    return (
        Voter(ALL_SPECIES, features, plane, kind=FLAT),
        Voter(ALL_SPECIES, leading, surface, kind=CURVED),
    )


def _credit(voters: Sequence[Voter]) -> np.ndarray:
    """For each feature, how often and how early it was taken."""
    chosen = np.concatenate([voter.features for voter in voters])
    places = np.concatenate([np.arange(len(voter.features)) for voter in voters])
    return np.bincount(chosen, 1 / (places + 3))
