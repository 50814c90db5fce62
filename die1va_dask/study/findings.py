"""Handing the checks the arrays of a cohort or a cube."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from die1va_dask.analysis import checks
from die1va_dask.analysis.checks import Finding
from die1va_dask.features.fields import FIELD
from die1va_dask.inputs.contents import RATIO, from_columns
from die1va_dask.preparation.folds import whole_units
from die1va_dask.runtime.arrays import EVERYTHING, read_matrix
from die1va_dask.study.cohort import Cohort
from die1va_dask.study.names import SIZE_ONLY


def data_findings(cohort: Cohort) -> list[Finding]:
    """What the data alone show, beginning with what was done to protect the results."""
    data, first = cohort.dataset, cohort.first_models
    labels = cohort.samples.labels[first]
    users_units = whole_units(cohort.samples.trees, cohort.groups)[first]
    return [
        *checks.repeats(data["tree_id"].values[first], cohort.repeats[first], users_units),
        *checks.columns_left_out(data.attrs.get("identifier_columns", {})),
        *_place_findings(cohort),
        *checks.format_tracks_species(data["format"].values[first], labels),
        *_detail_findings(cohort),
        *_column_findings(cohort),
    ]


def size_findings(cube: xr.Dataset) -> list[Finding]:
    """Size alone, against the first method that is complete."""
    complete = cube["method"].values[cube["status"].values == "complete"].tolist()
    if SIZE_ONLY not in complete or complete[0] == SIZE_ONLY:
        return []
    size = cube.loc[{"method": SIZE_ONLY}]
    first = cube.loc[{"method": complete[0], "other": SIZE_ONLY}]
    over_chance = size["accuracy_interval"].values[0] - cube.attrs["commonest_share"]
    over_size = max(
        first[f"{name}_difference_interval"].values[0] for name in ("accuracy", "balanced_accuracy")
    )
    return list(
        checks.size_alone(size["mean_accuracy"].item(), over_chance, complete[0], over_size)
    )


def _detail_findings(cohort: Cohort) -> Iterator[Finding]:
    """Of scans' density, or else of QSMs' resolution. Our reconstruction has no settings."""
    data, first = cohort.dataset, cohort.first_models
    labels, classes = cohort.samples.labels[first], cohort.classes
    if "point_spacing" in data:
        return checks.density_tracks_species(data["point_spacing"].values[first], labels, classes)
    return checks.resolution_tracks_species(data["resolution"].values[first], labels, classes)


def _place_findings(cohort: Cohort) -> Iterator[Finding]:
    """Of plots, if most trees stand in one, and else of positions."""
    first, labels = cohort.first_models, cohort.samples.labels
    if len(rows := first[checks.in_plots(cohort.groups[first])]) > len(first) / 2:
        return checks.group_gives_species(cohort.groups[rows], labels[rows])
    rows = cohort.distinct_trees  # a tree's nearest neighbour would else be its own repeat
    return checks.position_gives_species(cohort.places[rows], labels[rows])


def _column_findings(cohort: Cohort) -> Iterator[Finding]:
    """Only a column of the user's can be a code or an id, so measured features are not read."""
    samples, rows = cohort.samples, cohort.distinct_trees
    names, families = cohort.dataset["feature"].values, cohort.dataset["family"].values
    candidates, is_ratio = samples.usable & from_columns(families), families == RATIO
    if candidates.any():
        labels = samples.labels[rows]
        yield from checks.giveaways(samples.X, rows, labels, names, candidates, is_ratio)
    is_category = (families == FIELD) & np.array(["=" in name for name in names])
    if (plain := candidates & ~is_ratio & ~is_category).any():
        values = read_matrix(samples.X, columns=EVERYTHING if plain.all() else plain)
        yield from checks.identifiers_in_use(names[plain], values)
