"""Fitting the compact model to its chosen features.

It blends several fits. A kernel ridge regression follows curved borders, but hardly ever names a
rare species. A linear discriminant does, the more so if it is given the features' tails.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from die1va_dask.models.compact import (
    EXTREMENESS,
    HIGH_TAIL,
    LOW_TAIL,
    SHAPES,
    CompactRule,
    terms_of,
)
from die1va_dask.preparation.folds import thinned
from die1va_dask.scoring.gaussian import gaussian_kernel
from die1va_dask.scoring.linear.algebra import LinearRule

MOST_CENTRES = 400
_BLUR = 0.4  # added to a middling term's variance within the classes
_LEAST_VARIANCE = 0.02  # between the classes or within them, so that their ratio stays moderate
_SHARPNESS = 0.7  # the mean squared distance of the rows from their middle, along the axes
_TINY = 1e-12  # stands for the share of a class that an inner fold lacks
_TAIL_SEPARATION = 4.0  # standard deviations within the classes
_TAIL_BLUR = 0.2  # added to the variance within the classes, for that test
_LINEAR_VARIANCE = 0.4  # of the regression's slopes before any data, beside 1 for its bumps
_PENALTY = 0.4
_REFITS = 8
_JITTER = 1e-4  # keeps the equations solvable where centres coincide


class Fits(NamedTuple):
    regression: CompactRule
    linear: tuple[LinearRule, ...]
    """On the regression's terms: the discriminant without and with tails, and the log shares."""

    def opinions(self, values: np.ndarray) -> np.ndarray:
        """Rows by classes by parts."""
        terms = terms_of(values, self.regression.bends)
        linear = [terms @ rule.weights + rule.bias for rule in self.linear]
        return np.stack([self.regression.scores(values), *linear], axis=-1)

    def blended(self, blend: np.ndarray) -> CompactRule:
        slopes = [self.regression.slopes, *(rule.weights for rule in self.linear)]
        biases = [self.regression.bias, *(rule.bias for rule in self.linear)]
        return replace(
            self.regression,
            slopes=np.tensordot(blend, slopes, 1),
            bias=blend @ np.array(biases),
            heights=blend[0] * self.regression.heights,
        )


def fit_parts(
    values: np.ndarray,
    folded: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> Fits:
    """`folded` is the places of the features whose extremeness counts. `truth` is 0 or 1."""
    shares = weights / weights.sum()
    pairs = [(place, EXTREMENESS) for place in folded] + _telling_tails(values, truth, shares)
    bends = np.array(pairs, int).reshape(-1, 2)
    terms = terms_of(values, bends)
    means = _class_means(terms, truth, shares)
    residuals = terms - truth @ means
    covariance = residuals.T @ (residuals * shares[:, None])
    covariance += np.diag(_blur(means, shares @ truth, covariance.diagonal()))
    plain = _whitening(covariance, values.shape[1] + len(folded))
    with_tails = _whitening(covariance, terms.shape[1])
    prior = LinearRule(np.zeros(means.T.shape), np.log(shares @ truth + _TINY))

    total_variance = shares @ np.square((terms - shares @ terms) @ plain).sum(axis=1)
    axes = plain * np.sqrt(_SHARPNESS / max(total_variance, _TINY))
    places = terms @ axes
    centres = places[thinned(truth.argmax(axis=1), MOST_CENTRES, rng)]
    heights, slopes, bias = _kernel_ridge(places, centres, truth, weights)
    regression = CompactRule(bends, axes @ slopes, bias, axes, centres, heights)
    return Fits(regression, (_discriminant(means, plain), _discriminant(means, with_tails), prior))


def _discriminant(means: np.ndarray, whitening: np.ndarray) -> LinearRule:
    """For classes that are equally common."""
    white_means = means @ whitening
    return LinearRule(whitening @ white_means.T, -np.square(white_means).sum(axis=1) / 2)


def _class_means(terms: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (truth * shares[:, None]).T @ terms / (shares @ truth + _TINY)[:, None]


def _telling_tails(
    values: np.ndarray, truth: np.ndarray, shares: np.ndarray
) -> list[tuple[int, int]]:
    """The places and shapes of the features' tails in which some class stands well apart.

    Normal scores draw a rare species close to the others, however far out it lies.
    """
    found = []
    for shape in (HIGH_TAIL, LOW_TAIL):
        tails = SHAPES[shape](values)
        means = _class_means(tails, truth, shares)
        spreads = np.sqrt(np.square(tails - truth @ means).mean(axis=0) + _TAIL_BLUR)
        telling = means.max(axis=0) > _TAIL_SEPARATION * spreads
        found += [(place, shape) for place in np.flatnonzero(telling).tolist()]
    return found


def _blur(means: np.ndarray, class_shares: np.ndarray, within: np.ndarray) -> np.ndarray:
    """What is added to each term's variance: the more, the less the term tells on its own."""
    between = class_shares @ np.square(means - class_shares @ means)
    strengths = np.sqrt((between + _LEAST_VARIANCE) / (within + _LEAST_VARIANCE))
    return _BLUR * np.median(strengths) / strengths


def _whitening(covariance: np.ndarray, count: int) -> np.ndarray:
    """Terms by axes along which the classes are round. Only the first `count` terms take part."""
    variances, axes = np.linalg.eigh(covariance[:count, :count])
    return np.pad(axes / np.sqrt(variances), [(0, len(covariance) - count), (0, 0)])


def _kernel_ridge(
    places: np.ndarray, centres: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heights of Gaussian bumps at the centres, the slopes, and the bias.

    A score beyond its target is no error, so each refit moves the target out to it. The fit then
    spends itself on the borders between classes.
    """
    count, roots = len(centres), np.sqrt(weights)[:, None]
    bumps = gaussian_kernel(places, centres, 1.0)
    design = roots * np.column_stack([bumps, places, np.ones(len(places))])
    penalty = np.eye(design.shape[1]) / _LINEAR_VARIANCE
    penalty[:count, :count] = gaussian_kernel(centres, centres, 1.0) + _JITTER * np.eye(count)
    system = lu_factor(design.T @ design + _PENALTY * penalty)
    solution = lu_solve(system, design.T @ (roots * truth))
    for _ in range(_REFITS):
        scores = design @ solution
        targets = np.where(truth > 0, np.maximum(scores, roots), np.minimum(scores, 0))
        solution = lu_solve(system, design.T @ targets)
    return solution[:count], solution[count:-1], solution[-1]
