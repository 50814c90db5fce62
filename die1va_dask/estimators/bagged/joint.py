"""Fits for all species at once, on the features that the voters chose.

A voter sees twenty features. Where hundreds each tell a little, they tell more when fitted
together.
"""

from collections.abc import Sequence

import numpy as np

from die1va_dask.estimators.bagged.voters import LOCAL
from die1va_dask.models.ensemble import Voter
from die1va_dask.preparation.folds import thinned
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.scoring.bumps import BumpRule, Smoothness, Targets, fit_bumps, fit_plane

FLAT, CURVED = LOCAL + 1, LOCAL + 2

_FLAT_FEATURES = 4000
_FLAT_PENALTY = 0.2
_CURVED_FEATURES = 600
_CURVED_LANDMARKS = 400
_CURVED_BALANCE = 0.6
# With few trees the voters' choices are largely luck, so the curved fit is gentle and treats them
# alike. With many it is sharper, and weighs each feature by a power of its credit.
_FEW_AND_MANY_TREES = (70, 220)
_WIDTHS = (0.5, 1.5)
_CREDIT_POWERS = (0.0, 0.7)


def fit_jointly(
    training: Training, rows: np.ndarray, voters: Sequence[Voter], rng: np.random.Generator
) -> tuple[Voter, Voter]:
    """A plane and a curved surface, fitted on `rows`."""
    labels = training.labels[rows]
    targets = (labels == np.arange(training.classes)[:, None]).astype(np.float32)
    credit = _credit(voters)
    features = np.argsort(-credit, kind="stable")[: min(np.count_nonzero(credit), _FLAT_FEATURES)]
    values, leading = training.matrix.scores(features, rows), features[:_CURVED_FEATURES]
    plane = fit_plane(values, targets, _FLAT_PENALTY)
    surface = _fit_surface(values[: len(leading)], targets, labels, credit[leading], rng)
    return (
        Voter(ALL_SPECIES, features, plane, kind=FLAT),
        Voter(ALL_SPECIES, leading, surface, kind=CURVED),
    )


def _fit_surface(
    values: np.ndarray,
    targets: np.ndarray,
    labels: np.ndarray,
    credit: np.ndarray,
    rng: np.random.Generator,
) -> BumpRule:
    width = float(np.interp(len(labels), _FEW_AND_MANY_TREES, _WIDTHS))
    power = np.interp(len(labels), _FEW_AND_MANY_TREES, _CREDIT_POWERS)
    return fit_bumps(
        values,
        Targets.partly_balanced(targets, labels, _CURVED_BALANCE),
        thinned(labels, _CURVED_LANDMARKS, rng),
        Smoothness((width,), bump_penalty=0.08, slope_penalty=0.25),
        emphasis=credit**power,
    )


def _credit(voters: Sequence[Voter]) -> np.ndarray:
    """For each feature, how often and how early it was taken."""
    chosen = np.concatenate([voter.features for voter in voters])
    places = np.concatenate([np.arange(len(voter.features)) for voter in voters])
    return np.bincount(chosen, 1 / (places + 3))  # a set's first counts seven times its twentieth
