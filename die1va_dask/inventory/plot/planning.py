"""How an inventory's study differs from that of `evaluate`."""

from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape

import numpy as np
import xarray as xr

from die1va_dask.inputs.contents import RATIO, from_columns
from die1va_dask.inventory.plot.sizes import CATALOGUE_FAMILY
from die1va_dask.runtime.arrays import EVERYTHING, column_blocks
from die1va_dask.study.study import Study
from die1va_dask.study.workflow import Workflow
from die1va_dask.study.workflow_run import plan_study
from die1va_dask.tables.text import listing

_MORE_GAPS = 0.25  # Among the trees to be named than among the labelled ones, as a share of each


def with_sizes_measured(workflow: Workflow) -> Workflow:
    """Whichever families the model may read, the totals need the trees' sizes."""
    families = workflow.inputs.families
    if not families or any(fnmatchcase(CATALOGUE_FAMILY, each.lower()) for each in families):
        return workflow
    inputs = workflow.inputs.model_copy(update={"families": (*families, CATALOGUE_FAMILY)})
    return _excluding(replace(workflow, inputs=inputs), [CATALOGUE_FAMILY])


def plan_inventory(
    workflow: Workflow, stand: xr.Dataset, dataset: xr.Dataset
) -> tuple[Study, list[str]]:
    """The study, and what to warn of. `stand` is the part of `dataset` that is counted."""
    lacking, warnings = _columns_of_labelled_trees(stand), []
    if lacking:
        warnings.append(
            f"Not used, since many trees to be named have no value there: {listing(lacking)}."
        )
    study = plan_study(_excluding(workflow, list(map(escape, lacking))), dataset)
    first, *others = study.methods
    return replace(study, methods=[replace(first, keeps_models=True), *others]), warnings


def _excluding(workflow: Workflow, patterns: list[str]) -> Workflow:
    excluded = (*workflow.cohort.exclude_features, *patterns)
    return replace(
        workflow, cohort=workflow.cohort.model_copy(update={"exclude_features": excluded})
    )


def _columns_of_labelled_trees(dataset: xr.Dataset) -> list[str]:
    """The user's columns that were filled in with the species, and so not for the other trees.

    A model that leant on one would do well on held-out trees, and then fail.
    """
    families, labelled = dataset["family"].values, dataset["species"].values != ""
    if labelled.all() or not labelled.any():
        return []
    own = np.flatnonzero(from_columns(families) & (families != RATIO))
    lacking = []
    for columns, values in column_blocks(dataset["features"].data, EVERYTHING, own):
        gaps = np.isnan(values)
        more_gaps = gaps[~labelled].mean(axis=0) - gaps[labelled].mean(axis=0)
        lacking += dataset["feature"].values[columns[more_gaps > _MORE_GAPS]].tolist()
    return lacking
