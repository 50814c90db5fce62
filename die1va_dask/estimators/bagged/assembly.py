"""From the bags to the fitted model."""

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.estimators.bagged.bags import Bag, renumbered
from die1va_dask.estimators.bagged.joint import credit_from, fit_jointly
from die1va_dask.estimators.bagged.weighing import fit_weighing
from die1va_dask.models.committee import Committee
from die1va_dask.preparation.folds import one_model_each
from die1va_dask.preparation.training import Training


def assemble(training: Training, bags: list[Bag], balanced: bool, seed: int) -> Committee:
    """The joint fits are made anew, on all trees and all bags' features, and weighed as theirs."""
    voters = sorted((voter for bag in bags for voter in bag.voters), key=lambda v: v.species)
    if not voters:
        raise InputError("too few trees: leaving any out leaves a single species")
    rng = np.random.default_rng(seed)
    rows = one_model_each(training.trees, np.arange(len(training.labels)), rng)
    joint = fit_jointly(training, rows, credit_from(voters, len(training.matrix)), rng)
    used, placed = renumbered([*voters, *joint])
    per_model = 1 / np.bincount(training.trees)[training.trees]
    judged = np.concatenate([bag.left_out for bag in bags])
    weighing = fit_weighing(
        np.concatenate([bag.margins for bag in bags], axis=1),
        training.labels[judged],
        per_model[judged],
        np.bincount(training.labels, per_model) / per_model.sum(),
        balanced,
    )
    searched, fits = tuple(placed[: len(voters)]), tuple(placed[len(voters) :])
    return Committee(training.classes, training.scaling(used), searched, weighing, joint=fits)
