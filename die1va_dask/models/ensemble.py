"""A fitted model as plain data: how to scale, who votes on which features, and how votes count."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from die1va_dask.preparation.scaling import Scaling
from die1va_dask.preparation.training import ALL_SPECIES
from die1va_dask.scoring.scorer import Rule


@dataclass(frozen=True)
class Voter:
    species: int
    """The class that it tells from the rest, or `ALL_SPECIES`."""
    features: np.ndarray
    """Positions among the scaling's columns."""
    rule: Rule
    searched: bool = False
    """Whether its features were chosen, as opposed to being all there are."""
    loss: float = np.nan
    kind: int = 0
    """Margins are averaged within each kind of voter."""


class Tally(Protocol):
    def probabilities(self, votes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """From each class's sum of votes, and its mean margin by kind of voter."""


@dataclass(frozen=True)
class Majority:
    """The most votes win, and the larger mean margin decides a tie."""

    vote_weight: float = 2.0
    """0 for a single voter whose margins are probabilities already."""

    def probabilities(self, votes: np.ndarray, margins: np.ndarray) -> np.ndarray:
        margins = margins.mean(axis=0)
        most = votes >= votes.max(axis=1, keepdims=True) - 1e-9
        winners = np.where(most, margins, -1).argmax(axis=1)
        support = self.vote_weight * votes + margins
        support[np.arange(len(votes)), winners] = support.max(axis=1) * (1 + 1e-9) + 1e-9
        return support / support.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Ensemble:
    classes: int
    scaling: Scaling
    voters: tuple[Voter, ...]
    tally: Tally
    priorities: np.ndarray | None = None
    """The user's weight for each class."""

    def judge(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and votes, each rows by classes. `raw` holds the scaling's columns."""
        votes, margins = self.hear(raw)
        return self.prioritised(self.tally.probabilities(votes, margins)), votes

    def prioritised(self, probabilities: np.ndarray) -> np.ndarray:
        """After the user's weights, if there are any."""
        if self.priorities is None:
            return probabilities
        weighted = (probabilities + 1e-4) * self.priorities  # no voter is certain
        return weighted / weighted.sum(axis=1, keepdims=True)

    def hear(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The votes, rows by classes, and the mean margins, kinds by rows by classes."""
        values = self.scaling.apply(raw)
        return self.count((v.rule.judge(values[:, v.features]) for v in self.voters), len(raw))

    def count(
        self, opinions: Iterable[tuple[np.ndarray, np.ndarray]], rows: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `hear` gives, from what each voter's rule said."""
        kinds = 1 + max(voter.kind for voter in self.voters)
        votes, margins = (
            np.zeros((rows, self.classes)),
            np.zeros((kinds, rows, self.classes)),
        )
        heard = np.zeros((kinds, 1, self.classes))
        for voter, (vote, margin) in zip(self.voters, opinions, strict=True):
            if voter.species == ALL_SPECIES:
                about, side = slice(0, vote.shape[1]), slice(None)
            else:
                about, side = slice(voter.species, voter.species + 1), slice(1, 2)
            votes[:, about] += vote[:, side]
            margins[voter.kind, :, about] += margin[:, side]
            heard[voter.kind, :, about] += 1
        return votes, margins / np.maximum(heard, 1)
