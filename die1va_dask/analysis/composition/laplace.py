"""Small Bayesian fits: Newton's method to the mode, and a normal distribution around it."""

from collections.abc import Callable, Iterator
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
    log_prior: Callable[[np.ndarray], float]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(len(self.mode))
        return self.mode + solve_triangular(self.precision_root, noise, check_finite=False)

    def exact_draws(
        self, log_likelihood: Callable[[np.ndarray], float], rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """A chain without end, by elliptical slice sampling (Murray, Adams and MacKay 2010).

        Where a model seldom errs the posterior is lopsided, and the normal one would draw many
        corrections that the data rule out.
        """

        def beyond_normal(offset: np.ndarray) -> float:
            exact = log_likelihood(self.mode + offset) + self.log_prior(self.mode + offset)
            return exact + np.square(self.precision_root @ offset).sum() / 2

        offset = np.zeros(len(self.mode))
        height = beyond_normal(offset)
        while True:
            other, level = self.draw(rng) - self.mode, height - rng.exponential()
            angle = rng.uniform(0, 2 * np.pi)
            low, high = angle - 2 * np.pi, angle
            # The bracket closes in on the present point, which is above the level.
            while True:
                trial = offset * np.cos(angle) + other * np.sin(angle)
                if (height := beyond_normal(trial)) >= level:
                    break
                low, high = (angle, high) if angle < 0 else (low, angle)
                angle = rng.uniform(low, high)
            offset = trial
            yield self.mode + offset


def fit_posterior(
    likelihood: Callable[[np.ndarray], Likelihood], prior_mean: np.ndarray, prior_sd: np.ndarray
) -> Posterior:
    """Each parameter has a normal prior of its own."""

    def log_prior(parameters: np.ndarray) -> float:
        return -np.square((parameters - prior_mean) / prior_sd).sum() / 2

    def with_prior(parameters: np.ndarray) -> Likelihood:
        data, deviation = likelihood(parameters), (parameters - prior_mean) / prior_sd
        return Likelihood(
            data.value + log_prior(parameters),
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
    return Posterior(mode, root, here.value - np.log(root.diagonal() * prior_sd).sum(), log_prior)
