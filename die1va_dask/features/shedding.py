"""The share of first-order branches that carry no further branches, by height."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.features.family import Need
from die1va_dask.features.statistics import mean
from die1va_dask.features.vocabulary import FIFTHS, Description, Term, digits
from die1va_dask.qsm.measures.branches import BranchTable
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS

BARE = "the share of first-order branches that carry no further branches"
_BANDS = digits("01 12 23 34 45 02 03 04 05 13 14 15 24 25 35")


def shedding_ratios(table: BranchTable, bands: list[tuple[float, float]]) -> np.ndarray:
    rows = np.flatnonzero(table.order == 1)
    bare, height = ~np.isin(rows, table.parent), table.height[rows]
    return np.array([mean(bare[(low <= height) & (height < high)]) for low, high in bands])


def descriptions() -> Iterator[Description]:
    for i, j in _BANDS:
        term = Term(f"{BARE}, between {20 * i}% and {20 * j}% of the tree's height")
        yield term.named(f"SheddingRatio_{FIFTHS[i]}_{FIFTHS[j]}", "shedding")


def values(tables: Tables) -> np.ndarray:
    height = tables.attributes["TreeHeight"]
    return shedding_ratios(tables.branches, [(i * height / 5, j * height / 5) for i, j in _BANDS])
