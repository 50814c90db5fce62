"""Fitting the vote to the voters' margins on the trees that they left out."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from die1va_dask.models.stack import Stack

# With few trees, penalties keep the model near a plain mean of the margins.
_SLOPES = (2.0, 4.0, -2.0)  # by kind of voter; below 0, a kind is silent until it earns a vote
_SLOPE_PENALTY = 0.3
_LEAST_SHARE = 0.1
_BIAS_PENALTY = 5.0
_MIXING_PENALTY = 40.0


def fit_stack(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray, tilt: float) -> Stack:
    """`margins` is kinds by rows by classes, NaN where no voter had left the row out.

    Probabilities are divided by each class's share to the power `tilt`: 1 weighs classes equally.
    """
    kinds, _, classes = margins.shape
    log_shares = np.log(np.bincount(labels, weights) / weights.sum())
    judged = ~np.isnan(margins).all(axis=2).any(axis=0)
    margins, weights = np.nan_to_num(margins[:, judged]), weights[judged]
    truth = np.eye(classes)[labels[judged]]
    start = np.concatenate([_SLOPES[:kinds], np.eye(classes).ravel(), log_shares])
    penalties = np.repeat(
        [_SLOPE_PENALTY, _MIXING_PENALTY, _BIAS_PENALTY], [kinds, classes**2, classes]
    )

    def unpack(flat: np.ndarray) -> Stack:
        return Stack(flat[:kinds], flat[kinds:-classes].reshape(classes, classes), flat[-classes:])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        stack = unpack(flat)
        logs = log_softmax(stack.logits(margins), axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        by_kind = margins.transpose(0, 2, 1) @ errors
        by_slope, by_mixing = (
            np.tensordot(by_kind, stack.mixing),
            np.tensordot(stack.slopes, by_kind, 1),
        )
        gradient = np.concatenate([by_slope, by_mixing.ravel(), errors.sum(axis=0)])
        pull = penalties * (flat - start)
        return pull @ (flat - start) / 2 - weights @ (logs * truth).sum(axis=1), gradient + pull

    bounds = [(max(_LEAST_SHARE * slope, 0), None) for slope in start[:kinds]] + [(None, None)] * (
        len(start) - kinds
    )
    stack = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
    return Stack(stack.slopes, stack.mixing, stack.bias - tilt * log_shares)
