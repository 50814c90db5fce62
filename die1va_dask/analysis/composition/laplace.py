"""Small Bayesian fits: Newton's method to the mode, and a normal distribution around it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

_MOST_STEPS = 100
_SMALLEST_STEP = 1e-6


class Likelihood(NamedTuple):
    """The data's log likelihood at some parameters."""

    value: float
    gradient: np.ndarray
    information: np.ndarray
    """Fisher's, which stands in for minus the second derivative."""


class Posterior(NamedTuple):
    mode: np.ndarray
    precision_root: np.ndarray
    """The upper Cholesky factor of the inverse covariance."""
    log_evidence: float
    """How well the model, with its prior, foretold the data."""

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(len(self.mode))
        return self.mode + solve_triangular(self.precision_root, noise, check_finite=False)


def fit_posterior(
    likelihood: Callable[[np.ndarray], Likelihood], prior_mean: np.ndarray, prior_sd: np.ndarray
) -> Posterior:
    """Each parameter has a normal prior of its own."""

    def with_prior(parameters: np.ndarray) -> Likelihood:
        data, deviation = likelihood(parameters), (parameters - prior_mean) / prior_sd
        return Likelihood(
            data.value - deviation @ deviation / 2,
            data.gradient - deviation / prior_sd,
            data.information + np.diag(prior_sd**-2.0),
        )

    mode, here = prior_mean, with_prior(prior_mean)
    for _ in range(_MOST_STEPS):
        step = cho_solve((cholesky(here.information), False), here.gradient)
        while abs(step).max() > _SMALLEST_STEP:
            if (there := with_prior(mode + step)).value > here.value:
                break
            step = step / 2
        else:
            break
        mode, here = mode + step, there
    root = cholesky(here.information)
    return Posterior(mode, root, here.value - np.log(root.diagonal() * prior_sd).sum())
