"""From the bags to the fitted model."""

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.estimators.bagged.bags import Bags, on_bench, renumbered
from die1va_dask.estimators.bagged.chances import trust_in
from die1va_dask.estimators.bagged.joint import KINDS, credit_from, faith_in_choices, fit_jointly
from die1va_dask.estimators.bagged.other_tool import VERSIONS
from die1va_dask.estimators.bagged.weighing import SAYS_ON_ANOTHER_TOOL, fit_weighing, usual_says
from die1va_dask.models.committee import Committee, Guarded, Weighing
from die1va_dask.models.ensemble import Tally, Voter
from die1va_dask.preparation.folds import one_model_each, thinned
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.scoring.bumps import FAINTEST_BUMP, fit_crowding

_WITNESS_FEATURES = 300
_WITNESS_TREES = 200
_WITNESS_WIDTH = 6.0  # so narrow that the nearest tree all but decides
_UNFAMILIAR = 0.1  # the share of the training trees that would count as another tool's


def assemble(training: Training, found: Bags, balanced: bool, seed: int) -> Committee:
    """The joint fits are made anew, on all trees and all bags' features, and weighed as theirs."""
    bags = found.bags
    voters = sorted((voter for bag in bags for voter in bag.voters), key=lambda v: v.species)
    if not voters:
        raise InputError("too few trees: leaving any out leaves a single species")
    rng = np.random.default_rng(seed)
    rows = one_model_each(training.trees, np.arange(len(training.labels)), rng)
    benches = len(found.benches)
    joint = []
    for bench in range(benches):
        heard = [voter for voter in voters if voter.kind // KINDS <= bench]
        credit = credit_from(heard, len(training.matrix))
        fits = fit_jointly(training, rows, credit, found.benches[bench].offer(rng), rng)
        joint += [on_bench(fit, bench) for fit in fits]
    judged = np.concatenate([bag.left_out for bag in bags])
    says = usual_says(faith_in_choices(training))
    tally: Tally = _weigh(training, judged, [bag.margins for bag in bags], says, balanced)
    if benches > 1:
        witness, limit = _witness(training, rows, joint[-1].features, rng)
        joint.append(on_bench(witness, benches))
        versions, margins = np.repeat(judged, VERSIONS), [bag.remeasured_margins for bag in bags]
        fallback = _weigh(training, versions, margins, SAYS_ON_ANOTHER_TOOL, balanced)
        tally = Guarded(tally, fallback, KINDS, limit)
    used, placed = renumbered([*voters, *joint])
    searched, unsearched = tuple(placed[: len(voters)]), tuple(placed[len(voters) :])
    return Committee(training.classes, training.scaling(used), searched, tally, joint=unsearched)


def _weigh(
    training: Training,
    judged: np.ndarray,
    margins: list[np.ndarray],
    says: np.ndarray,
    balanced: bool,
) -> Weighing:
    """`margins` are each bag's, on the rows `judged`. A tree counts once, whatever its rows."""
    trees = training.trees[judged]
    per_model = 1 / np.bincount(training.trees)[training.trees]
    return fit_weighing(
        np.concatenate(margins, axis=1),
        training.labels[judged],
        1 / np.bincount(trees)[trees],
        np.bincount(training.labels, per_model) / per_model.sum(),
        says,
        balanced,
    )


def _witness(
    training: Training, rows: np.ndarray, chosen: np.ndarray, rng: np.random.Generator
) -> tuple[Voter, float]:
    """A rule for a tree's nearness to the training trees in unreliable features, and its limit."""
    assert training.names is not None
    trust = trust_in(training.names[training.columns])[chosen]
    features = chosen[trust == trust.min()][:_WITNESS_FEATURES]
    trees = rows[thinned(training.labels[rows], _WITNESS_TREES, rng)]
    rule, crowding = fit_crowding(training.matrix.scores(features, trees), _WITNESS_WIDTH)
    # No bump falls to 0, so a limit set by a few lone trees would let every tree pass.
    far_from_all = len(trees) * FAINTEST_BUMP
    limit = max(float(np.quantile(crowding, _UNFAMILIAR)), 2 * far_from_all)
    return Voter(ALL_SPECIES, features, rule), limit
