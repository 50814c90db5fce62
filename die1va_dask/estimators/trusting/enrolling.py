"""Making the `Roster` of a model's training trees."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from die1va_dask.models.trust.judge import Trust
from die1va_dask.models.trust.roster import NO_ID, Roster, fingerprints, id_codes
from die1va_dask.preparation.training import Samples

_FEATURES = 32
_TREES_COMPARED = 500
_CHANCE = 1e-5  # that a new tree lies within the tolerance of some training tree
_WIDEST_TOLERANCE = 0.1  # of the spacing
_ROUNDING = 1.5  # steps of a print
_MOST_TWINS = 0.005  # a row or two may have been entered twice
_VARIETY = 1e4  # possible prints for each tree


def enrol(samples: Samples, trust: Trust, tree_ids: Any) -> Roster:
    """The samples' matrix holds the model's columns alone. `tree_ids` made their tree codes."""
    places = _varied_features(trust)
    scaling = trust.scaling.only(places)
    prints = fingerprints(scaling.apply(samples.X[:, scaling.columns]))

    distinct = np.unique(samples.trees, return_index=True)[1]
    some = prints[distinct[:: -(-len(distinct) // _TREES_COMPARED)]]
    distances = cdist(some, some)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(axis=1)
    # With more trees than were compared, the nearest lies nearer.
    crowding = (len(some) / len(distinct)) ** (1 / len(places))
    spacing = float(np.median(nearest)) * crowding
    tolerance = spacing * min(_CHANCE ** (1 / len(places)), _WIDEST_TOLERANCE)
    variety = sum(np.log(len(np.unique(values))) for values in prints.T)
    twins = (nearest <= _ROUNDING).mean()
    distinctive = twins <= _MOST_TWINS and variety >= np.log(_VARIETY * len(distinct))
    ids = _ids_by_sample(samples, tree_ids)
    return Roster(
        scaling, prints, ids, samples.labels, max(tolerance, _ROUNDING), bool(distinctive)
    )


def _varied_features(trust: Trust) -> np.ndarray:
    """Some of its features, passing over each that is much like one taken already."""
    steps = trust.reference.steps
    order = np.random.default_rng(0).permutation(steps.shape[1])[: 4 * _FEATURES]
    values = steps[:, order] - steps[:, order].mean(axis=0)
    values /= np.linalg.norm(values, axis=0) + 1e-9
    likeness = np.tril(abs(values.T @ values), -1).max(axis=1)
    return np.sort(order[np.argsort(likeness, kind="stable")[:_FEATURES]])


def _ids_by_sample(samples: Samples, tree_ids: Any) -> np.ndarray:
    """Tree codes count the ids in order of appearance, and then the samples that have none."""
    given = pd.Series([] if tree_ids is None else np.asarray(tree_ids, dtype=object), dtype=object)
    codes = np.append(id_codes(given.replace("", None).dropna().unique()), NO_ID)
    return codes[np.minimum(samples.trees, len(codes) - 1)]
