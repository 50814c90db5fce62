"""From the bags to the fitted model."""

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.estimators.bagged.bags import Bag, on_bench, renumbered
from die1va_dask.estimators.bagged.chances import trust_in
from die1va_dask.estimators.bagged.joint import KINDS, credit_from, fit_jointly
from die1va_dask.estimators.bagged.weighing import fit_weighing
from die1va_dask.models.committee import Committee, Guarded, Weighing
from die1va_dask.models.ensemble import Tally, Voter
from die1va_dask.preparation.folds import one_model_each, thinned
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.scoring.bumps import FAINTEST_BUMP, fit_crowding

_WITNESS_FEATURES = 300
_WITNESS_TREES = 200
_WITNESS_WIDTH = 6.0  # so narrow that the nearest tree all but decides
_UNFAMILIAR = 0.1  # the share of the training trees that would count as another tool's


def assemble(training: Training, bags: list[Bag], balanced: bool, seed: int) -> Committee:
    """The joint fits are made anew, on all trees and all bags' features, and weighed as theirs."""
    voters = sorted((voter for bag in bags for voter in bag.voters), key=lambda v: v.species)
    if not voters:
        raise InputError("too few trees: leaving any out leaves a single species")
    rng = np.random.default_rng(seed)
    rows = one_model_each(training.trees, np.arange(len(training.labels)), rng)
    benches = len(bags[0].margins) // KINDS
    joint = []
    for bench in range(benches):
        heard = [voter for voter in voters if voter.kind // KINDS <= bench]
        fits = fit_jointly(training, rows, credit_from(heard, len(training.matrix)), rng)
        joint += [on_bench(fit, bench) for fit in fits]
    tally: Tally = _weigh(training, bags, benches, balanced)
    if benches > 1:
        witness, limit = _witness(training, rows, joint[-1].features, rng)
        joint.append(on_bench(witness, benches))
        tally = Guarded(tally, _weigh(training, bags, 1, balanced), KINDS, limit)
    used, placed = renumbered([*voters, *joint])
    searched, unsearched = tuple(placed[: len(voters)]), tuple(placed[len(voters) :])
    return Committee(training.classes, training.scaling(used), searched, tally, joint=unsearched)


def _weigh(training: Training, bags: list[Bag], benches: int, balanced: bool) -> Weighing:
    per_model = 1 / np.bincount(training.trees)[training.trees]
    judged = np.concatenate([bag.left_out for bag in bags])
    return fit_weighing(
        np.concatenate([bag.margins[: benches * KINDS] for bag in bags], axis=1),
        training.labels[judged],
        per_model[judged],
        np.bincount(training.labels, per_model) / per_model.sum(),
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
