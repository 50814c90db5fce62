"""The 13,567 features of Hartikainen (2020): their names, meanings and values."""

import difflib
import re
from collections.abc import Iterable
from functools import cache
from types import ModuleType

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.features import (
    attribute,
    azimuth,
    bands,
    branch_statistics,
    classic,
    distribution,
    paths,
    shedding,
)
from die1va_dask.features.vocabulary import Description
from die1va_dask.qsm.measures.tables import Tables, derive_tables
from die1va_dask.qsm.model import QSM

CATALOGUE_VERSION = 1
SIZE_FEATURES = ("TreeHeight", "DBHcyl", "TotalVolume", "CrownAreaConv")

# In catalogue order. Each has `descriptions()`, and `values(tables)` in the same order.
_MODULES = (classic, shedding, attribute, bands, distribution, branch_statistics, azimuth, paths)
_NEED_CROWN = (classic, attribute, bands)
# Azimuths, sectors, and the alpha shapes, whose alpha comes from sectors.
_COMPASS = re.compile("Azi|azimuth|CrownEvenness|CrownDiamAve|CrownDiameter|Alpha")


@cache
def _sections() -> dict[ModuleType, tuple[Description, ...]]:
    return {module: tuple(module.descriptions()) for module in _MODULES}


@cache
def _by_name() -> dict[str, Description]:
    return {each.name: each for section in _sections().values() for each in section}


@cache
def feature_names() -> tuple[str, ...]:
    return tuple(_by_name())


@cache
def feature_families() -> tuple[str, ...]:
    """The family of each feature."""
    return tuple(each.family for each in _by_name().values())


def describe(name: str) -> Description:
    """What a feature measures, in plain words."""
    if name in _by_name():
        return _by_name()[name]
    folded = {known.lower(): known for known in feature_names()}
    near = [folded[each] for each in difflib.get_close_matches(name.lower(), folded)]
    near = near or [known for each, known in folded.items() if name.lower() in each][:3]
    advice = f"; did you mean {' or '.join(near)}?" if near else ""
    raise InputError(f"no feature is named {name!r}{advice}")


@cache
def redundant_features() -> frozenset[str]:
    """The later of each reciprocal pair, and the features built on DBHqsm."""
    seen, redundant = set(), set()
    for name in feature_names():
        above, _, below = name.removeprefix("branch_").partition("/")
        if (below, above) in seen or "DBHqsm" in name:
            redundant.add(name)
        seen.add((above, below))
    return frozenset(redundant)


@cache
def compass_features() -> frozenset[str]:
    """The features that change when a tree is turned about the vertical."""
    return frozenset(filter(_COMPASS.search, feature_names()))


def compute_features(qsm: QSM, families: Iterable[str] | None = None) -> np.ndarray:
    """Every feature of one model. Those undefined, or outside `families`, are NaN."""
    wanted = None if families is None else frozenset(families)
    crown = any(_selection(wanted)[module].any() for module in _NEED_CROWN)
    return features_from_tables(derive_tables(qsm, crown=crown), wanted)


def features_from_tables(tables: Tables, families: frozenset[str] | None = None) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.concatenate(
            [
                np.where(chosen, module.values(tables).ravel() if chosen.any() else 0, np.nan)
                for module, chosen in _selection(families).items()
            ]
        )
    values[np.isinf(values)] = np.nan
    return values


@cache
def _selection(families: frozenset[str] | None) -> dict[ModuleType, np.ndarray]:
    """For each module, which of its features are wanted."""
    known = dict.fromkeys(feature_families())
    if unknown := sorted((families or set()) - set(known)):
        raise InputError(f"no feature family is named {unknown[0]!r}; there are {', '.join(known)}")
    return {
        module: np.array([families is None or each.family in families for each in section])
        for module, section in _sections().items()
    }
