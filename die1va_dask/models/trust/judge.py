"""All that a model keeps in order to say how far a name can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from die1va_dask.models.trust.proportions import Proportions
from die1va_dask.models.trust.reference import Reference
from die1va_dask.models.trust.structure import Structure
from die1va_dask.models.trust.tail import Tail
from die1va_dask.preparation.scaling import Scaling

LEAST_TYPICALITY = 0.02
"""By default, a tree that is less typical than 98% of known trees is left unnamed."""

WITHOUT_TRUST = (
    "This model was saved by an earlier release, so it has no typicality and no plausible species, "
    "and does not recognise its training trees. Fit it again to have them."
)

_ROWS_AT_ONCE = 512
_LEAST_PROBABILITY = 1e-12
_ALWAYS_PLAUSIBLE = 0.2  # a probability


class Findings(NamedTuple):
    """For each row. No row's depend on the other rows."""

    typicality: np.ndarray
    resemblance: np.ndarray
    """Rows by classes."""
    lacks_structure: np.ndarray
    odd_column: np.ndarray
    """The column of the `Proportions` that is grossly out of proportion, or -1."""
    odd_factor: np.ndarray
    logs: np.ndarray
    """Of the features of the `Proportions`, by which a batch is checked."""

    @property
    def unjudged(self) -> np.ndarray:
        return self.lacks_structure | (self.odd_column >= 0)


@dataclass(frozen=True)
class Trust:
    scaling: Scaling
    """To normal scores. Its columns are places among those that the model reads."""
    reference: Reference
    sign_weights: np.ndarray
    """From the signs of a `Comparison` to one strangeness."""
    strangeness: Tail
    """Of held-out trees."""
    floors: np.ndarray
    """For each class, the support that nearly all its held-out trees had for it."""
    floors_in_odds: bool
    """Whether support is the model's own log odds. If not, it is the resemblance."""
    structure: Structure
    proportions: Proportions | None

    def scores(self, raw: np.ndarray) -> np.ndarray:
        return self.scaling.apply(raw[:, self.scaling.columns])

    def examine(self, raw: np.ndarray) -> Findings:
        """`raw` holds the columns that the model reads."""
        blocks = np.split(raw, range(_ROWS_AT_ONCE, len(raw), _ROWS_AT_ONCE))
        return Findings(*map(np.concatenate, zip(*map(self._examine, blocks), strict=True)))

    def _examine(self, raw: np.ndarray) -> Findings:
        gaps = ~np.isfinite(raw[:, self.scaling.columns])
        signs, resemblance = self.reference.compare(self.scores(raw), gaps)
        typicality = self.strangeness.share_reaching(signs @ self.sign_weights)
        lacking = self.structure.lacking(raw)
        odd, factors, logs = np.full(len(raw), -1), np.ones(len(raw)), np.zeros((len(raw), 0))
        if self.proportions is not None:
            logs = self.proportions.logs(raw)
            odd, factors = self.proportions.of_trees(logs)
        typicality[lacking | (odd >= 0)] = 0
        return Findings(typicality, resemblance, lacking, odd, factors, logs)

    def plausible(
        self, probabilities: np.ndarray, resemblance: np.ndarray, unjudged: np.ndarray
    ) -> np.ndarray:
        """A mask of rows by classes. Nothing is ruled out for a row that is `unjudged`."""
        support = log_odds(probabilities) if self.floors_in_odds else resemblance
        likely = np.minimum(probabilities.max(axis=1, keepdims=True), _ALWAYS_PLAUSIBLE)
        return (support >= self.floors) | (probabilities >= likely) | unjudged[:, None]


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log((probabilities + _LEAST_PROBABILITY) / (1 - probabilities + _LEAST_PROBABILITY))


def most_probable_first(plausible: np.ndarray, probabilities: np.ndarray) -> list[np.ndarray]:
    """For each row, the codes of its plausible classes."""
    orders = np.argsort(-probabilities, axis=1, kind="stable")
    return [order[mask[order]] for order, mask in zip(orders, plausible, strict=True)]
