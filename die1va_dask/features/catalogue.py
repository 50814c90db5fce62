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
    """Give the names of the 13,567 features of a cylinder model.

    Returns
    -------
    tuple of str
        In the order of `compute_features`, which is that of Hartikainen (2020).

    Examples
    --------
    >>> from die1va_dask.features.catalogue import feature_names
    >>> len(feature_names()), feature_names()[0]
    (13567, 'StemBranchAngle')
    """
    return tuple(_by_name())


@cache
def feature_families() -> tuple[str, ...]:
    """Give the family of each feature of a cylinder model.

    A family is the features of one kind, which are computed together.

    Returns
    -------
    tuple of str
        One for each of `feature_names`, in the same order.

    Examples
    --------
    >>> from collections import Counter
    >>> from die1va_dask.features.catalogue import feature_families
    >>> counts = Counter(feature_families())
    >>> counts["classic"], counts["attribute"]
    (15, 552)
    """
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
    """Give the names of the 970 shape features, which are measured on a tree's points.

    Returns
    -------
    tuple of str
        In the order of `compute_shape_features`.

    Examples
    --------
    >>> from die1va_dask.features.catalogue import shape_feature_names
    >>> len(shape_feature_names()), shape_feature_names()[0]
    (970, 'CloudHeight')
    """
    return tuple(_shapes_by_name())


@cache
def shape_feature_families() -> tuple[str, ...]:
    """Give the family of each shape feature.

    Returns
    -------
    tuple of str
        One for each of `shape_feature_names`, in the same order. All begin with "shape_".

    Examples
    --------
    >>> from die1va_dask.features.catalogue import shape_feature_families
    >>> shape_feature_families().count("shape_bark")
    40
    """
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
    """Say what a feature measures, in plain words.

    Parameters
    ----------
    name : str
        The exact name of a QSM's feature, a shape feature, or a field feature such as
        "field:girth".

    Returns
    -------
    Description
        A named tuple of the feature's ``name``, its ``family``, a sentence of ``text``, its
        ``unit``, and ``turns``: whether it changes when the tree is turned about the vertical.

    Raises
    ------
    InputError
        If no feature has that name. The message suggests similar ones.

    Examples
    --------
    >>> from die1va_dask.features.catalogue import describe
    >>> height = describe("TreeHeight")
    >>> height.family, height.unit
    ('attribute', 'm')
    >>> print(height.text)
    The tree's height.
    """
    if found := _description(name):
        return found
    folded = {known.lower(): known for known in feature_names() + shape_feature_names()}
    near = [folded[each] for each in difflib.get_close_matches(name.lower(), folded)]
    near = near or [known for each, known in folded.items() if name.lower() in each][:3]
    advice = f"; did you mean {' or '.join(near)}?" if near else ""
    raise InputError(f"no feature is named {name!r}{advice}")


@cache
def redundant_features() -> frozenset[str]:
    """Give the features of a cylinder model that only repeat others.

    They are the later of each reciprocal pair, ``a/b`` and ``b/a``, and those built on ``DBHqsm``,
    which equals ``DBHcyl``. The classifiers drop them.

    Returns
    -------
    frozenset of str
        Their names.

    Examples
    --------
    >>> from die1va_dask.features.catalogue import redundant_features
    >>> len(redundant_features()), "DBHqsm" in redundant_features()
    (1003, True)
    """
    seen, redundant = set(), set()
    for name in feature_names():
        above, _, below = name.removeprefix("branch_").partition("/")
        if (below, above) in seen or "DBHqsm" in name:
            redundant.add(name)
        seen.add((above, below))
    return frozenset(redundant)


@cache
def compass_features() -> frozenset[str]:
    """Give the features that change when a tree is turned about the vertical.

    They can reflect wind, slope or the scan's orientation, and not the species.
    ``exclude_features="compass"`` leaves them out of `evaluate`.

    Returns
    -------
    frozenset of str
        Their names. No shape feature is among them.

    Examples
    --------
    >>> from die1va_dask.features.catalogue import compass_features
    >>> len(compass_features()), "CrownEvenness" in compass_features()
    (1824, True)
    """
    return frozenset(name for name, each in _by_name().items() if each.turns)


def compute_features(qsm: QSM, families: Iterable[str] | None = None) -> np.ndarray:
    """Compute the features of one cylinder model.

    Parameters
    ----------
    qsm : QSM
        The tree, in metres with z up.
    families : list of str or None, default=None
        Compute only these of `feature_families`, by their exact names. None means all.

    Returns
    -------
    ndarray of shape (13567,)
        In the order of `feature_names`. Those undefined, or outside `families`, are NaN.

    Raises
    ------
    InputError
        If there is no such family.

    Examples
    --------
    >>> from die1va_dask.features.catalogue import compute_features, feature_names
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> qsm = grow_tree(Architecture(), height=20)
    >>> features = dict(zip(feature_names(), compute_features(qsm).tolist()))
    >>> round(features["TreeHeight"])
    20
    """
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
    _refuse_unknown(families or frozenset(), feature_families())
    return {
        module: np.array([families is None or each.family in families for each in section])
        for module, section in _sections().items()
    }


def _refuse_unknown(families: frozenset[str], known: Iterable[str]) -> None:
    known = dict.fromkeys(known)
    if unknown := sorted(families - set(known)):
        raise InputError(f"no feature family is named {unknown[0]!r}; there are {', '.join(known)}")


def compute_shape_features(points: ArrayLike, families: Iterable[str] | None = None) -> np.ndarray:
    """Compute the shape features of one tree, from its points and with no cylinder model.

    Parameters
    ----------
    points : Cloud or array-like of shape (n_points, 3)
        A cloud from `read_clouds`, or rows of x, y and z in metres, with z up.
    families : list of str or None, default=None
        Compute only these of `shape_feature_families`, by their exact names. Other families than
        the shapes' are ignored. None means all.

    Returns
    -------
    ndarray of shape (970,)
        In the order of `shape_feature_names`. Those undefined, or outside `families`, are NaN.

    Raises
    ------
    InputError
        If the points are no standing tree: too few, too short or tall, lying down, or not finite.
        Also if there is no such family.

    Examples
    --------
    >>> from die1va_dask import compute_shape_features
    >>> from die1va_dask.clouds.scanning import scan_from_ground
    >>> from die1va_dask.features.catalogue import shape_feature_names
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> points = scan_from_ground(grow_tree(Architecture(), height=20))
    >>> shape = dict(zip(shape_feature_names(), compute_shape_features(points).tolist()))
    >>> len(shape), round(shape["CloudHeight"])
    (970, 20)
    """
    from die1va_dask.clouds.sighting import sight_tree

    if families is not None:
        families = frozenset(families)
        _refuse_unknown(families, [*shape_feature_families(), *feature_families()])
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
