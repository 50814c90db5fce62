"""The report's sentences: the answer, and a methods paragraph with its references."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from die1va_dask.features.catalogue import shape_feature_families
from die1va_dask.features.fields import columns_of, field_features
from die1va_dask.inputs.contents import from_columns
from die1va_dask.report.choosing import grid_of, has_qsm_features, one_method, scored_methods
from die1va_dask.report.tables import confusion_table
from die1va_dask.report.wording import percent, trees_noun, with_interval
from die1va_dask.study.names import SIZE_ONLY
from die1va_dask.tables.text import counted, listing

_HARTIKAINEN = (
    "Hartikainen, T. (2020). Feature selection in high-dimensional feature spaces for tree species "
    "classification from quantitative structure models. Master of Science thesis, Tampere "
    "University."
)
_SHIMAZAKI = (
    "Shimazaki, K. (2013). Proposal of an efficient feature selection using the contribution rate "
    "of Random Forests. Graduation thesis, College of Engineering, Chubu University."
)


def answer(cube: xr.Dataset) -> str:
    """The held-out accuracy, what to compare it with, and the species that does worst."""
    names, attrs = scored_methods(cube), cube.attrs
    if not names:
        if (cube["status"] == "failed").all():
            return "Every method failed, so there is no accuracy to report."
        return "No fold has finished yet, so there is no accuracy to report."
    one = one_method(cube, None)
    accuracy = with_interval(one["mean_accuracy"].item(), one["accuracy_interval"].values)
    rivals = f"{percent(attrs['commonest_share'])} for always naming {attrs['commonest_species']}"
    if SIZE_ONLY in names[1:]:
        by_size = one_method(cube, SIZE_ONLY)["mean_accuracy"].item()
        rivals += f" and {percent(by_size)} for size alone"
    recall = confusion_table(cube).iloc[:-1, -1].to_numpy(float)
    worst, noun = np.nanargmin(recall), trees_noun(attrs["simulated"])
    weakest = f"it does worst on {cube['species'].values[worst]}, at {percent(recall[worst])}"
    return (
        f"On {noun} like these, {names[0]} names {accuracy} of held-out trees rightly"
        f"{'' if one['status'] == 'complete' else ' so far'}, against {rivals}; "
        f"{weakest if recall[worst] < 1 else 'it misnames none'}."
    )


def methods_paragraph(cube: xr.Dataset) -> str:
    return " ".join([*_data(cube), *_classifiers(cube), *_design(cube), _software(cube)])


def references(cube: xr.Dataset) -> list[str]:
    paragraph = methods_paragraph(cube)
    return [work for work in (_HARTIKAINEN, _SHIMAZAKI) if work.partition(",")[0] in paragraph]


def _data(cube: xr.Dataset) -> Iterator[str]:
    trees, samples = cube.attrs["trees"], cube.sizes["sample"]
    noun = trees_noun(cube.attrs["simulated"])
    if cube.attrs["origin"] == "cloud":
        origin = f"computed from laser scans: {', and '.join(_cloud_feature_kinds(cube))}"
    elif has_qsm_features(cube):
        origin = (
            "computed from quantitative structure models, after the catalogue of Hartikainen (2020)"
        )
    elif from_columns(cube["family"].values).all():
        origin = "from a table"
    else:
        origin = "measured from their files"
    if columns := columns_of(field_features(cube["feature"].values)):
        origin += f", including the field records of {listing(columns, 12)}"
    yield (
        f"We classified {trees:,} {noun} of {cube.sizes['species']} species by "
        f"{counted(cube.sizes['feature'], 'feature')} {origin}."
    )
    if samples > trees:
        yield (
            f"The trees had {samples:,} models in all; a tree's models always shared a fold, and "
            "their probabilities were averaged, so that each tree counted once."
        )


def _cloud_feature_kinds(cube: xr.Dataset) -> Iterator[str]:
    if has_qsm_features(cube):
        yield "the catalogue of Hartikainen (2020) on reconstructed cylinder models"
    if not set(cube["family"].values).isdisjoint(shape_feature_families()):
        yield "measures of the shape of the point clouds"


def _classifiers(cube: xr.Dataset) -> Iterator[str]:
    methods = cube.attrs["methods"]
    kinds = [each for each in methods.values() if isinstance(each, dict)]
    kinds += [each["selector"] for each in kinds if isinstance(each.get("selector"), dict)]
    names = listing(dict.fromkeys(map(grid_of, methods)))
    grid = f", over a grid of {listing(cube.attrs['swept'])}" if cube.attrs["swept"] else ""
    yield f"The {'methods were' if len(methods) > 1 else 'method was'} {names}{grid}."
    members = [each["classifier"] for each in kinds if each.get("class") == "DIE1VAClassifier"]
    if members:
        yield (
            "DIE1VA (decimated input ensembles for one-versus-all classification; Hartikainen, "
            "2020) selects several small feature sets for each species, and combines the votes of "
            "a classifier on each set."
        )
    if None in members:
        yield (
            "Where no classifier is named in its settings, it departs from the thesis: each set "
            "is searched on a part of the training trees and a pool of features of its own, the "
            "chosen features are also fitted jointly, and the trees that were left out weigh and "
            "calibrate the vote."
        )
    if any(each.get("class") == "CompactClassifier" for each in kinds):
        yield (
            "The compact method chose one set of features for all species, by forward selection "
            "with a linear discriminant and a vote of neighbours, and classified by a blend of "
            "discriminants and kernel ridge regression that inner folds calibrated."
        )
    if any(each.get("class") == "ForestContributionSelector" for each in kinds):
        yield "Elimination by contribution to a random forest followed Shimazaki (2013)."
    if isinstance(by_size := methods.get(SIZE_ONLY), dict) and by_size.get("columns"):
        yield f"The {SIZE_ONLY} baseline saw only {listing(by_size['columns'])}."


def _design(cube: xr.Dataset) -> Iterator[str]:
    settings, groups = cube.attrs["settings"], set(cube["group"].values) - {""}
    scheme = f"stratified {settings['folds']}-fold cross-validation"
    if settings["split"] == "leave-one-group-out":
        scheme = f"leaving out each of {settings['folds']} groups in turn"
    elif groups:
        blocks = f" (blocks of {settings['block']:g} m)" if settings["block"] else ""
        scheme += f" that kept each of {len(groups):,} groups{blocks} within one fold"
    repeated = f", repeated {settings['repeats']} times" * (settings["repeats"] > 1)
    yield (
        f"Accuracy was estimated by {scheme}{repeated} (seed {cube.attrs['seed']}). All methods "
        "had the same folds, and features were prepared and selected on the training trees of "
        "each fold alone."
    )
    units = "trees and of groups, whichever reached further" if groups else "trees"
    yield (
        f"The 95% intervals come from a Bayesian bootstrap of {units}, paired for differences "
        "between methods."
    )


def _software(cube: xr.Dataset) -> str:
    ours = "die1va-dask"
    versions = dict(cube.attrs["versions"])
    own = versions.pop(ours)
    others = ", ".join(f"{name} {number}" for name, number in versions.items())
    return f"We used {ours} {own} with {others}."
