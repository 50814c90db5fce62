"""Drawing whole forests that could stand behind the model's probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from die1va_dask.analysis.composition.covariates import covariates_of
from die1va_dask.analysis.composition.giants import are_giants, reach
from die1va_dask.analysis.composition.preference import Preference
from die1va_dask.analysis.composition.recalibration import Recalibration

DRAWS = 1000
_DRAWS_PER_SHIFT_FIT = 40
_STEPS_TO_SETTLE = 50
_SOFTENING = 0.4  # of the log odds, where no tree of the kind was labelled


class Evidence(NamedTuple):
    """Each has a row for each tree. NaN is a gap."""

    probabilities: np.ndarray
    """By the model's species. All come from the models of the folds, which never saw the tree."""
    labels: np.ndarray
    """-1 for none. Codes beyond the model's species are those too rare to train on."""
    measures: np.ndarray
    """By measures of size."""
    features: np.ndarray
    """By a sample of the features."""


@dataclass(frozen=True)
class Forests:
    """About the unlabelled trees, in their order."""

    species: np.ndarray
    """Draws by trees. Draws differ in how the model errs, as well as by each tree's luck."""
    chances: np.ndarray
    """Trees by the model's species, over all draws. What is left of 1 goes to the rare ones."""
    uneven_labels: bool
    """Whether some species were labelled more readily than others."""


def draw_forests(evidence: Evidence, doubtful: np.ndarray, rng: np.random.Generator) -> Forests:
    """`doubtful` marks unlabelled trees whose probabilities are only half believed."""
    known, unlabelled = evidence.probabilities.shape[1], evidence.labels < 0
    rare_counts = np.bincount(evidence.labels[~unlabelled])[known:]
    errors = _Errors(evidence)
    doubtful = doubtful | are_giants(evidence.measures, ~unlabelled)[unlabelled]
    within_reach = np.ones((unlabelled.sum(), len(errors.shares)))
    within_reach[:, :known] = reach(evidence.measures, evidence.labels, known)[unlabelled]

    species = np.empty((DRAWS, unlabelled.sum()), np.min_scalar_type(known + len(rare_counts)))
    summed = np.zeros_like(within_reach)
    for draw, (chances, odds_factors) in zip(species, errors.draws(rng), strict=False):
        chances[doubtful] = (chances[doubtful] + errors.shares) / 2
        chances *= within_reach * odds_factors
        chances /= chances.sum(axis=1, keepdims=True)
        summed += chances
        draw[:] = (chances[:, :-1].cumsum(axis=1) < rng.random((len(draw), 1))).sum(axis=1)
        if (is_rare := draw == known).any():
            rare_shares = rng.dirichlet(rare_counts)
            draw[is_rare] = known + rng.choice(len(rare_shares), is_rare.sum(), p=rare_shares)
    return Forests(species, summed[:, :known] / DRAWS, errors.uneven_labels)


class _Errors:
    """How the model may err on the unlabelled trees. The species that it lacks are one class."""

    def __init__(self, evidence: Evidence) -> None:
        probabilities, labelled = evidence.probabilities, evidence.labels >= 0
        known = probabilities.shape[1]
        classes = np.minimum(evidence.labels[labelled], known)
        self.shares = np.bincount(classes, minlength=known) / len(classes)
        for rare_share in self.shares[known:]:
            rare = np.full(len(probabilities), rare_share)
            probabilities = np.column_stack([probabilities * (1 - rare_share), rare])
        covariates = covariates_of(evidence.measures, evidence.features, labelled)
        sizes, self._preference = covariates.sizes, Preference(covariates, ~labelled)
        # A model is too sure of trees whose like it seldom saw, and few held-out ones can show it.
        probabilities = probabilities ** (1 - _SOFTENING * self._preference.scarcity()[:, None])
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        of_labelled = Recalibration(probabilities[labelled], sizes[labelled])
        self._posterior = of_labelled.fit(classes)
        self._log_likelihood = partial(of_labelled.log_likelihood, classes)
        self._of_unlabelled = Recalibration(probabilities[~labelled], sizes[~labelled])
        self._of_all = Recalibration(probabilities, sizes)
        corrected = self._of_all.corrected(self._posterior.mode)
        self.uneven_labels = self._preference.is_clear(corrected, self.shares[:known])

    def draws(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Without end: corrected probabilities, and a factor on the odds of each class."""
        classes = len(self.shares)
        chain = self._posterior.exact_draws(self._log_likelihood, rng)
        for correction in islice(chain, _STEPS_TO_SETTLE, None):
            if not self.uneven_labels:
                yield self._of_unlabelled.corrected(correction), np.ones(classes)
                continue
            # The shifts depend on the correction, and are too slow to fit for every draw.
            shifts = self._preference.fit(self._of_all.corrected(correction))
            for _ in range(_DRAWS_PER_SHIFT_FIT):
                yield self._of_unlabelled.corrected(correction), np.exp(shifts.draw(rng)[:classes])
