"""Fitting the vote to the voters' margins on the trees that they left out.

Least squares give each species a first guess of how far to trust each kind of voter. That needs few
trees. A logistic model then moves from the guess as far as the trees justify.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax, softmax

from die1va_dask.models.committee import Weighing

# Each kind's say in the vote if all tell equally much: focused, broad, sparse, local, and the flat
# and the curved joint fit. A second bench repeats them.
_SAYS_WITH_FEW_TREES = np.array([0.02, 0.05, 0.02, 0.02, 0.79, 0.1])
_SAYS_WITH_MANY_TREES = np.array([0.02, 0.1, 0.02, 0.03, 0.58, 0.25])
SAYS_ON_ANOTHER_TOOL = np.array([0.05, 0.1, 0.02, 0.03, 0.1, 0.7])
"""A plane leans on fine differences between like features, which another tool does not keep."""

_STRICTNESS = 3  # a kind that leaves half as much unexplained gets 2**3 times its say
_LOWEST_BOUNDARY = 0.25  # of the way from the other trees' support to a species' own
_SHARPNESS = 2.8  # the slope, times the share of the variance that a kind leaves unexplained
_STEEPEST = 40.0
_UNTESTED_SLOPE = 6.0  # of all kinds together, where no left-out trees can test them

_SHARED_PENALTY = 4.0  # on a change in a kind's slope for all species
_OWN_PENALTY = 5.0  # on a change for one species
_SCALING_FREEDOM = 0.7  # the part of a change in all slopes alike that is free
_MIXING_PENALTY = 25.0
_BIAS_PENALTY = 1.5
_STOPS = {"maxiter": 150, "ftol": 1e-7}


def usual_says(faith: float) -> np.ndarray:
    """With little `faith` in the voters' choices, the flat fit, which needs none, says most."""
    return (1 - faith) * _SAYS_WITH_FEW_TREES + faith * _SAYS_WITH_MANY_TREES


def fit_weighing(
    margins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    says: np.ndarray,
    balanced: bool,
) -> Weighing:
    """`margins` is kinds by rows by classes, and `shares` are the classes' among all trees.

    The `weights` of a tree's rows sum to 1. If `balanced`, the probabilities are for a forest in
    which all classes are equally common.
    """
    classes, says = len(shares), np.resize(says, len(margins))
    trees = np.bincount(labels, weights, classes)
    heard = margins != 0  # a bag may lack a kind of voter, or a species
    learnt = heard[:, np.arange(len(labels)), labels].any(axis=0)
    if len(np.unique(labels[learnt])) < 2:
        return _untested(says, shares, balanced)
    if balanced:
        weights, shares = weights / (classes * shares[labels]), np.full(classes, 1 / classes)
    truth = np.eye(classes)[labels]
    centres = weights @ margins / np.maximum(weights @ heard, 1e-9)
    centred = heard * (margins - centres[:, None])
    slopes = _borrowing(_first_slopes(centred, truth, weights, says), trees)
    guess = Weighing(slopes, np.eye(classes), np.log(shares))
    guess = replace(guess, bias=guess.bias - _boundaries(guess.support(centred), truth, weights))
    fitted = _Logistic(centred, truth, weights, guess).fit()
    bias = fitted.bias - (centres * fitted.slopes).sum(axis=0) @ fitted.mixing
    return Weighing(fitted.slopes, fitted.mixing, bias)


def _untested(says: np.ndarray, shares: np.ndarray, balanced: bool) -> Weighing:
    """A plain mean of the margins, for when fewer than two species were both learnt and judged.

    Margins lean towards the common species already, so only balance needs a bias.
    """
    slopes = np.outer(_UNTESTED_SLOPE * says / says.sum(), np.ones(len(shares)))
    bias = -np.log(shares) if balanced else np.zeros(len(shares))
    return Weighing(slopes, np.eye(len(shares)), bias)


def _first_slopes(
    centred: np.ndarray, truth: np.ndarray, weights: np.ndarray, says: np.ndarray
) -> np.ndarray:
    """Kinds by classes: each kind's slope as a linear discriminant, times its share of the vote."""
    parts = weights / weights.sum()
    own = truth - parts @ truth
    covariances = np.einsum("krc,rc->kc", centred, own * parts[:, None]).clip(0)
    gains = covariances / (parts @ centred**2 + 1e-9)
    explained = gains * covariances / (parts @ own**2 + 1e-9)
    left = 1 - explained + 2 / weights.sum()  # a few trees cannot show a kind to be faultless
    earned = says[:, None] / left**_STRICTNESS
    slopes = np.minimum(_SHARPNESS * np.minimum(gains, 1.5) / left, _STEEPEST)
    return slopes * earned / earned.sum(axis=0)


def _borrowing(slopes: np.ndarray, trees: np.ndarray) -> np.ndarray:
    """A species of very few `trees` borrows the others' slopes."""
    own = np.maximum(trees - 1, 0) / (trees + 1)  # one tree was never both learnt and judged
    return own * slopes + (1 - own) * slopes.mean(axis=1, keepdims=True)


def _boundaries(support: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each class, a support between that of its own trees and that of the others.

    It is halfway, or nearer to the others if they spread less, as beside a rare species far out.
    """
    own, own_spread = _mean_and_spread(support, weights[:, None] * truth)
    others, others_spread = _mean_and_spread(support, weights[:, None] * (1 - truth))
    way = others_spread / (others_spread + own_spread + 1e-9)
    return others + way.clip(_LOWEST_BOUNDARY, 0.5) * (own - others)


def _mean_and_spread(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column."""
    parts = weights / (weights.sum(axis=0) + 1e-9)
    means = (parts * values).sum(axis=0)
    return means, np.sqrt((parts * (values - means) ** 2).sum(axis=0))


@dataclass(frozen=True)
class _Logistic:
    margins: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    guess: Weighing

    def fit(self) -> Weighing:
        """The search runs in units that make the loss about as steep along every number."""
        start, units = _flat(self.guess), _flat(self._curvatures()) ** -0.5
        lowest = np.where(np.arange(len(start)) < self.guess.slopes.size, 0, -np.inf)

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._loss(scaled * units)
            return value, gradient * units

        found = minimize(
            loss, start / units, jac=True, method="L-BFGS-B", bounds=Bounds(lowest), options=_STOPS
        )
        return self._unpack(found.x * units)

    def _curvatures(self) -> Weighing:
        """The loss's second derivatives at the guess, roughly."""
        support = self.guess.support(self.margins)
        probabilities = softmax(support + self.guess.bias, axis=1)
        variances = probabilities * (1 - probabilities) * self.weights[:, None]
        return Weighing(
            np.einsum("krc,rc->kc", self.margins**2, variances) + _OWN_PENALTY,
            (support**2).T @ variances + _MIXING_PENALTY,
            variances.sum(axis=0) + _BIAS_PENALTY,
        )

    def _unpack(self, flat: np.ndarray) -> Weighing:
        kinds, classes = self.guess.slopes.shape
        slopes, mixing, bias = np.split(flat, np.cumsum([kinds * classes, classes**2]))
        return Weighing(slopes.reshape(kinds, classes), mixing.reshape(classes, classes), bias)

    def _loss(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalised log loss, and its gradient."""
        weighing, away = self._unpack(flat), flat - _flat(self.guess)
        support = weighing.support(self.margins)
        logs = log_softmax(support @ weighing.mixing + weighing.bias, axis=1)
        errors = (np.exp(logs) - self.truth) * self.weights[:, None]
        by_slope = np.einsum("krc,rc->kc", self.margins, errors @ weighing.mixing.T)
        gradient = _flat(Weighing(by_slope, support.T @ errors, errors.sum(axis=0)))
        pull = _flat(self._pull(self._unpack(away)))
        return pull @ away / 2 - self.weights @ (logs * self.truth).sum(axis=1), gradient + pull

    def _pull(self, away: Weighing) -> Weighing:
        """The gradient of the penalties, from how far each number is from the guess."""
        changes = self._less_scaling(away.slopes)
        shared = changes.mean(axis=1, keepdims=True)
        on_slopes = _SHARED_PENALTY * shared / len(away.bias) + _OWN_PENALTY * (changes - shared)
        return Weighing(
            self._less_scaling(on_slopes), _MIXING_PENALTY * away.mixing, _BIAS_PENALTY * away.bias
        )

    def _less_scaling(self, changes: np.ndarray) -> np.ndarray:
        slopes = self.guess.slopes
        scaling = (changes * slopes).sum() / (np.square(slopes).sum() + 1e-9)
        return changes - _SCALING_FREEDOM * scaling * slopes


def _flat(weighing: Weighing) -> np.ndarray:
    return np.concatenate([weighing.slopes.ravel(), weighing.mixing.ravel(), weighing.bias])
