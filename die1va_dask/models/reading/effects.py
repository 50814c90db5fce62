"""What each feature does for one species against another, in the model's own terms.

An effect is how far the log odds of the two fall when the feature takes another value.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import padded
from die1va_dask.models.committee import Guarded, Weighing
from die1va_dask.models.ensemble import Ensemble, Voter
from die1va_dask.models.reading.rule_effects import is_readable, rule_effects
from die1va_dask.models.stack import Stack
from die1va_dask.preparation.training import ALL_SPECIES
from die1va_dask.scoring.bumps import BumpRule, whole_lanes
from die1va_dask.scoring.smooth import SmoothRule

_SHORTLIST = 8  # traits that are tried, one prediction each, in a model that is not our own
_LEAST_PROBABILITY = 1e-6

Opinion = tuple[np.ndarray, np.ndarray]
"""A rule's votes and margins."""


class Contrast(NamedTuple):
    """Trees, and for each the values that its own are compared with."""

    values: np.ndarray
    others: np.ndarray
    """Both are rows by features, as the model's scaling gives them."""
    species: np.ndarray
    rivals: np.ndarray


def effects(
    ensemble: Ensemble, contrast: Contrast, traits: np.ndarray, typical: np.ndarray
) -> np.ndarray:
    """Rows by features. `typical` is classes by features, scaled like the contrast.

    In a rule that we cannot read, a whole trait is replaced at once, and the feature that names it
    has the effect.
    """
    voters = (*ensemble.voters, *getattr(ensemble, "joint", ()))
    is_weighed = isinstance(ensemble.tally, Weighing | Guarded | Stack)
    if not all(is_readable(voter.rule) and (is_weighed or voter.kind == 0) for voter in voters):
        return _by_replacing(ensemble, contrast, traits, typical)
    values, others = (np.ascontiguousarray(side.T, np.float32) for side in contrast[:2])
    found = np.zeros(values.shape, np.float32)
    for group, rows, pulls in _hearings(ensemble, voters, contrast):
        if group[0].species != ALL_SPECIES and isinstance(group[0].rule, BumpRule):
            _add_small_voters(group, values, others, rows, pulls, found)
            continue
        for voter in group:
            if pulls[voter.kind].any():  # a bench may be heard by none of these trees
                _add_voter(voter, values, others, rows, pulls[voter.kind], found)
    return found.T


def _add_voter(
    voter: Voter,
    values: np.ndarray,
    others: np.ndarray,
    rows: np.ndarray,
    pull: np.ndarray,
    found: np.ndarray,
) -> None:
    features = voter.features
    if voter.species != ALL_SPECIES and not isinstance(voter.rule, SmoothRule):
        pull = np.vstack([-pull, pull])  # its outputs are the other species, and its own
    if len(rows) < values.shape[1]:
        own, other = _gather(values, features, rows), _gather(others, features, rows)
        _add_at(found, features, rows, rule_effects(voter.rule, own, other, pull))
        return
    read = slice(None) if np.array_equal(features, np.arange(len(values))) else features
    found[read] += rule_effects(voter.rule, values[read], others[read], pull)


def _add_small_voters(
    voters: list[Voter],
    values: np.ndarray,
    others: np.ndarray,
    rows: np.ndarray,
    pulls: np.ndarray,
    found: np.ndarray,
) -> None:
    """One species' voters in the default. There are hundreds, each too small for numpy."""
    filled = np.resize(rows, padded(len(rows)))
    read = np.unique(np.concatenate([voter.features for voter in voters]))
    own, other = _gather(values, read, filled), _gather(others, read, filled)
    sides, summed = (own, other, (own + other) / 2), np.zeros_like(own)
    by_kind = [whole_lanes(pull) for pull in pulls]
    for voter in voters:
        places = read.searchsorted(voter.features)
        cast(BumpRule, voter.rule).add_effects(sides, places, by_kind[voter.kind], summed)
    _add_at(found, read, rows, summed)


@kernel
def _gather(whole: np.ndarray, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    part = np.empty((len(features), len(rows)), np.float32)
    for feature in range(len(features)):
        for row in range(len(rows)):
            part[feature, row] = whole[features[feature], rows[row]]
    return part


@kernel
def _add_at(whole: np.ndarray, features: np.ndarray, rows: np.ndarray, part: np.ndarray) -> None:
    for feature in range(len(features)):
        for row in range(len(rows)):
            whole[features[feature], rows[row]] += part[feature, row]


def _hearings(
    ensemble: Ensemble, voters: tuple[Voter, ...], contrast: Contrast
) -> Iterator[tuple[list[Voter], np.ndarray, np.ndarray]]:
    """Voters, the rows that they speak of, and how each output counts: kinds by outputs by rows.

    A species' voters are asked only about trees for which it is one of the two.
    """
    pulls = _pulls(ensemble, voters, contrast).astype(np.float32)
    groups: dict[int, list[Voter]] = {}
    for voter in voters:
        if voter.kind < len(pulls):
            groups.setdefault(voter.species, []).append(voter)
    for species, group in groups.items():
        if species == ALL_SPECIES:
            yield group, np.arange(len(contrast.values)), pulls
            continue
        rows = np.flatnonzero((contrast.species == species) | (contrast.rivals == species))
        if len(rows):
            heard = np.bincount([voter.kind for voter in group], minlength=len(pulls)).clip(1)
            shared = pulls[:, species, rows] / heard[:, None].astype(np.float32)
            yield group, rows, shared[:, None]


def _pulls(ensemble: Ensemble, voters: tuple[Voter, ...], contrast: Contrast) -> np.ndarray:
    """Kinds by classes by rows: the log odds gained for each unit of a mean margin."""

    def of(tally: Any) -> np.ndarray:
        mixing = getattr(tally, "mixing", np.eye(ensemble.classes))
        slopes = getattr(tally, "slopes", np.ones(1))
        lead = mixing[:, contrast.species] - mixing[:, contrast.rivals]
        return slopes.reshape(len(slopes), -1, 1) * lead

    tally = ensemble.tally
    if not isinstance(tally, Guarded):
        return of(tally)
    usual, fallback = of(tally.usual), of(tally.fallback)
    guard = max(voters, key=lambda voter: voter.kind)
    nearness = guard.rule.judge(contrast.values[:, guard.features])[1][:, -1]
    unfamiliar = nearness < tally.least_nearness
    usual[:, :, unfamiliar] = 0
    usual[: len(fallback), :, unfamiliar] = fallback[:, :, unfamiliar]
    return usual


def by_trait(found: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Sums along the last axis. Each is at the feature that names the trait, and others have 0."""
    summed = np.array(found.T, order="C")
    for copy in np.flatnonzero(traits != np.arange(len(traits))):
        summed[traits[copy]] += summed[copy]
        summed[copy] = 0
    return summed.T


def _by_replacing(
    ensemble: Ensemble, contrast: Contrast, traits: np.ndarray, typical: np.ndarray
) -> np.ndarray:
    """Try the traits in which the tree differs most in the way that the two species differ."""
    values, others, species, rivals = contrast
    uses = np.zeros((ensemble.classes, values.shape[1]))
    for voter in ensemble.voters:
        uses[slice(None) if voter.species == ALL_SPECIES else voter.species, voter.features] += 1
    apart = abs(typical[species] - typical[rivals]) + 1e-3  # species may differ in spread alone
    promise = by_trait(abs(values - others) * apart * (uses[species] + uses[rivals]), traits)
    rows = np.arange(len(values))

    opinions = [voter.rule.judge(values[:, voter.features]) for voter in ensemble.voters]

    def log_odds(said: Iterable[Opinion]) -> np.ndarray:
        probabilities = ensemble.tally.probabilities(*ensemble.count(said, len(values)))
        logs = np.log(probabilities + _LEAST_PROBABILITY)
        return logs[rows, species] - logs[rows, rivals]

    found, before = np.zeros(values.shape), log_odds(opinions)
    for trait in np.argsort(-promise, axis=1, kind="stable")[:, :_SHORTLIST].T:
        replaced = traits == trait[:, None]
        asked = zip(ensemble.voters, opinions, strict=True)
        after = log_odds(_ask_again(*each, contrast, replaced) for each in asked)
        found[rows, trait] = before - after
    return found


def _ask_again(voter: Voter, opinion: Opinion, contrast: Contrast, replaced: np.ndarray) -> Opinion:
    """Only about the rows in which one of its own features is replaced."""
    rows = np.flatnonzero(replaced[:, voter.features].any(axis=1))
    if not len(rows):
        return opinion
    cells = np.ix_(rows, voter.features)
    tried = np.where(replaced[cells], contrast.others[cells], contrast.values[cells])
    votes, margins = opinion[0].copy(), opinion[1].copy()
    votes[rows], margins[rows] = voter.rule.judge(tried)
    return votes, margins


def contributions(ensemble: Ensemble, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Classes by features: the mean effect for a tree's true species, against its likeliest rival.

    Each row is compared with a row of that rival, so on held-out trees a feature that tells
    nothing contributes nothing on average. A class without rows, or without a rival, has NaN.
    """
    width, present = raw.shape[1], np.unique(labels)
    means = np.full((ensemble.classes, width), np.nan)
    if len(present) < 2:
        return means
    chances = ensemble.judge(raw)[0][:, present]
    rivals = present[np.where(present == labels[:, None], -1, chances).argmax(axis=1)]
    values, partners = ensemble.scaling.apply(raw), np.empty(len(raw), int)
    typical = np.zeros_like(means)
    for label in present:
        members = np.flatnonzero(labels == label)
        partners[rivals == label] = np.resize(members, np.count_nonzero(rivals == label))
        typical[label] = values[members].mean(axis=0)
    contrast = Contrast(values, values[partners], labels, rivals)
    found = effects(ensemble, contrast, np.arange(width), typical)
    for label in present:
        means[label] = found[labels == label].mean(axis=0)
    return means
