"""The 13,567 features of Hartikainen (2020): their names, meanings and values."""

import difflib
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import cast

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.features.family import Family, Need
from die1va_dask.features.vocabulary import Description
from die1va_dask.qsm.measures.tables import Tables, derive_tables
from die1va_dask.qsm.model import QSM

CATALOGUE_VERSION = 1
SIZE_FEATURES = ("TreeHeight", "DBHcyl", "TotalVolume", "CrownAreaConv")

# The modules of this package that declare a `Family`, in catalogue order.
FAMILY_MODULES = (
    "classic",
    "shedding",
    "attribute",
    "bands",
    "distribution",
    "branch_statistics",
    "azimuth",
    "paths",
)


@cache
def _sections() -> dict[Family, tuple[Description, ...]]:
    modules = (cast(Family, import_module(f"{__package__}.{name}")) for name in FAMILY_MODULES)
    return {module: tuple(module.descriptions()) for module in modules}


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
    return frozenset(name for name, each in _by_name().items() if each.turns)


def compute_features(qsm: QSM, families: Iterable[str] | None = None) -> np.ndarray:
    """Every feature of one model. Those undefined, or outside `families`, are NaN."""
    wanted = None if families is None else frozenset(families)
    needs = [module.NEEDS for module, chosen in _selection(wanted).items() if chosen.any()]
    crown = any(Need.CROWN in each for each in needs)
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
def _selection(families: frozenset[str] | None) -> dict[Family, np.ndarray]:
    """For each module, which of its features are wanted."""
    known = dict.fromkeys(feature_families())
    if unknown := sorted((families or set()) - set(known)):
        raise InputError(f"no feature family is named {unknown[0]!r}; there are {', '.join(known)}")
    return {
        module: np.array([families is None or each.family in families for each in section])
        for module, section in _sections().items()
    }
