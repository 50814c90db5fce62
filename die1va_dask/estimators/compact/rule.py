"""Fitting the compact model to its chosen features, and turning its scores into log odds."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from die1va_dask.models.compact import CompactRule, terms_of
from die1va_dask.preparation.folds import thinned
from die1va_dask.scoring.gaussian import gaussian_kernel

MOST_CENTRES = 400
_SHRINKAGE = 0.2  # added to each term's variance within the classes
_SHARPNESS = 0.75  # a bump falls by this exponent over the rows' mean squared distance from 0
_LINEAR_SHARE = 0.3  # the linear part's prior variance, beside 1 for the bumps
_PENALTY = 0.5
_JITTER = 1e-4  # keeps the equations solvable where centres coincide
_USUAL_SLOPE, _SLOPE_SD = 6.0, 1.0  # the prior of the calibration's slope; the SD is of its log
_TILT_SD = 1.0


def fit_rule(
    values: np.ndarray,
    folded: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> CompactRule:
    """A kernel ridge regression, linear plus Gaussian, of `truth`: rows by classes, 0 or 1."""
    terms = terms_of(values, folded)
    axes = _whitening(terms, truth, weights)
    places = terms @ axes
    centres = places[thinned(truth.argmax(axis=1), MOST_CENTRES, rng)]
    linear_scale = np.sqrt(_LINEAR_SHARE / _SHARPNESS)
    bumps = gaussian_kernel(places, centres, 1.0)
    design = np.column_stack([bumps, linear_scale * places, np.ones(len(places))])
    penalty = np.eye(design.shape[1])
    count = len(centres)
    penalty[:count, :count] = gaussian_kernel(centres, centres, 1.0) + _JITTER * np.eye(count)
    roots = np.sqrt(weights)[:, None]
    design *= roots
    solution = np.linalg.solve(design.T @ design + _PENALTY * penalty, design.T @ (roots * truth))
    slopes = linear_scale * axes @ solution[count:-1]
    return CompactRule(folded, slopes, solution[-1], axes, centres, solution[:count])


def _whitening(terms: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Axes along which the classes are round, so that what parts them counts most in a distance."""
    shares = weights / weights.sum()
    members = truth * shares[:, None]
    means = members.T @ terms / np.maximum(members.sum(axis=0), 1e-12)[:, None]
    residuals = terms - truth @ means
    variances, axes = np.linalg.eigh(residuals.T @ (residuals * shares[:, None]))
    axes /= np.sqrt(variances + _SHRINKAGE)
    total_variance = shares @ np.square((terms - shares @ terms) @ axes).sum(axis=1)
    return axes * np.sqrt(_SHARPNESS / max(total_variance, 1e-6))


def calibrated(
    rule: CompactRule,
    scores: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    log_shares: np.ndarray,
) -> CompactRule:
    """Fit two numbers to held-out `scores`: their slope, and a tilt towards the common classes."""

    def loss_and_gradient(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        slope, tilt = _USUAL_SLOPE * np.exp(numbers[0]), numbers[1]
        logs = log_softmax(slope * scores + tilt * log_shares, axis=1)
        errors = weights[:, None] * (np.exp(logs) - truth)
        pull = numbers / np.square([_SLOPE_SD, _TILT_SD])
        gradient = np.array([slope * (errors * scores).sum(), (errors @ log_shares).sum()])
        return pull @ numbers / 2 - weights @ (logs * truth).sum(axis=1), gradient + pull

    bounds = [(-8, 4), (-4, 4)]
    best = minimize(loss_and_gradient, np.zeros(2), method="L-BFGS-B", jac=True, bounds=bounds).x
    slope = _USUAL_SLOPE * np.exp(best[0])
    bias = slope * rule.bias + best[1] * log_shares
    return replace(rule, slopes=slope * rule.slopes, heights=slope * rule.heights, bias=bias)
