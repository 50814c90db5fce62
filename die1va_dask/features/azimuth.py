"""How evenly the branches point in all compass directions."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.features.family import Need
from die1va_dask.features.shapes import GAPS, gap_term, gaps_between, shares_of
from die1va_dask.features.vocabulary import KEYS, Description, amount_of
from die1va_dask.qsm.measures.distributions import Distribution
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS

_COUNTS = (Distribution("Num", "Branch", "Azi"), Distribution("Num", "Branch1", "Azi"))


def descriptions() -> Iterator[Description]:
    for counts in _COUNTS:
        for gap in GAPS:
            term = gap_term(gap, f"{amount_of(counts).words} by {KEYS['Azi']}", "an even spread")
            yield term.turning().named(f"{counts.name}_unid_0_360_{gap}", "azimuth")


def values(tables: Tables) -> np.ndarray:
    counts = np.array([tables.distributions[each.name] for each in _COUNTS])
    return gaps_between(shares_of(counts), shares_of(np.ones_like(counts[:1])))
