"""How a model's probabilities must be corrected, by species and by size, to fit held-out trees.

A species' corrected log odds are

    (sharpness + change × size) × log(probability) + offset + slope × size

with an offset for each species, a change for each measure of size, and a slope for each of both.
The prior is that no correction is needed, and the posterior is wide where few trees were labelled,
as for a rare species or at an unusual size.
"""

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from die1va_dask.analysis.composition.laplace import Likelihood, Posterior, fit_posterior

_LEAST_PROBABILITY = 1e-4  # No model's probabilities mean much below this.
_SHARPNESS_SD, _CHANGE_SD, _OFFSET_SD, _SLOPE_SD = 0.5, 0.3, 1.0, 0.7


class Recalibration:
    """Trees' probabilities, by species, and their sizes, by measures, in standard deviations."""

    def __init__(self, probabilities: np.ndarray, sizes: np.ndarray) -> None:
        self._shape = trees, species = probabilities.shape
        logs = np.log(probabilities + _LEAST_PROBABILITY)
        terms = np.column_stack([np.ones(trees), sizes])
        shared = (logs[:, :, None] * terms[:, None]).reshape(logs.size, terms.shape[1])
        per_species = sparse.kron(terms, sparse.eye(species))
        self._measures = sizes.shape[1]
        # A row for each tree and species, and a column for each parameter
        self._design = sparse.csr_array(sparse.hstack([shared, per_species]))

    def corrected(self, parameters: np.ndarray) -> np.ndarray:
        return softmax(self._log_odds(parameters), axis=1)

    def log_likelihood(self, labels: np.ndarray, parameters: np.ndarray) -> float:
        return log_softmax(self._log_odds(parameters), axis=1)[np.arange(len(labels)), labels].sum()

    def fit(self, labels: np.ndarray) -> Posterior:
        """From these trees' true species. The trees must have been held out."""
        trees, species = self._shape
        truth = np.arange(species) == labels[:, None]
        sum_by_tree = sparse.csr_array(sparse.kron(sparse.eye(trees), np.ones((1, species))))

        def likelihood(parameters: np.ndarray) -> Likelihood:
            logs = log_softmax(self._log_odds(parameters), axis=1)
            chances = np.exp(logs).ravel()
            weighted = self._design * chances[:, None]
            means = (sum_by_tree @ weighted).toarray()
            information = (self._design.T @ weighted).toarray() - means.T @ means
            gradient = self._design.T @ (truth.ravel() - chances)
            return Likelihood(logs[truth].sum(), gradient, information)

        spreads = [_SHARPNESS_SD, *[_CHANGE_SD] * self._measures]
        spreads += [_OFFSET_SD] * species + [_SLOPE_SD] * species * self._measures
        unchanged = np.zeros(len(spreads))
        unchanged[0] = 1
        return fit_posterior(likelihood, unchanged, np.array(spreads))

    def _log_odds(self, parameters: np.ndarray) -> np.ndarray:
        return (self._design @ parameters).reshape(self._shape)
