"""Fitting the vote to the voters' margins on the trees that they left out."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from die1va_dask.models.committee import Weighing

# With few trees, penalties keep the model near these. Below 0, a kind is silent until it earns a
# vote. The kinds are focused, broad, sparse, local, and the flat and the curved joint fit.
_SLOPES = np.array([0.0, 1.5, -1.0, -1.0, 3.0, 2.0])
_SHARED_PENALTY = 0.3  # on what a kind's slopes have in common
_OWN_PENALTY = 0.3  # on how each species' slope differs from that
_MIXING_PENALTY = 40.0
_BIAS_PENALTY = 0.3


def fit_weighing(
    margins: np.ndarray, labels: np.ndarray, weights: np.ndarray, shares: np.ndarray, balanced: bool
) -> Weighing:
    """`margins` is kinds by rows by classes, and `shares` are the classes' among all trees.

    If `balanced`, each class's probability is divided by its share.
    """
    kinds, _, classes = margins.shape
    truth = np.eye(classes)[labels]
    margins = margins - shares * margins.any(axis=1, keepdims=True)
    start = np.concatenate([np.repeat(_SLOPES, classes), np.eye(classes).ravel(), np.log(shares)])
    ends = np.cumsum([kinds * classes, classes**2])

    def unpack(flat: np.ndarray) -> Weighing:
        slopes, mixing, bias = np.split(flat, ends)
        return Weighing(slopes.reshape(kinds, classes), mixing.reshape(classes, classes), bias)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weighing = unpack(flat)
        support = weighing.support(margins)
        logs = log_softmax(support @ weighing.mixing + weighing.bias, axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        by_slope = np.einsum("krc,rc->kc", margins, errors @ weighing.mixing.T)
        gradient = _flat(by_slope, support.T @ errors, errors.sum(axis=0))
        pull = _pull(unpack(flat - start))
        return pull @ (flat - start) / 2 - weights @ (logs * truth).sum(axis=1), gradient + pull

    bounds = [(0, None)] * ends[0] + [(None, None)] * (len(start) - ends[0])
    fitted = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
    bias = fitted.bias - (shares * (fitted.slopes * margins.any(axis=1)).sum(axis=0)) @ fitted.mixing
    return Weighing(fitted.slopes, fitted.mixing, bias - balanced * np.log(shares))


def _pull(away: Weighing) -> np.ndarray:
    """The gradient of the penalties, from how far each number is from where it started."""
    shared = away.slopes.mean(axis=1, keepdims=True)
    on_slopes = _SHARED_PENALTY * shared / len(away.bias) + _OWN_PENALTY * (away.slopes - shared)
    return _flat(on_slopes, _MIXING_PENALTY * away.mixing, _BIAS_PENALTY * away.bias)


def _flat(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate([part.ravel() for part in parts])
