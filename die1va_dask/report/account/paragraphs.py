"""The paragraphs in order, how accuracy was measured, and the references."""

from collections.abc import Iterator

import xarray as xr

from die1va_dask.report.account.classifiers import classifier_sentences, preparation_sentences
from die1va_dask.report.account.data import data_sentences
from die1va_dask.report.choosing import scored_methods, size_was_checked
from die1va_dask.report.wording import in_words

_WORKS = (
    "Hartikainen, T. (2020). Feature selection in high-dimensional feature spaces for tree species "
    "classification from quantitative structure models. Master of Science thesis, Tampere "
    "University.",
    "Shimazaki, K. (2013). Proposal of an efficient feature selection using the contribution rate "
    "of Random Forests. Graduation thesis, College of Engineering, Chubu University.",
)


def methods_paragraphs(cube: xr.Dataset, compared: bool) -> list[str]:
    """`compared` says whether the methods were tested against the best."""
    parts = (
        data_sentences(cube),
        [*classifier_sentences(cube), *preparation_sentences(cube)],
        [*_folds(cube), *_scores(cube, compared), _software(cube)],
    )
    return list(map(" ".join, parts))


def references(paragraphs: list[str]) -> list[str]:
    return [work for work in _WORKS if work.partition(",")[0] in " ".join(paragraphs)]


def _folds(cube: xr.Dataset) -> Iterator[str]:
    attrs, settings = cube.attrs, cube.attrs["settings"]
    groups = set(cube["group"].values) - {""}
    scheme = f"stratified {settings['folds']}-fold cross-validation"
    if settings["split"] == "leave-one-group-out":
        scheme = f"leaving out each of {settings['folds']} groups in turn"
    elif groups:
        scheme += f" that kept each of {len(groups):,} groups within one fold"
    repeated = f", repeated {settings['repeats']} times" * (settings["repeats"] > 1)
    yield f"Accuracy was estimated by {scheme}{repeated} (seed {attrs['seed']})."
    if settings["block"]:
        place = f" by {in_words(settings['position'])}" if settings["position"] else ""
        yield f"Trees in one square block of {settings['block']:g} m{place} shared a group."
    if pattern := settings["group_pattern"]:
        yield f"Trees whose ids gave the same match to the pattern {pattern} shared a group."
    for finding in attrs.get("findings", ()):
        if finding["id"] == "repeats":
            yield (
                f"{finding['statistic']:,.0f} trees seemed to be repeats of one another, and each "
                "set of them was kept within one fold."
            )
    shared = "All methods had the same folds, and every" if cube.sizes["method"] > 1 else "Every"
    yield f"{shared} step of fitting saw only the training trees of its fold."
    if (cube["status"] == "partial").any():
        yield f"Only {attrs['fits_done']:,} of the {attrs['fits']:,} fits had been made."


def _scores(cube: xr.Dataset, compared: bool) -> Iterator[str]:
    grouped, settings = any(cube["group"].values), cube.attrs["settings"]
    units = "trees and of groups, whichever reached further" if grouped else "trees"
    paired = ", paired for differences between methods" * (len(scored_methods(cube)) > 1)
    yield f"The 95% intervals come from a Bayesian bootstrap of {units}{paired}."
    if compared:
        yield (
            "Each method was compared with the most accurate by a step-down sign-flip test on the "
            f"same trees{' and groups' * grouped}, at the 5% level over all pairs of methods, with "
            "the variance doubled because folds share training trees."
        )
    size = [f"quarter of tree size ({', '.join(settings['size'])})"] if settings["size"] else []
    if kinds := [*size, *settings["by"]]:
        yield f"Accuracy was also broken down by {in_words(kinds)}."
    if not size_was_checked(cube):
        yield "We did not test how well tree size alone tells the species apart."


def _software(cube: xr.Dataset) -> str:
    ours = "die1va-dask"
    versions = dict(cube.attrs["versions"])
    own = versions.pop(ours)
    others = in_words(f"{name} {number}" for name, number in versions.items())
    return f"We used {ours} {own} with {others}."
