"""The wood in a band of diameters, heights or branching orders, over each attribute."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from die1va_dask.features.attribute import ATTRIBUTES, attribute_values
from die1va_dask.features.family import Need
from die1va_dask.features.statistics import divide
from die1va_dask.features.vocabulary import FIFTHS, Description, Term, amount_of, digits
from die1va_dask.qsm.measures.distributions import CYLINDER_DISTRIBUTIONS, ORDER_DISTRIBUTIONS
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS | Need.CROWN

_RANGES = {"Dia": "the greatest diameter", "Hei": "the tree's height"}
_BANDED = tuple(each for each in CYLINDER_DISTRIBUTIONS if each.key in _RANGES)
_FIFTH_BANDS = tuple(combinations(range(6), 2))
_ORDER_BANDS = digits("11 22 33 44 55 12 13 14 15 23 24 25 34 35 45")


def _bands() -> Iterator[tuple[str, str, Term]]:
    for distribution in _BANDED:
        words, unit, _ = amount_of(distribution)
        for i, j in _FIFTH_BANDS:
            band = f"{words} between {20 * i}% and {20 * j}% of {_RANGES[distribution.key]}"
            yield f"{distribution.name}_{FIFTHS[i]}_{FIFTHS[j]}", "cylinder_band", Term(band, unit)
    for distribution in ORDER_DISTRIBUTIONS:
        words, unit, _ = amount_of(distribution)
        for i, j in _ORDER_BANDS:
            band = f"{words} of order {i}" if i == j else f"{words} of orders {i} to {j}"
            yield f"{distribution.name}_{i}_{j}", "order_band", Term(band, unit)


def descriptions() -> Iterator[Description]:
    bands = list(_bands())
    for divisor, attribute in ATTRIBUTES.items():
        for name, family, term in bands:
            yield term.over(attribute).named(f"{name}/{divisor}", family)


def values(tables: Tables) -> np.ndarray:
    def sums(name: str, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        running = np.append(0, tables.distributions[name].cumsum())
        edges = np.arange(len(running))
        return np.interp(upper, edges, running) - np.interp(lower, edges, running)

    fifths, orders = np.array(_FIFTH_BANDS).T, np.array(_ORDER_BANDS).T
    bands = [sums(d.name, *(fifths * len(tables.distributions[d.name]) / 5)) for d in _BANDED]
    bands += [sums(d.name, orders[0] - 1, orders[1]) for d in ORDER_DISTRIBUTIONS]
    return divide(np.concatenate(bands), attribute_values(tables)[:, None])
