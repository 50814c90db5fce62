"""From the voters' margins to probabilities, by a logistic model of their left-out margins."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

# Penalties that pull each part towards a plain mean of the margins.
SLOPE = 6.0
SLOPE_PENALTY = 0.02
BIAS_PENALTY = 1.0
CROSS_PENALTY = 1.0


@dataclass(frozen=True)
class Stack:
    weights: np.ndarray
    """Kinds of voter by classes by classes."""
    bias: np.ndarray

    def probabilities(self, votes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return softmax((margins @ self.weights).sum(axis=0) + self.bias, axis=1)


def fit_stack(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray, tilt: float) -> Stack:
    """`margins` is kinds by rows by classes, NaN where no voter had left the row out.

    Probabilities are divided by each class's share to the power `tilt`: 1 weighs classes equally.
    """
    kinds, _, classes = margins.shape
    log_shares = np.log(np.bincount(labels, weights) / weights.sum())
    judged = ~np.isnan(margins).all(axis=2).any(axis=0)
    margins, weights = np.nan_to_num(margins[:, judged]), weights[judged]
    truth = np.eye(classes)[labels[judged]]
    sizes = kinds, classes, kinds * classes**2
    start = np.concatenate([np.full(kinds, SLOPE / kinds), log_shares, np.zeros(sizes[2])])
    penalties = np.repeat([SLOPE_PENALTY, BIAS_PENALTY, CROSS_PENALTY], sizes)

    def unpack(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cross = flat[kinds + classes :].reshape(kinds, classes, classes)
        return cross + flat[:kinds, None, None] * np.eye(classes), flat[kinds : kinds + classes]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        mixing, bias = unpack(flat)
        logs = log_softmax((margins @ mixing).sum(axis=0) + bias, axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        cross = margins.transpose(0, 2, 1) @ errors
        gradient = np.concatenate([cross.trace(0, 1, 2), errors.sum(axis=0), cross.ravel()])
        pull = penalties * (flat - start)
        return pull @ (flat - start) / 2 - weights @ (logs * truth).sum(axis=1), gradient + pull

    # A kind of voter can be silenced, but never believed in reverse.
    bounds = [(0, None)] * kinds + [(None, None)] * (len(start) - kinds)
    mixing, bias = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
    return Stack(mixing, bias - tilt * log_shares)
