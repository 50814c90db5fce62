"""The default's fitted model: voters of several kinds, their joint fits, and how each counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import softmax

from die1va_dask.models.ensemble import Ensemble, Tally, Voter
from die1va_dask.preparation.training import ALL_SPECIES
from die1va_dask.scoring.bumps import BumpRule, whole_lanes

_ROWS_AT_ONCE = 480  # roughly: few enough to stay in the cache
_MOST_GAPS = 0.5  # of the features in which a tree must look familiar


@dataclass(frozen=True)
class Weighing:
    """From the mean margins of each kind of voter to probabilities, by a logistic model."""

    slopes: np.ndarray
    """Kinds by classes: how far that species' voters of that kind are trusted."""
    mixing: np.ndarray
    """Classes by classes, near the identity: one species' voters can speak against another."""
    bias: np.ndarray

    def support(self, margins: np.ndarray) -> np.ndarray:
        """Rows by classes, from kinds by rows by classes."""
        return np.einsum("krc,kc->rc", margins, self.slopes)

    def probabilities(self, votes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return softmax(self.support(margins) @ self.mixing + self.bias, axis=1)


@dataclass(frozen=True)
class Guarded:
    """Hears the voters of unreliable features only on trees that look familiar in those features.

    The last kind of margin is no vote: it says how near a tree lies to the training trees.
    """

    usual: Tally
    fallback: Tally
    reliable_kinds: int
    least_nearness: float

    def probabilities(self, votes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return np.where(
            margins[-1] >= self.least_nearness,
            self.usual.probabilities(votes, margins[:-1]),
            self.fallback.probabilities(votes, margins[: self.reliable_kinds]),
        )


@dataclass(frozen=True)
class Committee(Ensemble):
    joint: tuple[Voter, ...] = ()
    """Fits for all species at once on the features that the voters chose. Each is a kind.

    With a `Guarded` tally, the last one is the witness of a tree's nearness.
    """

    def hear(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        everyone = (*self.voters, *self.joint)
        parts = [
            mean_margins(everyone, self.scaling.normal_scores(block), self.classes)
            for block in np.array_split(raw, max(round(len(raw) / _ROWS_AT_ONCE), 1))
        ]
        votes = np.concatenate([votes for votes, _ in parts])
        margins = np.concatenate([margins for _, margins in parts], axis=1)
        if isinstance(self.tally, Guarded):
            margins[-1, self._lacks_unreliable_features(raw)] = 0
        return votes, margins

    def _lacks_unreliable_features(self, raw: np.ndarray) -> np.ndarray:
        """For each row. Gaps are filled with medians, which would look most familiar of all."""
        witness = self.joint[-1]
        return (~np.isfinite(raw[:, witness.features])).mean(axis=1) > _MOST_GAPS


def mean_margins(
    voters: Sequence[Voter], scores: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """What `Ensemble.hear` gives, from normal scores as features by rows."""
    values, rows = whole_lanes(scores), scores.shape[1]
    kinds = 1 + max(voter.kind for voter in voters)
    votes, heard = np.zeros((classes, rows)), np.zeros((kinds, classes, 1))
    sums = np.zeros((kinds, classes, rows))
    for voter in voters:
        margins = cast(BumpRule, voter.rule).margins(values, voter.features)[:, :rows]
        if voter.species == ALL_SPECIES:
            sums[voter.kind] = margins
        else:
            sums[voter.kind, voter.species] += margins[0]
            votes[voter.species] += margins[0] > 0.5
            heard[voter.kind, voter.species] += 1
    return votes.T, (sums / np.maximum(heard, 1)).transpose(0, 2, 1)
