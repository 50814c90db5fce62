"""What each feature does for one species against another, in the model's own terms.

An effect is how far the log odds of the two fall when the feature takes another value. Straight
terms give it exactly. Gaussian bumps give it by their slope halfway between the two values.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from die1va_dask.compiled import kernel
from die1va_dask.lanes import padded
from die1va_dask.models.baseline_rules import PairwiseRule
from die1va_dask.models.committee import Guarded, Weighing
from die1va_dask.models.compact import CompactRule, terms_of
from die1va_dask.models.ensemble import Ensemble, Voter
from die1va_dask.models.stack import Stack
from die1va_dask.preparation.training import ALL_SPECIES
from die1va_dask.scoring.bumps import BumpRule, whole_lanes
from die1va_dask.scoring.linear.algebra import LinearRule
from die1va_dask.scoring.smooth import SmoothRule

_SHORTLIST = 8  # traits that are tried, one prediction each, in a model that has no slopes
_LEAST_PROBABILITY = 1e-6
_FAINTEST_EXPONENT = -30.0  # fainter bumps would reach float32's slow, subnormal range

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

    Without slopes, a whole trait is replaced at once, and the feature that names it has the effect.
    """
    voters = (*ensemble.voters, *getattr(ensemble, "joint", ()))
    is_weighed = isinstance(ensemble.tally, Weighing | Guarded | Stack)
    if not all(type(v.rule) in _BY_RULE for v in voters) or not (is_weighed or len(voters) == 1):
        return _by_replacing(ensemble, contrast, traits, typical)
    values, others = (np.ascontiguousarray(side.T, np.float32) for side in contrast[:2])
    found = np.zeros(values.shape, np.float32)
    for group, rows, pulls in _hearings(ensemble, voters, contrast):
        if group[0].species != ALL_SPECIES and isinstance(group[0].rule, BumpRule):
            _add_small_voters(group, values, others, rows, pulls, found)
            continue
        some = slice(None) if len(rows) == values.shape[1] else rows
        for voter in group:
            features, pull = voter.features, pulls[voter.kind]
            if not pull.any():  # a bench that none of these trees hears
                continue
            own, other = values[features][:, some], others[features][:, some]
            cells = features if isinstance(some, slice) else np.ix_(features, rows)
            found[cells] += _BY_RULE[type(voter.rule)](voter.rule, own, other, pull)
    return found.T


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


# Below, values are features by rows, and `pull` is outputs by rows.


def _of_gaussians(
    own: np.ndarray, other: np.ndarray, centres: np.ndarray, gammas: Any, heights: np.ndarray
) -> np.ndarray:
    """The slopes halfway. `heights` is centres by rows."""
    centres, heights = centres.astype(own.dtype), heights.astype(own.dtype, copy=False)
    gammas = np.broadcast_to(gammas, len(own)).astype(own.dtype)
    middle, stretched = (own + other) / 2, centres * gammas
    bumps = (2 * stretched) @ middle
    bumps -= gammas @ np.square(middle)
    bumps -= (stretched * centres).sum(axis=1)[:, None]
    np.exp(np.maximum(bumps, _FAINTEST_EXPONENT, out=bumps), out=bumps)
    bumps *= heights
    middle *= bumps.sum(axis=0)
    middle *= -2 * gammas[:, None]
    middle += (2 * stretched.T) @ bumps
    return middle


def _of_bumps(rule: BumpRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray) -> np.ndarray:
    size, bent = len(own), rule.bent
    weights = rule.weights.T @ pull
    slopes = weights[:size]
    if len(rule.landmarks):
        heights = weights[size + len(bent) + 1 :]
        slopes = slopes + _of_gaussians(own, other, rule.centres(), rule.gammas, heights)
    found = slopes * (own - other)
    if len(bent):
        found[bent] += weights[size : size + len(bent)] * (abs(own[bent]) - abs(other[bent]))
    return found


def _of_smooth(
    rule: SmoothRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    weights, bumps = rule.weights[:, None] * pull / 2, len(rule.landmarks)
    curved = _of_gaussians(own, other, rule.landmarks, rule.gamma, weights[:bumps])
    return (weights[bumps:-1] + curved) * (own - other)


def _of_linear(
    rule: LinearRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    return (rule.weights @ pull) * (own - other)


def _of_machines(
    rule: PairwiseRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """The machine of the two species decides, and moves both their scores."""
    first, second = np.triu_indices(rule.classes, 1)
    heights = rule.weights @ (2 * rule.sharpness * pull[first] * abs(pull[second]))
    return _of_gaussians(own, other, rule.points, rule.gamma, heights) * (own - other)


def _of_compact(
    rule: CompactRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    terms, others = (terms_of(side.T, rule.bends).T for side in (own, other))
    places = rule.axes.T @ terms, rule.axes.T @ others
    curved = rule.axes @ _of_gaussians(*places, rule.centres, 1.0, rule.heights @ pull)
    by_term = (rule.slopes @ pull + curved) * (terms - others)
    found = by_term[: len(own)]
    for (place, _), effect in zip(rule.bends, by_term[len(own) :], strict=True):
        found[place] += effect
    return found


_BY_RULE: dict[type, Callable[..., np.ndarray]] = {
    BumpRule: _of_bumps,
    SmoothRule: _of_smooth,
    LinearRule: _of_linear,
    PairwiseRule: _of_machines,
    CompactRule: _of_compact,
}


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
