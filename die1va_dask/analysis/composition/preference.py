"""Whether the field crew named some species more readily than others.

A crew that names thirty trees of each species leaves mostly the commonest one unnamed, and a model
of those labels takes every species to be equally common. Let the odds that a tree was left unnamed
be exp(shift of its species) times a function of its size and form. Then, for a tree whose species
has the probabilities p, they are Σ p × exp(shift) times that function. This needs no unknown
species, so the shifts can be fitted to which trees were named.
"""

import numpy as np
from scipy.special import expit, log_expit
from scipy.stats import entropy

from die1va_dask.analysis.composition.covariates import Covariates
from die1va_dask.analysis.composition.laplace import Likelihood, Posterior, fit_posterior

_SHIFT_SD, _NO_SHIFT_SD = 2.0, 1e-3
_CONSTANT_SD, _STEP_SD, _AXIS_SD = 5.0, 0.7, 0.2
_KNOTS = np.linspace(-2, 2, 9)  # In standard deviations
# Shifts are loosely pinned down where species look alike, so allowing them always would make the
# intervals wider than those of the labels alone. They must foretell which trees were named better,
# by this much in the log. Labels with about equally many of each species look like a quota already.
_DECISIVE, _DECISIVE_FOR_A_QUOTA = 8.0, -1.0
_EVENNESS_OF_A_QUOTA = 0.85  # Pielou's


class Preference:
    """Its methods take the probabilities that would hold if every tree had been labelled."""

    def __init__(self, covariates: Covariates, unlabelled: np.ndarray) -> None:
        # A soft step at each knot of each size, since crews stop at some diameter
        width = (_KNOTS[1] - _KNOTS[0]) / 4
        cut_on = np.hstack([covariates.sizes, covariates.dividing])
        steps = expit((cut_on[:, :, None] - _KNOTS) / width) - 0.5
        parts = np.ones((len(steps), 1)), steps.reshape(len(steps), -1), covariates.axes
        self._terms, self._unlabelled = np.hstack(parts), unlabelled
        counts = [part.shape[1] for part in parts]
        self._spreads = np.repeat([_CONSTANT_SD, _STEP_SD, _AXIS_SD], counts)

    def is_clear(self, probabilities: np.ndarray, shares: np.ndarray) -> bool:
        """`shares` are those of the model's species among the labels."""
        if not self._unlabelled.any():
            return False
        shifted, even = self.fit(probabilities), self.fit(probabilities, _NO_SHIFT_SD)
        like_a_quota = entropy(shares, base=len(shares)) > _EVENNESS_OF_A_QUOTA
        needed = _DECISIVE_FOR_A_QUOTA if like_a_quota else _DECISIVE
        return bool(shifted.log_evidence - even.log_evidence > needed)

    def scarcity(self) -> np.ndarray:
        """For each tree, from 0 to 1: how much more seldom than usual its like were labelled."""
        if not self._unlabelled.any():
            return np.zeros(len(self._unlabelled))
        of_size_and_form = self.fit(np.ones((len(self._terms), 1)), _NO_SHIFT_SD).mode[1:]
        chances = expit(-self._terms @ of_size_and_form)
        return (1 - chances / chances.mean()).clip(0)

    def fit(self, probabilities: np.ndarray, shift_sd: float = _SHIFT_SD) -> Posterior:
        """The species' shifts are its first parameters."""
        species, terms, unlabelled = probabilities.shape[1], self._terms, self._unlabelled

        def likelihood(parameters: np.ndarray) -> Likelihood:
            shifted = probabilities * np.exp(parameters[:species])
            odds = shifted.sum(axis=1)
            log_odds = np.log(odds) + terms @ parameters[species:]
            slopes, chances = np.hstack([shifted / odds[:, None], terms]), expit(log_odds)
            return Likelihood(
                log_expit(np.where(unlabelled, log_odds, -log_odds)).sum(),
                slopes.T @ (unlabelled - chances),
                slopes.T @ (slopes * (chances * (1 - chances))[:, None]),
            )

        spreads = np.concatenate([np.full(species, shift_sd), self._spreads])
        return fit_posterior(likelihood, np.zeros(len(spreads)), spreads)
