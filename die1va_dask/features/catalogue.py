"""The features' names, meanings and values.

A cylinder model has the 13,567 of Hartikainen (2020). A point cloud has shape features as well.
"""

import difflib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.errors import InputError
from die1va_dask.features.family import Family, Need, ShapeFamily
from die1va_dask.features.fields import field_feature
from die1va_dask.features.vocabulary import Description
from die1va_dask.qsm.measures.tables import Tables, derive_tables
from die1va_dask.qsm.model import QSM
from die1va_dask.tables.text import counted, listing

if TYPE_CHECKING:  # Work on cylinder models never loads the kernels for clouds.
    from die1va_dask.clouds.sighting import Sighting

QSM_VERSION = 1
CATALOGUE_VERSION = 2  # The latest, which added the shape features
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
# The modules of `cloud` that declare a `ShapeFamily`, in catalogue order.
SHAPE_MODULES = ("outline", "stem", "bark", "stubs", "texture")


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


@cache
def _shape_sections() -> dict[ShapeFamily, tuple[Description, ...]]:
    modules = (import_module(f"{__package__}.cloud.{name}") for name in SHAPE_MODULES)
    return {cast(ShapeFamily, module): tuple(module.descriptions()) for module in modules}


@cache
def _shapes_by_name() -> dict[str, Description]:
    return {each.name: each for section in _shape_sections().values() for each in section}


@cache
def shape_feature_names() -> tuple[str, ...]:
    return tuple(_shapes_by_name())


@cache
def shape_feature_families() -> tuple[str, ...]:
    """The family of each shape feature."""
    return tuple(each.family for each in _shapes_by_name().values())


def families_of(names: Iterable[str]) -> list[str]:
    """The family of each name, or "" for one that is neither in the catalogue nor a field's."""
    return [each.family if each else "" for each in map(_description, names)]


def _description(name: str) -> Description | None:
    if from_field := field_feature(str(name)):
        return from_field.description()
    return _by_name().get(name) or _shapes_by_name().get(name)


def shape_families_like(pattern: str) -> set[str]:
    """Those whose names match, in any case."""
    return {each for each in set(shape_feature_families()) if fnmatchcase(each, pattern.lower())}


def version_needed(names: Iterable[str]) -> int:
    """The first catalogue with all these features. Any will do for names that are in none."""
    return QSM_VERSION if _shapes_by_name().keys().isdisjoint(names) else CATALOGUE_VERSION


def refuse_lack_of_shapes(lacking: Sequence[str], holder: object) -> None:
    """If all that `holder` lacks of a model's features are shapes, say that it needs clouds."""
    if len(lacking) and all(name in _shapes_by_name() for name in lacking):
        raise InputError(
            "this model needs point clouds, since it reads the shape of the points, and "
            f"{holder} lacks {counted(len(lacking), 'feature')}: {listing(lacking)}. Give the "
            "clouds or a store of them, or fit a model on QSMs"
        )


def describe(name: str) -> Description:
    """What a feature measures, in plain words."""
    if found := _description(name):
        return found
    folded = {known.lower(): known for known in feature_names() + shape_feature_names()}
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


def compute_shape_features(points: ArrayLike, families: Iterable[str] | None = None) -> np.ndarray:
    """Every shape feature of one tree, from n × 3 points in metres with z up.

    Those undefined, or outside `families`, are NaN. Other families than the shapes' are ignored.
    """
    from die1va_dask.clouds.sighting import sight_tree

    return features_from_sighting(sight_tree(points), families)


def features_from_sighting(
    sighting: "Sighting", families: Iterable[str] | None = None
) -> np.ndarray:
    from die1va_dask.features.cloud.survey import Survey

    wanted = frozenset(shape_feature_families() if families is None else families)
    survey = Survey(sighting)
    sections = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for module, section in _shape_sections().items():
            chosen = np.array([each.family in wanted for each in section])
            measured = module.values(survey).ravel() if chosen.any() else 0
            sections.append(np.where(chosen, measured, np.nan))
    values = np.concatenate(sections)
    values[np.isinf(values)] = np.nan
    return values
