"""Scores of predictions, with each tree counted once, and their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_DRAWS = 2000
_DRAWS_AT_ONCE = 250
_LEAST_PROBABILITY = 1e-15


def pool(values: np.ndarray, trees: np.ndarray) -> np.ndarray:
    """The mean over each tree's models, along the second-last axis. Trees are codes from 0."""
    order = np.argsort(trees, kind="stable")
    counts = np.bincount(trees)
    sums = np.add.reduceat(values[..., order, :], counts.cumsum() - counts, axis=-2)
    return sums / counts[:, None]


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where the whole is nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(whole > 0, part / whole, np.nan)


def known_mean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return share(np.nansum(values, axis), np.sum(~np.isnan(values), axis))


class Scores(NamedTuple):
    confusion: np.ndarray
    """True species by predicted."""
    right: np.ndarray
    """Per tree: 1, 0, or NaN without a prediction."""
    accuracy: float
    balanced_accuracy: float
    worst_recall: float
    log_loss: float
    producer_accuracy: np.ndarray
    ppv: np.ndarray


def score(probabilities: np.ndarray, labels: np.ndarray) -> Scores:
    """From trees by species. Trees with NaN probabilities have no prediction yet."""
    classes, done = probabilities.shape[1], ~np.isnan(probabilities[:, 0])
    predicted = probabilities.argmax(axis=1)
    cells = (labels * classes + predicted)[done]
    confusion = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
    right = np.where(done, predicted == labels, np.nan)
    recall = share(confusion.diagonal(), confusion.sum(axis=1))
    of_truth = np.maximum(probabilities[np.arange(len(labels)), labels], _LEAST_PROBABILITY)
    return Scores(
        confusion,
        right,
        float(known_mean(right)),
        float(known_mean(recall)),
        float(np.fmin.reduce(recall)),
        float(known_mean(-np.log(of_truth))),
        recall,
        share(confusion.diagonal(), confusion.sum(axis=0)),
    )


class Estimate(NamedTuple):
    """For each method, and for each method minus each other."""

    value: np.ndarray
    interval: np.ndarray
    difference: np.ndarray
    difference_interval: np.ndarray


def estimate(right: np.ndarray, strata: np.ndarray, units: Sequence[np.ndarray]) -> Estimate:
    """The mean over strata of the share of trees that are right, with 95% intervals.

    `right` is methods by trees. Strata are the species for balanced accuracy, and all 0 otherwise.
    Trees are resampled by the Bayesian bootstrap, once for each way of forming `units` (trees,
    groups), and the interval covers them all.
    """
    members = [strata == stratum for stratum in np.unique(strata)]
    value = known_mean(np.stack([known_mean(right[:, rows]) for rows in members], axis=1))
    difference = value[:, None] - value
    interval, paired = np.stack([value] * 2, -1), np.stack([difference] * 2, -1)
    for unit in units:
        draws = _resample(right, members, unit)
        _widen(interval, draws)
        for method, own in enumerate(draws):
            _widen(paired[method], own - draws)
    return Estimate(value, interval, difference, paired)


def _widen(interval: np.ndarray, draws: np.ndarray) -> None:
    low, high = np.quantile(draws, [0.025, 0.975], axis=1)
    interval[:, 0], interval[:, 1] = (
        np.minimum(interval[:, 0], low),
        np.maximum(interval[:, 1], high),
    )


def _resample(right: np.ndarray, members: list[np.ndarray], units: np.ndarray) -> np.ndarray:
    """Methods by draws.

    Each method gets half a right and half a wrong tree of its own, so that neither a perfect score
    nor a lead of one tree counts as certain.
    """
    rng, *own_rngs = np.random.default_rng(0).spawn(len(right) + 1)
    known, hits = ~np.isnan(right), np.nan_to_num(right)
    # One buffer serves throughout: for many trees it is the largest array of a prediction.
    draws, weights = [], np.empty((units.max() + 1, _DRAWS_AT_ONCE))
    every_unit = np.arange(len(weights))
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        rng.standard_exponential(out=weights)
        shares = []
        for rows in members:
            shape = 0.5 / len(members), (2, _DRAWS_AT_ONCE)
            extra = np.stack([own.standard_gamma(*shape) for own in own_rngs], axis=1)
            drawn = weights if np.array_equal(units[rows], every_unit) else weights[units[rows]]
            whole = known[:, rows].astype(float) @ drawn
            part = (hits[:, rows] @ drawn + extra[0]) / (whole + extra.sum(axis=0) + 1e-300)
            shares.append(np.where(whole > 0, part, np.nan))
        draws.append(known_mean(np.stack(shares), axis=0))
    return np.hstack(draws)
