"""The quantiles and the shape of each cylinder and branch distribution."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from die1va_dask.features.family import Need
from die1va_dask.features.shapes import compare_with_shapes, comparison_terms, shares_of
from die1va_dask.features.statistics import LEVELS
from die1va_dask.features.vocabulary import KEYS, Description, Term, amount_of
from die1va_dask.qsm.measures.distributions import BRANCH_DISTRIBUTIONS, CYLINDER_DISTRIBUTIONS
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS

_DISTRIBUTIONS = CYLINDER_DISTRIBUTIONS + BRANCH_DISTRIBUTIONS


def descriptions() -> Iterator[Description]:
    for distribution in _DISTRIBUTIONS:
        quantity, population, key = distribution
        family = "cylinder_distribution" if population == "Cyl" else "branch_distribution"
        amount, turns = amount_of(distribution).words, key == "Azi"
        for level in LEVELS.tolist():
            term = Term(
                f"the {KEYS[key]} below which {level}% of {amount} lies, as a fraction of the range"
            )
            name = f"Rel_{population.lower()}_{key}_bottom_{level}%_{quantity}"
            yield term.turning(turns).named(name, family)
        for name, term in comparison_terms(f"the distribution of {amount} by {KEYS[key]}"):
            yield term.turning(turns).named(f"{distribution.name}_{name}", family)


def values(tables: Tables) -> np.ndarray:
    vectors = (tables.distributions[each.name] for each in _DISTRIBUTIONS)
    # Neighbours with equally many classes go through numpy together.
    return np.concatenate([_profile(np.array(list(alike))) for _, alike in groupby(vectors, len)])


def _profile(amounts: np.ndarray) -> np.ndarray:
    if not amounts.shape[1]:
        amounts = np.zeros((len(amounts), 1))
    shares = shares_of(amounts)
    below = (shares.cumsum(axis=1)[:, None, :] <= LEVELS[:, None] / 100 + 1e-9).sum(axis=2)
    quantiles = np.where(np.isnan(shares[:, :1]), np.nan, (below + 1) / shares.shape[1])
    return np.hstack([quantiles, compare_with_shapes(shares)])
