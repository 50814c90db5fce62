"""The doubts that a reviewer will raise: does something other than the tree give its species?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.filters.scatter import Scatter, fisher_scores
from die1va_dask.inputs.columns.identifiers import identifier_columns
from die1va_dask.preparation.folds import whole_units
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.problem import Problem
from die1va_dask.study.cohort import Cohort
from die1va_dask.study.columns import built_on
from die1va_dask.study.names import SIZE_ONLY
from die1va_dask.tables.text import counted, listing

# On the scale of `_skill`.
_TRACKS = 0.3
_COINCIDES = 0.7
_GIVES_AWAY = 0.97

_SUSPECTS = 50
_PLOT_TREES = 4


@dataclass(frozen=True)
class Finding:
    id: str
    """The check that made it, such as `repeats`."""
    statistic: float
    sentence: str
    action: str = ""
    """What was done about it, as a sentence; empty if nothing."""

    def __str__(self) -> str:
        return f"{self.sentence} {self.action}".strip()


def data_findings(cohort: Cohort) -> list[Finding]:
    """What the data alone show, beginning with what was done to protect the results."""
    checks = [_repeats, _columns_left_out, _place, _pipeline]
    if cohort.dataset.attrs["origin"] == "table":
        checks += [_giveaways, _identifiers_in_use]
    return [finding for check in checks for finding in check(cohort)]


def data_warnings(cohort: Cohort) -> list[str]:
    return list(map(str, data_findings(cohort)))


def size_findings(cube: xr.Dataset) -> list[Finding]:
    complete = cube["method"].values[cube["status"].values == "complete"].tolist()
    if SIZE_ONLY not in complete or complete[0] == SIZE_ONLY:
        return []
    size, first = (
        cube.loc[{"method": SIZE_ONLY}],
        cube.loc[{"method": complete[0], "other": SIZE_ONLY}],
    )
    informative = size["accuracy_interval"].values[0] > cube.attrs["commonest_share"]
    gains = (
        first[f"{name}_difference_interval"].values[0] for name in ("accuracy", "balanced_accuracy")
    )
    if not informative or max(gains) > 0:
        return []
    accuracy = size["mean_accuracy"].item()
    sentence = (
        f"Size alone names {accuracy:.1%} of the trees, and {complete[0]} is not clearly better: "
        "these species may differ in size only."
    )
    return [Finding("size", accuracy, sentence)]


def _skill(values: np.ndarray, labels: np.ndarray) -> float:
    """How well each tree's nearest other tree names it: 0 by chance and 1 if always.

    Two standard errors are taken off, so that a few trees raise no alarm.
    """
    known = np.isfinite(values).all(axis=1)
    labels = np.unique(labels[known], return_inverse=True)[1]
    if labels.max(initial=0) < 1:
        return 0.0
    problem = Problem(labels, np.arange(len(labels)))
    scorer = Neighbours().scorer(Matrix.of(values[known]), problem)
    error = scorer.losses([tuple(range(values.shape[1]))])[0]
    by_chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    return float(1 - (error + 2 * np.sqrt(error * (1 - error) / len(labels))) / by_chance)


def _category_skill(categories: np.ndarray, labels: np.ndarray) -> float:
    return _skill(pd.factorize(categories)[0].astype(float)[:, None], labels)


def _repeats(cohort: Cohort) -> Iterator[Finding]:
    """Repeats that the user's own groups hold together already are not worth a word."""
    first = cohort.first_models
    trees = pd.DataFrame(
        {
            "id": cohort.dataset["tree_id"].values[first],
            "set": cohort.repeats[first],
            "unit": whole_units(cohort.samples.trees, cohort.groups)[first],
        }
    )
    trees = trees[(trees["set"] >= 0) & (trees.groupby("set")["unit"].transform("nunique") > 1)]
    if len(trees):
        example = " and ".join(trees["id"][trees["set"] == trees["set"].iloc[0]][:2])
        yield Finding(
            "repeats",
            len(trees),
            f"{len(trees):,} trees look like repeats of one another, in "
            f"{counted(trees['set'].nunique(), 'set')}, such as {example}.",
            "Each set is kept in one fold, since repeats in different folds give a falsely high "
            "accuracy.",
        )


def _columns_left_out(cohort: Cohort) -> Iterator[Finding]:
    if reasons := cohort.dataset.attrs.get("identifier_columns"):
        columns = ", ".join(f"{name!r} ({reason})" for name, reason in reasons.items())
        yield Finding(
            "columns-left-out",
            len(reasons),
            f"Row numbers, ids, plots and coordinates can pass for species: {columns}.",
            "They were left out of the features. Name any that is a measure in `use`.",
        )


def _place(cohort: Cohort) -> Iterator[Finding]:
    first = cohort.first_models
    labels, groups = cohort.samples.labels[first], cohort.groups[first]
    in_plots = (groups >= 0) & (np.bincount(groups + 1)[groups + 1] >= _PLOT_TREES)
    if in_plots.mean() > 0.5:
        if (skill := _category_skill(groups[in_plots], labels[in_plots])) > _COINCIDES:
            yield Finding(
                "group",
                skill,
                "Species and group coincide: most groups hold one species. Whole groups are held "
                "out, but a trait of the site can still pass for a trait of the species.",
            )
        return
    rows = cohort.distinct_trees  # a tree's nearest neighbour would else be its own repeat
    if (skill := _skill(cohort.places[rows], cohort.samples.labels[rows])) > _TRACKS:
        yield Finding(
            "position",
            skill,
            "Position alone tells much of the species: neighbours tend to be of one species, and "
            "they fall in different folds. Hold out whole areas with --block METRES or --group.",
        )


def _pipeline(cohort: Cohort) -> Iterator[Finding]:
    first, data = cohort.first_models, cohort.dataset
    labels, formats = cohort.samples.labels[first], data["format"].values[first]
    table = pd.crosstab(formats, labels, normalize="columns")
    if len(table) > 1 and (gap := float(np.ptp(table, axis=1).max())) > 0.5:
        yield Finding(
            "format",
            gap,
            "File format tracks species: the species come from different tools, so the features "
            "may tell the tools apart, not the trees.",
        )
    resolution = pd.Series(data["resolution"].values[first]).where(lambda lengths: lengths > 0)
    if resolution.notna().any():
        medians = resolution.groupby(labels).median()
        logs = np.log(resolution)
        spread = (logs - np.log(medians)[labels].to_numpy()).abs().median()
        # Beyond the spread within species, and beyond what a few trees' median can stray.
        bar = spread * (2 + 4 / np.sqrt(np.bincount(labels).min()))
        if np.ptp(np.log(medians)) > max(bar, np.log(1.25)):
            fine, coarse = cohort.classes[medians.idxmin()], cohort.classes[medians.idxmax()]
            yield Finding(
                "resolution",
                float(medians.max() / medians.min()),
                f"Resolution tracks species: the median cylinder is {medians.min():.2f} m long in "
                f"{fine} and {medians.max():.2f} m in {coarse}. If they were reconstructed with "
                "different settings, the features may tell those apart, not the trees.",
            )


def _giveaways(cohort: Cohort) -> Iterator[Finding]:
    """Single columns that name nearly every tree, and ratios that do so when neither part does."""
    samples, rows = cohort.samples, cohort.distinct_trees
    names, labels = cohort.dataset["feature"].values, samples.labels[rows]
    X = samples.X if len(rows) == len(samples.X) else samples.X[rows]
    matrix = Matrix.of(X if np.isfinite(X).all() else np.nan_to_num(X, posinf=0, neginf=0))
    best_first = np.argsort(-fisher_scores(Scatter(matrix, labels)), kind="stable")

    def giving_away(among: np.ndarray) -> dict[str, float]:
        suspects = best_first[(samples.usable & among)[best_first]][:_SUSPECTS]
        skills = {names[c]: _skill(X[:, [c]].astype(float), labels) for c in suspects}
        return {name: skill for name, skill in skills.items() if skill > _GIVES_AWAY}

    is_ratio = cohort.dataset["family"].values == "ratio"
    columns = giving_away(~is_ratio)
    for name, skill in columns.items():
        yield Finding(
            "giveaway",
            skill,
            f"The column {name!r} alone gives the species away. If it is a code, or was worked "
            "out from the species, --ignore it.",
        )
    for name, skill in giving_away(is_ratio & ~built_on(names, set(columns))).items():
        yield Finding(
            "giveaway",
            skill,
            f"The ratio {name!r} alone gives the species away. If one of its columns was worked "
            "out from the species, as biomass is from wood density, --ignore that column.",
        )


def _identifiers_in_use(cohort: Cohort) -> Iterator[Finding]:
    """Those that `use` kept, or that came in an array or in a store that was made with them."""
    data = cohort.dataset
    names, own = data["feature"].values, cohort.samples.usable & (data["family"].values != "ratio")
    values = cohort.samples.X if own.all() else cohort.samples.X[:, own]
    if suspects := [names[own][column] for column in identifier_columns(names[own], values)]:
        yield Finding(
            "identifiers-in-use",
            len(suspects),
            "Some features look like row numbers, ids, plots or coordinates, which can pass for "
            f"species: {listing(suspects)}.",
        )
