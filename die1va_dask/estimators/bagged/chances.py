"""Each feature's chance of being offered to a bag, by its reliability and its family's merit."""

import numpy as np

from die1va_dask.features.catalogue import families_of
from die1va_dask.features.reliability import reliability
from die1va_dask.filters.curved import explained, luck
from die1va_dask.preparation.folds import thinned
from die1va_dask.scoring.gaussian import gaussian_kernel

_UNRELIABLE, _RELIABLE = 0.3, 0.55  # between these, trust in a feature rises from none to full
_FEWEST_TRUSTED = 100
_MOSTLY_TRUSTED = 0.75  # a table with more trust than this needs no second bench
_FAMILY_PLACES = 1000  # for a family as good as the best
_FEWEST_PLACES = 20
_STRICTNESS = 6  # a family with a tenth more error gets 1 / 1.1**6 of the places
_TRIAL_ROWS = 300
_TRIAL_FEATURES = 600
_TRIAL_PENALTY = 0.1
_STANDS_OUT = 0.6  # of the variance that the best offered feature leaves


def feature_chances(
    values: np.ndarray, labels: np.ndarray, names: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """The chances for the first bench of voters and, if many features are unreliable, the second.

    `values` is normal scores, features by rows. Without names, every feature is offered.
    """
    if names is None:
        return [np.ones(len(values))]
    families = np.unique(families_of(names), return_inverse=True)[1]
    trust = trust_in(names)
    first = trust * _earned(values, labels, families, trust, rng)[families]
    if (first < 1).any():
        first[_standing_out(values, labels, first)] = 1
    if trust.mean() > _MOSTLY_TRUSTED:
        return [first]
    return [first, _earned(values, labels, families, np.ones(len(values)), rng)[families]]


def trust_in(names: np.ndarray) -> np.ndarray:
    """From 0 to 1, by reliability."""
    reliabilities = reliability(names)
    trust = np.interp(reliabilities, [_UNRELIABLE, _RELIABLE], [0, 1])
    trust[np.argsort(-reliabilities, kind="stable")[:_FEWEST_TRUSTED]] = 1
    return trust


def _earned(
    values: np.ndarray,
    labels: np.ndarray,
    families: np.ndarray,
    chances: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each family, the share of its features that it has places for.

    Places go by how well a family names the trees on its own, and not by its size. So thousands of
    weak features cannot crowd out a few hundred good ones, and a small family is kept whole.
    """
    if not families.any():
        return np.ones(1)
    rows = thinned(labels, _TRIAL_ROWS, rng)
    drawn = rng.permutation(np.flatnonzero(rng.random(len(chances)) < chances))
    errors = np.empty(families.max() + 1)
    for family in range(len(errors)):
        features = drawn[families[drawn] == family][:_TRIAL_FEATURES]
        errors[family] = _trial_error(values[np.ix_(features, rows)].T, labels[rows])
    sizes = np.bincount(families, chances)
    places = max(_FAMILY_PLACES, sizes[errors.argmin()]) * (errors.min() / errors) ** _STRICTNESS
    return np.minimum(np.maximum(places, _FEWEST_PLACES) / np.maximum(sizes, 1), 1)


def _trial_error(values: np.ndarray, labels: np.ndarray) -> float:
    """The leave-one-out squared error of a kernel ridge regression, linear plus Gaussian."""
    values = values / np.sqrt(max(values.shape[1], 1))
    kernel = 1 + values @ values.T / 2 + gaussian_kernel(values, values, 0.5)
    inverse = np.linalg.inv(kernel + _TRIAL_PENALTY * np.eye(len(labels)))
    residuals = inverse @ (labels[:, None] == np.unique(labels)) / np.diag(inverse)[:, None]
    return float(np.square(residuals).sum()) + 1.0  # one tree's worth: no family is faultless


def _standing_out(values: np.ndarray, labels: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The features that tell a species far better than any that is likely to be offered."""
    left = 1.001 - np.maximum(explained(values, labels), explained(values, labels, np.abs))
    left_by_offered = left[:, chances >= chances.max() / 2].min(axis=1, keepdims=True)
    bar = min(_STANDS_OUT, np.exp(-luck(len(values)) / len(labels)))
    return (left < bar * left_by_offered).any(axis=0)
