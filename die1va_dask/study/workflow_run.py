"""From a workflow to a finished run folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr
from dask.base import tokenize

from die1va_dask.inputs.generated import Generated
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.notes import announce
from die1va_dask.inputs.options import InputOptions
from die1va_dask.study.cohort import select_cohort
from die1va_dask.study.folder import Reporter, RunFolder
from die1va_dask.study.running import run_study
from die1va_dask.study.study import Study
from die1va_dask.study.workflow import Workflow, with_size_baseline


def plan_study(workflow: Workflow, dataset: xr.Dataset) -> Study:
    cohort = select_cohort(dataset, workflow.cohort)
    choices = with_size_baseline(workflow.methods, cohort)
    study = Study(cohort, [choice.for_cohort(cohort) for choice in choices], workflow.design)
    study.check()
    return study


def run_workflow(
    workflow: Workflow, folder: RunFolder, overwrite: bool, report: Reporter | None = None
) -> xr.Dataset:
    study = plan_study(workflow, load_into_run(workflow, folder))
    folder.accept(study, overwrite)
    return run_study(study, folder, report=report)


def load_into_run(workflow: Workflow, folder: RunFolder) -> xr.Dataset:
    """All the data, labelled or not. Features that must be measured are kept in the folder."""
    if isinstance(workflow.data, Generated):
        # Below the run's folder, where the report can find the trees.
        place = folder.path / f"generated-{tokenize(workflow.data.model_dump())[:8]}"
        if not place.exists():
            folder.provisional.append(place)
        paths, options = _generated(workflow, workflow.data, place)
    else:
        paths, options = workflow.data, workflow.inputs
    announce(dataset := folder.load(paths, options), findings_follow=True)
    return dataset


def load_workflow_data(workflow: Workflow) -> xr.Dataset:
    """In memory, and without leaving anything behind."""
    if not isinstance(workflow.data, Generated):
        return load_data(workflow.data, workflow.inputs)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return load_data(*_generated(workflow, workflow.data, Path(scratch, "data")))


def _generated(workflow: Workflow, data: Generated, place: Path) -> tuple[list[Path], InputOptions]:
    paths, options = data.write(place)
    return paths, options.model_copy(update={"families": workflow.inputs.families})
