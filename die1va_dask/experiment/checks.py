"""The doubts that a reviewer will raise: does something other than the tree give its species?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from die1va_dask.experiment.cohort import Cohort
from die1va_dask.experiment.columns import looks_like_coordinate
from die1va_dask.experiment.metrics import share
from die1va_dask.experiment.names import SIZE_ONLY
from die1va_dask.filters.scatter import Scatter, fisher_scores
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.problem import Problem

# On the scale of `_skill`.
_TRACKS = 0.3
_COINCIDES = 0.7
_GIVES_AWAY = 0.97

_SUSPECTS = 50
_PLOT_TREES = 4

_TWIN_METRES = 0.2
_TWIN_HEIGHT_SHARE = 0.05
_TWINS_BY_CHANCE = 0.1
_CENTRED_METRES = 2.0


def data_warnings(cohort: Cohort) -> list[str]:
    """Plain sentences on the data alone. They change no result."""
    return [*_twins(cohort), *_place(cohort), *_pipeline(cohort), *_columns(cohort)]


def size_warnings(cube: xr.Dataset) -> list[str]:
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
    return [
        f"Size alone names {size['mean_accuracy'].item():.1%} of the trees, and {complete[0]} "
        "is not clearly better: these species may differ in size only."
    ]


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


def _twins(cohort: Cohort) -> Iterator[str]:
    """Models of one tree under different ids, as when the labels list 12_1 and 12_2."""
    first, data = cohort.first_models, cohort.dataset
    places = np.column_stack([data["x"].values, data["y"].values])[first]
    # Table rows have no position, and models that were each moved to the origin have lost theirs.
    spread = np.median(np.hypot(*(places - np.median(places, axis=0)).T))
    if np.isnan(spread) or spread < _CENTRED_METRES:
        return
    heights = np.log(np.maximum(data["height"].values[first], _TWIN_METRES))
    labels, groups = cohort.samples.labels[first], cohort.samples.groups[first]
    points = np.column_stack([places / _TWIN_METRES, heights / _TWIN_HEIGHT_SHARE, 2 * labels])
    pairs = KDTree(points).query_pairs(1, p=np.inf, output_type="ndarray")
    one, other = groups[pairs].T
    pairs = pairs[(one != other) | (one < 0)]
    if (count := len(np.unique(pairs))) > _TWINS_BY_CHANCE * len(first):
        example = " and ".join(data["tree_id"].values[first[min(pairs.tolist())]])
        yield (
            f"{count:,} trees share their place and height with another, such as {example}. If "
            "they are models of one tree, the accuracy is falsely high: give them one id, or "
            "keep them in one fold with --group-pattern."
        )


def _place(cohort: Cohort) -> Iterator[str]:
    first = cohort.first_models
    labels, groups = cohort.samples.labels[first], cohort.samples.groups[first]
    in_plots = (groups >= 0) & (np.bincount(groups + 1)[groups + 1] >= _PLOT_TREES)
    if in_plots.mean() > 0.5:
        if _category_skill(groups[in_plots], labels[in_plots]) > _COINCIDES:
            yield (
                "Species and group coincide: most groups hold one species. Whole groups are held "
                "out, but a trait of the site can still pass for a trait of the species."
            )
    elif _skill(cohort.places[first], labels) > _TRACKS:
        yield (
            "Position alone tells much of the species: neighbours tend to be of one species, and "
            "they fall in different folds. Hold out whole areas with --block METRES or --group."
        )


def _pipeline(cohort: Cohort) -> Iterator[str]:
    first, data = cohort.first_models, cohort.dataset
    labels, formats = cohort.samples.labels[first], data["format"].values[first]
    table = pd.crosstab(formats, labels, normalize="columns")
    if len(table) > 1 and np.ptp(table, axis=1).max() > 0.5:
        yield (
            "File format tracks species: the species come from different tools, so the features "
            "may tell the tools apart, not the trees."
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
            yield (
                f"Resolution tracks species: the median cylinder is {medians.min():.2f} m long in "
                f"{fine} and {medians.max():.2f} m in {coarse}. If they were reconstructed with "
                "different settings, the features may tell those apart, not the trees."
            )


def _columns(cohort: Cohort) -> Iterator[str]:
    if cohort.dataset.attrs["origin"] != "table":
        return
    samples, first = cohort.samples, cohort.first_models
    names, labels = cohort.dataset["feature"].values, samples.labels[first]
    present = set(names)
    own = samples.usable & ["/" not in n or n.partition("/")[0] not in present for n in names]
    X = samples.X if len(first) == len(samples.X) else samples.X[first]
    matrix = Matrix.of(X if np.isfinite(X).all() else np.nan_to_num(X, posinf=0, neginf=0))
    scatter = Scatter(matrix, labels)
    for column in np.argsort(-np.where(own, fisher_scores(scatter), -1))[
        : min(_SUSPECTS, own.sum())
    ]:
        if _skill(X[:, [column]].astype(float), labels) > _GIVES_AWAY:
            yield (
                f"The column {names[column]!r} alone gives the species away. If it is a code or a "
                "row number, --ignore it."
            )
    relative_spread = share(np.sqrt(scatter.total / len(X)), abs(X[0]))
    on_a_map = (
        (abs(X[0]) > 1e5) & (abs(X[0]) < 1e7) & (relative_spread > 0) & (relative_spread < 0.005)
    )
    for name, mapped in zip(names[own], on_a_map[own], strict=True):
        if mapped or looks_like_coordinate(name):
            yield (
                f"The column {name!r} looks like a coordinate, and place can pass for species. If "
                "it is one, --ignore it."
            )
