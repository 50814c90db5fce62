"""From the feature sets that searches chose to a fitted model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from die1va_dask.models.ensemble import Ensemble, Majority, Tally, Voter
from die1va_dask.preparation.scaling import Scaling
from die1va_dask.preparation.training import ALL_SPECIES, Training, labels_for
from die1va_dask.scoring.scorer import Member, Rule

Rows = np.ndarray | slice


class Choice(NamedTuple):
    """A feature set that a search found, numbered as in the prepared matrix."""

    species: int
    features: tuple[int, ...]
    loss: float
    member: Member


class Selection(NamedTuple):
    choices: Sequence[Choice] = ()
    candidates: int = 0


def fit_choices(
    training: Training, choices: Sequence[Choice], balanced: bool, rows: Rows
) -> Ensemble:
    """Fit each choice's member on its features, and let them vote by majority."""
    used = np.unique(np.concatenate([choice.features for choice in choices]))
    values = training.matrix.take(used)[rows]
    voters = []
    for species, features, loss, member in choices:
        places, labels = np.searchsorted(used, features), labels_for(training.labels[rows], species)
        if labels.any():  # an inner fold can lack a species of one tree
            member = member.reading(training.names, training.columns[list(features)])
            rule = member.fit(values[:, places], labels, balanced)
            voters.append(Voter(species, places, rule, True, loss))
    return Ensemble(training.classes, training.scaling(used), tuple(voters), Majority())


def single_voter(training: Training, scaling: Scaling, rule: Rule, tally: Tally) -> Ensemble:
    """A model with one rule for all species on all prepared features."""
    voter = Voter(ALL_SPECIES, np.arange(len(scaling.columns)), rule)
    return Ensemble(training.classes, scaling, (voter,), tally)
