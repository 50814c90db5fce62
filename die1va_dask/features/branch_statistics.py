"""Statistics of the branch table by branching order, and the ratios of their means."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.features.family import Need
from die1va_dask.features.statistics import SUMMARY, centre_and_range, divide
from die1va_dask.features.vocabulary import NO_UNIT, ORDINALS, Description, Term
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS

_FIELDS = {
    "order": Term("branching order"),
    "diameter": Term("base diameter", "m"),
    "volume": Term("wood volume", "L"),
    "area": Term("bark area", "m²"),
    "length": Term("length", "m"),
    "angle": Term("angle to the parent branch", "degrees"),
    "height": Term("height of attachment", "m"),
    "azimuth": Term("compass direction (-180° to 180° from the x axis)", "degrees", turns=True),
    "zenith": Term("angle from the vertical", "degrees"),
}
_GROUPS = ("all branches and the stem", *(f"{nth}-order branches" for nth in ORDINALS.values()))
_PLAIN = ("median", "mean", "min", "max")  # The order of `centre_and_range`
_RELATIVE = (("mean", "max"), ("min", "max"), ("min", "mean"))
_WORDS = SUMMARY | {"median": "the median", "min/mean": "the ratio of the least value to the mean"}


def _term(statistic: str, field: str, group: int) -> Term:
    words, unit, turns = _FIELDS[field]
    text = f"{_WORDS[statistic]} of the {words} of {_GROUPS[group]}"
    return Term(text, NO_UNIT if "/" in statistic else unit, turns)


def descriptions() -> Iterator[Description]:
    groups = range(len(_GROUPS))
    means = {(field, group): _term("mean", field, group) for field in _FIELDS for group in groups}
    for (field, group), divisor in means.items():
        for statistic in (*_PLAIN, *map("/".join, _RELATIVE)):
            name = f"branch_or{group}_{field}_{statistic}"
            yield _term(statistic, field, group).named(name, "branch_statistic")
        for (other, other_group), term in means.items():
            if other != field:
                name = f"branch_or{other_group}_{other}_mean/or{group}_{field}_mean"
                yield term.over(divisor).named(name, "branch_ratio")


def values(tables: Tables) -> np.ndarray:
    table = tables.branches
    groups = [slice(None), *(np.flatnonzero(table.order == order) for order in ORDINALS)]
    plain = np.array(
        [centre_and_range(getattr(table, field)[rows]) for field in _FIELDS for rows in groups]
    )
    column = dict(zip(_PLAIN, plain.T, strict=True))
    relative = [divide(column[above], column[below]) for above, below in _RELATIVE]
    field = np.repeat(np.arange(len(_FIELDS)), len(groups))
    ratios = divide(column["mean"], column["mean"][:, None])[field != field[:, None]]
    return np.column_stack([plain, *relative, ratios.reshape(len(plain), -1)])
