"""Fitting a model's `Trust` to its training trees."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.estimators.trusting.columns import fit_proportions, makeup_of
from die1va_dask.estimators.trusting.held_out import Trees, compare_held_out
from die1va_dask.estimators.trusting.rehearsal import MOST_FEATURES, Rehearsal, unflattered
from die1va_dask.models.trust.judge import Trust, log_odds
from die1va_dask.models.trust.reference import SIGNS, Comparison, Reference
from die1va_dask.models.trust.structure import Structure
from die1va_dask.models.trust.tail import Tail
from die1va_dask.preparation.folds import inner_units, one_model_each, thinned, whole_units
from die1va_dask.preparation.gaps import GapLimits
from die1va_dask.preparation.scaling import Scaling
from die1va_dask.preparation.steps import prepare
from die1va_dask.preparation.training import Samples

_MISSED = 0.04
"""The share of a species' trees for which it may be ruled out. It is well under the promised 10%,
since a few dozen trees stray far from their expected share."""
_FEWEST_FOR_FLOOR = 3
_MOST_HELD_OUT = 2000
_MOST_REFERENCE = 400
_REFERENCE_PER_SPECIES = 10  # if that makes more
# A few trees, or coarse values, can agree by chance, and then any difference would be strange.
_LEAST_SPREAD, _LEAST_SPREAD_OF_ONE = 0.02, 3.0  # of a sign; the second is divided by the trees
_SHORTEST_TAIL = 2.0  # in such spreads
_ANY_GAPS = GapLimits(feature=1.0, row=1.0)


class Opinions(NamedTuple):
    """A method's probabilities for samples that had no part in what gave them."""

    labels: np.ndarray
    probabilities: np.ndarray


class Evidence(NamedTuple):
    """What calibrating needs from the prepared matrix, which may be on a cluster."""

    opinions: Opinions | None
    rehearsal: Rehearsal | None


NO_EVIDENCE = Evidence(None, None)


def calibrate(
    samples: Samples,
    columns: np.ndarray,
    importances: np.ndarray,
    evidence: Evidence,
    from_files: bool,
) -> Trust:
    """The samples' matrix holds only the model's `columns`. `from_files`: we measured them."""
    rng = np.random.default_rng(0)
    rows, trees, weights = _some_trees(samples, rng)
    raw = samples.X[rows]
    makeup = makeup_of(samples.names, columns, from_files)
    structure = Structure.of(raw, trees.labels, makeup.computed, makeup.one_per_column(raw))
    sound = ~structure.lacking(raw)
    if len(np.unique(trees.units[sound])) > 1:  # the others are left unnamed anyway
        raw, weights = raw[sound], weights[sound]
        trees = Trees(trees.labels[sound], trees.units[sound], trees.classes)

    order = np.argsort(-importances, kind="stable")
    scaling = _normal_scaling(raw, np.sort(order[:MOST_FEATURES]))
    scores = scaling.apply(raw[:, scaling.columns])
    most = max(_MOST_REFERENCE, _REFERENCE_PER_SPECIES * trees.classes)
    kept = trees.some_of(np.ones(len(scores), bool), most, rng)
    gaps = ~np.isfinite(raw[:, scaling.columns])
    held_out = compare_held_out(trees, trees.folds(rng), lambda _: scores, gaps, most)

    least = max(_LEAST_SPREAD, _LEAST_SPREAD_OF_ONE / len(scores))
    sign_weights = list(SIGNS.values()) / np.maximum(held_out.signs.std(axis=0), least)
    strangeness = held_out.signs @ sign_weights
    # In folds of two or three trees, all can seem more ordinary than their neighbours.
    strangeness -= min(strangeness.max(), 0)
    if (rehearsal := evidence.rehearsal) is not None:
        both = (each.signs @ sign_weights for each in (rehearsal.flattered, rehearsal.honest))
        strangeness = unflattered(strangeness, *both)
    return Trust(
        scaling,
        Reference.of(scores[kept], trees.labels[kept], trees.classes),
        sign_weights,
        Tail.of(strangeness, weights, _SHORTEST_TAIL),
        _floors(trees, held_out, evidence),
        evidence.opinions is not None,
        structure,
        fit_proportions(raw, trees.labels, order, makeup),
    )


def _some_trees(samples: Samples, rng: np.random.Generator) -> tuple[np.ndarray, Trees, np.ndarray]:
    """A row for each of some distinct trees, and for how many of its species each stands."""
    distinct, units = samples.trees, inner_units(samples.labels, samples.trees, samples.groups)
    if samples.repeats is not None:
        distinct, units = (whole_units(each, samples.repeats) for each in (distinct, units))
    classes = int(samples.labels.max()) + 1
    everyone = one_model_each(distinct, np.arange(len(distinct)), rng)
    rows = np.sort(everyone[thinned(samples.labels[everyone], _MOST_HELD_OUT, rng)])
    labels = samples.labels[rows]
    weights = np.bincount(samples.labels[everyone])[labels] / np.bincount(labels)[labels]
    return rows, Trees(labels, units[rows], classes), weights


def _normal_scaling(raw: np.ndarray, places: np.ndarray) -> Scaling:
    """Not every method has one. It leaves out features that are constant, or copies."""
    rows = np.arange(len(raw))
    alone = Samples(raw[:, places], 0 * rows, rows, 0 * rows - 1, np.ones(len(places), bool))
    try:
        training = prepare(alone, rows, normal=True, limits=_ANY_GAPS)
    except InputError:  # only the models of one tree differ in these features
        middle = np.nan_to_num(raw[0, places])
        return Scaling(places, middle, np.ones(len(places)), np.zeros(len(places)))
    scaling = training.scaling(np.arange(len(training.matrix)))
    return replace(scaling, columns=places[scaling.columns])


def _floors(trees: Trees, held_out: Comparison, evidence: Evidence) -> np.ndarray:
    """Each species has its own, so that a rare one is ruled out no more often than a common one."""
    if evidence.opinions is not None:
        labels, support = evidence.opinions.labels, log_odds(evidence.opinions.probabilities)
    else:
        labels, support = trees.labels, held_out.resemblance
    floors = np.full(trees.classes, -np.inf)
    for species in np.flatnonzero(np.bincount(labels) >= _FEWEST_FOR_FLOOR):
        doubts = -support[labels == species, species]
        if evidence.opinions is None and (rehearsal := evidence.rehearsal) is not None:
            own, both = rehearsal.labels == species, (rehearsal.flattered, rehearsal.honest)
            doubts = unflattered(doubts, *(-each.resemblance[own, species] for each in both))
        floors[species] = -Tail.of(doubts, np.ones(len(doubts))).reached_by(_MISSED)
    return floors
