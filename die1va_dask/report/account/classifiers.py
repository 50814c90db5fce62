"""What each method did, from the settings that it ran with."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from die1va_dask.features.catalogue import feature_names, redundant_features
from die1va_dask.preparation.gaps import LENIENT_GAPS, PUBLISHED_GAPS
from die1va_dask.report.account import phrases
from die1va_dask.report.account.phrases import Settings, Variants
from die1va_dask.report.choosing import grid_of
from die1va_dask.report.wording import in_words, spelled
from die1va_dask.study.names import TREE_SHARE
from die1va_dask.tables.text import grouped

_MOST_NAMED = 8
_FEWEST_OF_CATALOGUE = 100  # among fewer, preparation keeps the redundant ones


class _Kind(NamedTuple):
    describe: Callable[[Variants], str]
    """What follows "The method NAME"."""
    normal: bool = False
    """Whether it works on normal scores, unless its `scaling` says otherwise."""


_KINDS = {
    "bagged": _Kind(phrases.bagged, normal=True),
    "DIE1VAClassifier": _Kind(phrases.published),
    "SingleSetClassifier": _Kind(phrases.single_set),
    "HFSClassifier": _Kind(phrases.hfs),
    "CompactClassifier": _Kind(phrases.compact, normal=True),
    "PCAClassifier": _Kind(phrases.pca),
    "LinearDiscriminantTree": _Kind(phrases.discriminant_tree),
    "FilterSelector": _Kind(phrases.filtered),
    "SequentialSelector": _Kind(phrases.sequential),
    "StepwiseDiscriminantSelector": _Kind(phrases.stepwise),
    "ForestContributionSelector": _Kind(phrases.forest_elimination),
    "ForestBaseline": _Kind(phrases.forest, normal=True),
    "LogisticBaseline": _Kind(phrases.logistic, normal=True),
    "SVMBaseline": _Kind(phrases.svm, normal=True),
}


def classifier_sentences(cube: xr.Dataset) -> Iterator[str]:
    """The points of a grid are described together."""
    methods = _settings_by_method(cube)
    grids = grouped(methods, lambda name: (grid_of(name), methods[name]["class"]))
    for (title, kind), names in grids.items():
        variants = Variants([methods[name] for name in names])
        if kind in _KINDS:
            yield f"The method {title} {_KINDS[kind].describe(variants)}"
            yield from _shared_options(variants)
        else:
            estimators = (spelled(cube.attrs["methods"][name]) for name in names)
            yield f"The method {title} was the estimator {in_words(estimators, 'or')}."
        if len(names) > 1:
            yield f"Its {len(names)} settings were each evaluated as a method of their own."
    if failed := cube["method"].values[cube["status"].values == "failed"].tolist():
        yield f"No results came from {in_words(failed, most=_MOST_NAMED)}, which failed."


def preparation_sentences(cube: xr.Dataset) -> Iterator[str]:
    """Other people's estimators get the features as they are."""
    methods = _settings_by_method(cube)
    ours = [name for name in methods if methods[name]["class"] in _KINDS]
    for way, names in grouped(ours, lambda name: _preparation(methods[name])).items():
        titles = in_words(dict.fromkeys(map(grid_of, names)))
        yield f"{'Beforehand' if len(names) == len(methods) else 'For ' + titles}, {way}."
    if ours:
        whom = "" if len(ours) == len(methods) else " for these methods"
        yield (
            f"Remaining gaps were filled with the median{whom}, and constant features and "
            "near-duplicates were dropped."
        )
    known = set(feature_names()).intersection(cube["feature"].values)
    if len(known) >= _FEWEST_OF_CATALOGUE and known & redundant_features():
        yield "No method was given the reciprocals of other features, or those built on DBHqsm."


def _settings_by_method(cube: xr.Dataset) -> dict[str, Settings]:
    methods = {}
    for place, name in enumerate(cube["method"].values.tolist()):
        methods[name] = own = _flat(cube.attrs["methods"][name])
        if own["class"] == "bagged" and own["n_sets"] is None:
            own["n_sets"] = _sets_per_species(cube, place)
    return methods


def _sets_per_species(cube: xr.Dataset, method: int) -> int:
    """The most that any fit had, or 0 before the first."""
    places = np.stack([cube[f"voter_{axis}"].values for axis in ("repeat", "fold", "species")])
    own = places[:, cube["voter_method"].values == method]
    return int(np.unique(own, axis=1, return_counts=True)[1].max(initial=0))


def _flat(settings: Any) -> Settings:
    """With a selector's settings among its method's, and a `class` that says how it works."""
    if not isinstance(settings, dict):  # an estimator that does not tell its parameters
        return {"class": ""}
    if settings["class"] == "SelectedClassifier":
        own = {key: value for key, value in settings["selector"].items() if value is not None}
        return settings["selector"] | settings | own
    if settings["class"] == "DIE1VAClassifier" and settings["classifier"] is None:
        return settings | {"class": "bagged", "scaling": "normal"}
    return settings


def _preparation(settings: Settings) -> str:
    normal = _KINDS[settings["class"]].normal or settings.get("scaling") == "normal"
    gaps = PUBLISHED_GAPS if settings.get("scaling") == "unit" else LENIENT_GAPS
    return (
        f"we dropped features that were missing in over {gaps.feature:.0%} of the training trees "
        f"and training trees that lacked over {gaps.row:.0%} of the well-filled features, and "
        + ("transformed features to normal scores" if normal else "scaled features from 0 to 1")
    )


def _shared_options(variants: Variants) -> Iterator[str]:
    if variants.any("class_weight"):
        yield f"It {variants.either(_weighting)}."
    if variants.any(TREE_SHARE):
        shares = variants.either(lambda own: f"{100 * own.get(TREE_SHARE, 1):g}%")
        yield f"It was trained on {shares} of each species' training trees."
    if variants.any("random_state"):
        yield f"Its own random state was {variants.of('random_state')}."


def _weighting(settings: Settings) -> str:
    weights = settings["class_weight"]
    if isinstance(weights, dict):
        factors = in_words(f"{species} by {factor:g}" for species, factor in weights.items())
        return f"multiplied the probability of {factors}"
    if weights is None:
        return "weighted all trees equally"
    one_neighbour = settings["class"] == "PCAClassifier" and settings["n_neighbors"] == 1
    if one_neighbour or settings["class"] == "FilterSelector":
        return "was asked to weight all species equally, which has no effect on one neighbour"
    return "weighted all species equally"
