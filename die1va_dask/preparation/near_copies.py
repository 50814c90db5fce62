"""Features that measure nearly the same thing are one trait."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from die1va_dask.features.complexity import complexity

TREES_COMPARED = 600
"""Enough to tell near-copies by."""

_OVER_ALL_TREES = 0.85
_WITHIN_SPECIES = 0.7  # two features that merely part the same species are no copies
_LEADERS_AT_ONCE = 256


def traits_of(raw: np.ndarray, labels: np.ndarray, names: Sequence[object]) -> np.ndarray:
    """For each column, the place of the simplest one whose ranks it follows, up or down."""
    ranks = pd.DataFrame(np.where(np.isfinite(raw), raw, np.nan)).rank()
    overall = _unit_rows(ranks - ranks.mean())
    within = _unit_rows(ranks - ranks.groupby(labels).transform("mean"))
    order = np.argsort(complexity(names), kind="stable")
    traits = np.full(len(order), -1)
    for block in np.split(order, range(_LEADERS_AT_ONCE, len(order), _LEADERS_AT_ONCE)):
        leaders, free = block[traits[block] < 0], np.flatnonzero(traits < 0)
        alike = abs(overall[leaders] @ overall[free].T) >= _OVER_ALL_TREES
        for leader, follows in zip(leaders, alike, strict=True):
            if traits[leader] < 0:
                near = free[follows & (traits[free] < 0)]
                traits[near[abs(within[near] @ within[leader]) >= _WITHIN_SPECIES]] = leader
                traits[leader] = leader
    return traits


def _unit_rows(centred: pd.DataFrame) -> np.ndarray:
    """Features by rows, whose products are correlations. A gap counts as the mean."""
    values = np.nan_to_num(np.array(centred.to_numpy().T, np.float32, order="C"))
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
