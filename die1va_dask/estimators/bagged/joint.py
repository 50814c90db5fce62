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
KINDS = CURVED + 1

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
_STAND_INS = 3  # for each feature that a bag chose


def fit_jointly(
    training: Training, rows: np.ndarray, credit: np.ndarray, rng: np.random.Generator
) -> tuple[Voter, Voter]:
    """A plane and a curved surface, fitted on `rows` and the features that have any credit."""
    labels = training.labels[rows]
    targets = (labels == np.arange(training.classes)[:, None]).astype(np.float32)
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


def credit_from(voters: Sequence[Voter], features: int) -> np.ndarray:
    """For each feature, how often and how early it was taken."""
    chosen = np.concatenate([voter.features for voter in voters])
    places = np.concatenate([np.arange(len(voter.features)) for voter in voters])
    worth = 1 / (places + 3)  # a set's first feature counts seven times its twentieth
    return np.bincount(chosen, worth, minlength=features)


def diluted(
    credit: np.ndarray, offered: np.ndarray, rows: int, rng: np.random.Generator
) -> np.ndarray:
    """One bag's credit, with other features standing in for those that the other bags choose.

    The model's joint fits read the features of all bags. With few trees, so many can drown one
    strong feature, and a bag's fits must show that if they are to be weighed in their place.
    """
    if rows >= _FEW_AND_MANY_TREES[1]:
        return credit
    unchosen = rng.permutation(offered[credit[offered] == 0])
    credit = credit.copy()
    credit[unchosen[: _STAND_INS * np.count_nonzero(credit)]] = credit[credit > 0].min()
    return credit
