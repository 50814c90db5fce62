"""The 53 distributions: how much wood lies in each class of diameter, height, angle or order."""

import math
from typing import NamedTuple

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.measures.branches import BranchTable, Skeleton, arccos_degrees

MAX_CLASSES = 20_000
SLACK = 1e-6  # Keeps round values that were stored as float32 in their proper class.


class Distribution(NamedTuple):
    quantity: str
    population: str
    key: str

    @property
    def name(self) -> str:
        return "".join(self)


_QUANTITIES = ("Vol", "Are", "Len", "Num")
CYLINDER_DISTRIBUTIONS = tuple(
    Distribution(quantity, "Cyl", key)
    for key in ("Dia", "Hei", "Zen")
    for quantity in _QUANTITIES[:3]
)
ORDER_DISTRIBUTIONS = tuple(Distribution(quantity, "Branch", "Ord") for quantity in _QUANTITIES)
BRANCH_DISTRIBUTIONS = ORDER_DISTRIBUTIONS + tuple(
    Distribution(quantity, population, key)
    for key in ("Dia", "Hei", "Ang", "Azi", "Zen")
    for quantity in _QUANTITIES
    for population in ("Branch", "Branch1")
)


def classify(values: np.ndarray, width: float, count: int) -> np.ndarray:
    """The class of each value, from 0. The end classes take whatever lies beyond them."""
    return np.clip(np.floor(values / width + SLACK), 0, count - 1).astype(np.intp)


def sectors(offsets: np.ndarray, count: int) -> np.ndarray:
    """The compass sector of each horizontal vector."""
    bearing = np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0])) + 180
    return classify(bearing, 360 / count, count)


def cylinder_distributions(skeleton: Skeleton) -> dict[str, np.ndarray]:
    qsm = skeleton.qsm
    amounts = {"Vol": skeleton.volume, "Are": skeleton.area, "Len": qsm.length}
    diameters = _class_count(200 * qsm.radius.max())
    sums = _sums(amounts, "CylDia", classify(2 * qsm.radius, 0.01, diameters), diameters)
    sums |= _sums(amounts, "CylZen", classify(arccos_degrees(qsm.axis[:, 2]), 10, 18), 18)
    return sums | _share_out_by_height(skeleton, amounts)


def branch_distributions(table: BranchTable, tree_height: float) -> dict[str, np.ndarray]:
    diameters = _class_count(100 * table.diameter[1:].max()) if len(table.order) > 1 else 0
    orders = _class_count(table.order.max()) if table.order.any() else 0
    keys = {
        "Ord": (np.where(table.order > 0, table.order - 1, np.nan), 1, orders),
        "Dia": (table.diameter, 0.01, diameters),
        "Hei": (table.height, 1, _class_count(tree_height)),
        "Ang": (table.angle, 10, 18),
        "Azi": (table.azimuth + 180, 10, 36),
        "Zen": (table.zenith, 10, 18),
    }
    columns = (table.volume, table.area, table.length, np.ones(len(table.order)))
    branches = np.arange(1, len(table.order))
    populations = {"Branch": branches, "Branch1": branches[table.order[1:] == 1]}
    sums: dict[str, np.ndarray] = {}
    for population, key in dict.fromkeys(each[1:] for each in BRANCH_DISTRIBUTIONS):
        values, width, count = keys[key]
        rows = populations[population]
        rows = rows[~np.isnan(values[rows])]
        amounts = {name: column[rows] for name, column in zip(_QUANTITIES, columns, strict=True)}
        sums |= _sums(amounts, population + key, classify(values[rows], width, count), count)
    return sums


def _class_count(extent: float) -> int:
    if extent > MAX_CLASSES:
        raise InputError("the model's diameters, height or branch orders are beyond any tree's")
    return max(1, math.ceil(extent - SLACK))


def _sums(
    amounts: dict[str, np.ndarray], suffix: str, classes: np.ndarray, count: int
) -> dict[str, np.ndarray]:
    return {name + suffix: np.bincount(classes, each, count) for name, each in amounts.items()}


def _share_out_by_height(
    skeleton: Skeleton, amounts: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Give each 1 m layer the part of each cylinder that lies in it."""
    count = _class_count(skeleton.qsm.height)
    low = np.minimum(skeleton.start_height, skeleton.end_height)
    high = np.maximum(skeleton.start_height, skeleton.end_height)
    bottom, top = classify(low, 1, count), classify(high, 1, count)
    within = bottom == top
    sums = _sums({name: each * within for name, each in amounts.items()}, "CylHei", bottom, count)

    low, high, bottom, top = low[~within], high[~within], bottom[~within], top[~within]
    high = np.maximum(high, top)  # An end may lie within the slack below its class.
    for name, each in amounts.items():
        per_metre = each[~within] / (high - low)
        whole_layers = per_metre * (top - bottom > 1)
        steps = np.bincount(bottom + 1, whole_layers, count) - np.bincount(top, whole_layers, count)
        sums[name + "CylHei"] += (
            np.bincount(bottom, per_metre * (bottom + 1 - low), count)
            + np.maximum(steps.cumsum(), 0)
            + np.bincount(top, per_metre * (high - top), count)
        )
    return sums
