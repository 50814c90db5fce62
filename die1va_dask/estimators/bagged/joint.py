"""Fits for all species at once, on the features that the voters chose.

A voter sees twenty features. Where hundreds each tell a little, they tell more when fitted
together. With few trees the voters' choices are largely luck. So the fewer the trees, the more
alike the fits treat the chosen features, and the more of the others the flat one reads too.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from die1va_dask.estimators.bagged.voters import LOCAL
from die1va_dask.models.ensemble import Voter
from die1va_dask.preparation.folds import thinned
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.scoring.bumps import BumpRule, Smoothness, Targets, fit_bumps, fit_plane

FLAT, CURVED = LOCAL + 1, LOCAL + 2
KINDS = CURVED + 1

_FEW_AND_MANY_TREES = (140, 220)
_CREDIT_POWER = 0.7  # with many trees, a feature counts by this power of its credit
_FLAT_FEATURES = 4000
_FLAT_UNCHOSEN = 8000
_FLAT_PENALTY = 0.1  # per feature
_CURVED_FEATURES = 600
_CURVED_LANDMARKS = 400
_CURVED_BALANCE = 0.6
_GENTLE_AND_SHARP = (0.5, 1.5)  # widths of the bumps
_STAND_INS = 3  # for each feature that a bag chose


def faith_in_choices(training: Training) -> float:
    """How far the voters' choices are more than luck: from 0 with few trees to 1 with many."""
    return float(np.interp(len(np.unique(training.trees)), _FEW_AND_MANY_TREES, (0, 1)))


def fit_jointly(
    training: Training,
    rows: np.ndarray,
    credit: np.ndarray,
    offered: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Voter, Voter]:
    """A plane and a curved surface, fitted on `rows`."""
    labels, faith = training.labels[rows], faith_in_choices(training)
    targets = (labels == np.arange(training.classes)[:, None]).astype(np.float32)
    emphasis = np.maximum(credit, credit[credit > 0].min()) ** (faith * _CREDIT_POWER)
    chosen = np.argsort(-credit, kind="stable")[: np.count_nonzero(credit)]
    unchosen = _unchosen(credit, offered, rng)[:_FLAT_UNCHOSEN]
    flat = np.append(chosen[:_FLAT_FEATURES], unchosen[: round((1 - faith) * len(unchosen))])
    plane = _fit_plane(training.matrix.scores(flat, rows), targets, emphasis[flat])
    curved = chosen[:_CURVED_FEATURES]
    surface = fit_bumps(
        training.matrix.scores(curved, rows),
        Targets.partly_balanced(targets, labels, _CURVED_BALANCE),
        thinned(labels, _CURVED_LANDMARKS, rng),
        Smoothness((_width(faith, len(rows)),), bump_penalty=0.08, slope_penalty=0.25),
        emphasis=emphasis[curved],
    )
    return (
        Voter(ALL_SPECIES, flat, plane, kind=FLAT),
        Voter(ALL_SPECIES, curved, surface, kind=CURVED),
    )


def _width(faith: float, trees: int) -> float:
    """Sharp bumps need well-chosen features, and about a bump for every tree."""
    covered = min(_CURVED_LANDMARKS / trees, 1)
    return float(np.interp(faith * covered**2, (0, 1), _GENTLE_AND_SHARP))


def _fit_plane(values: np.ndarray, targets: np.ndarray, emphasis: np.ndarray) -> BumpRule:
    """Ridge regression in which a feature's penalty is divided by its emphasis."""
    stretch = np.sqrt(emphasis / emphasis.mean(), dtype=np.float32)
    plane = fit_plane(values * stretch[:, None], targets, _FLAT_PENALTY)
    with_intercept = np.append(stretch, np.float32(1))
    return replace(plane, weights=plane.weights * with_intercept)


def credit_from(voters: Sequence[Voter], features: int) -> np.ndarray:
    """For each feature, how often and how early it was taken."""
    chosen = np.concatenate([voter.features for voter in voters])
    places = np.concatenate([np.arange(len(voter.features)) for voter in voters])
    worth = 1 / (places + 3)  # a set's first feature counts seven times its twentieth
    return np.bincount(chosen, worth, minlength=features)


def diluted(
    credit: np.ndarray, offered: np.ndarray, faith: float, rng: np.random.Generator
) -> np.ndarray:
    """One bag's credit, with other features standing in for those that the other bags choose.

    The model's joint fits read the features of all bags. With few trees, so many can drown one
    strong feature, and a bag's fits must show that if they are to be weighed in their place.
    """
    count = round((1 - faith) * _STAND_INS * np.count_nonzero(credit))
    credit = credit.copy()
    credit[_unchosen(credit, offered, rng)[:count]] = credit[credit > 0].min()
    return credit


def _unchosen(credit: np.ndarray, offered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In random order."""
    return rng.permutation(offered[credit[offered] == 0])
