"""The 15 features of Åkerblom et al. (2017)."""

from collections.abc import Callable, Iterator

import numpy as np

from die1va_dask.features.attribute import ATTRIBUTES
from die1va_dask.features.family import Need
from die1va_dask.features.shedding import BARE, shedding_ratios
from die1va_dask.features.statistics import centre_and_range, divide, mean, quotients
from die1va_dask.features.vocabulary import Description, Term
from die1va_dask.qsm.measures.distributions import sectors
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS | Need.CROWN

Measure = Callable[[Tables], float]
CLUSTER_SPAN = 0.4
NEIGHBOURHOOD = 0.5


def _first_order(tables: Tables, field: str) -> np.ndarray:
    return getattr(tables.branches, field)[tables.branches.order == 1]


def _cluster_size(tables: Tables) -> float:
    heights = np.sort(_first_order(tables, "height"))
    following = np.searchsorted(heights, heights + CLUSTER_SPAN)
    clusters = opener = 0
    while opener < len(heights):
        clusters, opener = clusters + 1, following[opener]
    return len(heights) / (clusters or np.nan)


def _relative_radius(tables: Tables) -> float:
    qsm = tables.skeleton.qsm
    first = tables.skeleton.first[tables.skeleton.order == 1]
    first = first[qsm.parent[first] >= 0]
    thickest = first[np.argsort(-qsm.radius[first], kind="stable")[:10]]
    return mean(quotients(qsm.radius[thickest], qsm.radius[qsm.parent[thickest]]))


def _neighbour_distance(tables: Tables) -> float:
    """Running sums over the sorted heights stand in for the list of all near pairs."""
    heights = np.sort(_first_order(tables, "height"))
    above = np.arange(1, len(heights) + 1)
    beyond = np.searchsorted(heights, heights + NEIGHBOURHOOD, side="right")
    running = np.append(0, heights.cumsum())
    pairs = beyond - above
    distances = running[beyond] - running[above] - pairs * heights
    alone = np.count_nonzero((pairs == 0) & (np.roll(pairs, 1) == 0))
    return (2 * distances.sum() + alone * NEIGHBOURHOOD) / (2 * pairs.sum() + alone or np.nan)


def _crown_evenness(tables: Tables) -> float:
    skeleton = tables.skeleton
    top = np.maximum(skeleton.start_height, skeleton.end_height)
    bottom = np.minimum(skeleton.start_height, skeleton.end_height)
    crown = (skeleton.order[skeleton.branch] > 0) & (top >= tables.attributes["CrownBaseHeight"])
    if not crown.any():
        return np.nan
    ends = skeleton.end[crown]
    floors = np.full(8, np.inf)
    np.minimum.at(floors, sectors(ends - ends.mean(axis=0), 8), bottom[crown])
    _, _, lowest, highest = centre_and_range(floors[(floors > 0) & (floors < np.inf)])
    return lowest / highest


def _least_layer_radius(tables: Tables) -> float:
    skeleton = tables.skeleton
    height, top = skeleton.end_height, skeleton.end_height.max()
    limits = (0, top / 3, 2 * top / 3, np.inf)
    centre, radii = np.zeros(2), []
    for layer in range(3):
        rows = np.flatnonzero((limits[layer] <= height) & (height < limits[layer + 1]))
        if not len(rows):
            continue
        if len(stem := rows[skeleton.branch[rows] == 0]):
            centre = skeleton.start[stem, :2].mean(axis=0)
        distance = np.hypot(*(skeleton.end[rows, :2] - centre).T)
        outwards = np.argsort(distance)
        running = skeleton.volume[rows[outwards]].cumsum()
        radii.append(distance[outwards[np.searchsorted(running, 0.9 * running[-1])]])
    return min(radii, default=np.nan)


def _low_volume(tables: Tables) -> float:
    height = tables.skeleton.end_height
    return tables.skeleton.volume[height < 0.55 * height.max()].sum()


def _attribute(name: str) -> tuple[Term, Measure]:
    return ATTRIBUTES[name], lambda tables: tables.attributes[name]


def _ratio(above: tuple[Term, Measure], below: tuple[Term, Measure]) -> tuple[Term, Measure]:
    return above[0].over(below[0]), lambda tables: float(divide(above[1](tables), below[1](tables)))


_DBH = _attribute("DBHcyl")
_FEATURES: dict[str, tuple[Term, Measure]] = {
    "StemBranchAngle": (
        Term("the median angle between first-order branches and the stem", "degrees"),
        lambda tables: centre_and_range(_first_order(tables, "angle"))[0],
    ),
    "StemBranchClusterSize": (
        Term("the mean number of first-order branches in a cluster up to 40 cm tall"),
        _cluster_size,
    ),
    "StemBranchRadius": (
        Term("the mean radius of the ten thickest first-order branches relative to the stem's"),
        _relative_radius,
    ),
    "StemBranchLength": _ratio(
        (
            Term("the mean length of first-order branches", "m"),
            lambda tables: mean(_first_order(tables, "length")),
        ),
        _DBH,
    ),
    "StemBranchDistance": _ratio(
        (
            Term("the mean height gap between first-order branches within 50 cm", "m"),
            _neighbour_distance,
        ),
        _DBH,
    ),
    "CrownStartHeight": _ratio(_attribute("CrownBaseHeight"), _attribute("TreeHeight")),
    "CrownHeight": _attribute("CrownRatio"),
    "CrownEvenness": (
        Term(
            "how level the crown's underside is: its lowest over its highest of eight sectors",
            turns=True,
        ),
        _crown_evenness,
    ),
    "CrownDiameter/Height": _ratio(_attribute("CrownDiamAve"), _attribute("CrownLength")),
    "DBH/TreeHeight": _ratio(_DBH, _attribute("TreeHeight")),
    "DBH/TotalVolume": _ratio(_DBH, _attribute("TotalVolume")),
    "DBH/MinimumTreeRadius": _ratio(
        _DBH,
        (
            Term("the radius that holds 90% of the wood in the tree's narrowest third", "m"),
            _least_layer_radius,
        ),
    ),
    "VolumeBelow55%": _ratio(
        (Term("the wood volume below 55% of the tree's height", "L"), _low_volume),
        _attribute("TotalVolume"),
    ),
    "CylinderLength/TreeVolume": _ratio(_attribute("TotalLength"), _attribute("TotalVolume")),
    "SheddingRatio": (
        Term(f"{BARE}, in the lowest third of the tree"),
        lambda tables: shedding_ratios(
            tables.branches, [(-np.inf, tables.attributes["TreeHeight"] / 3)]
        )[0],
    ),
}


def descriptions() -> Iterator[Description]:
    return (term.named(name, "classic") for name, (term, _) in _FEATURES.items())


def values(tables: Tables) -> np.ndarray:
    return np.array([measure(tables) for _, measure in _FEATURES.values()])
