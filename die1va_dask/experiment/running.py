"""From a workflow to a finished run folder."""

from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr
from dask.base import tokenize

from die1va_dask.experiment.cohort import select_cohort
from die1va_dask.experiment.execution import run_study
from die1va_dask.experiment.folder import RunFolder
from die1va_dask.experiment.generated import Generated
from die1va_dask.experiment.inputs.loading import load_data
from die1va_dask.experiment.inputs.notes import announce
from die1va_dask.experiment.names import FEATURES_NAME
from die1va_dask.experiment.study import Study
from die1va_dask.experiment.workflow import Workflow, with_size_baseline
from die1va_dask.qsm.finding import find_files
from die1va_dask.runtime.runner import journaling
from die1va_dask.store.features import FEATURE_STORE, open_features, write_features
from die1va_dask.store.schema import stored_kind


def plan_study(workflow: Workflow, dataset: xr.Dataset) -> Study:
    cohort = select_cohort(dataset, workflow.cohort)
    choices = with_size_baseline(workflow.methods, cohort)
    study = Study(cohort, [choice.for_cohort(cohort) for choice in choices], workflow.design)
    study.check()
    return study


def run_workflow(workflow: Workflow, folder: RunFolder, overwrite: bool) -> xr.Dataset:
    """Features of QSMs stay in the folder, and serve again while the files are unchanged."""
    kept, fingerprint = folder.path / FEATURES_NAME, _fingerprint(workflow)
    dataset = open_features(kept) if stored_kind(kept) == FEATURE_STORE.kind else None
    if fresh := dataset is None or dataset.attrs.get("fingerprint") != fingerprint:
        with journaling(folder.extraction_journal(fingerprint)):
            dataset = load_workflow_data(workflow, folder.path)
    assert dataset is not None
    announce(dataset)
    study = plan_study(workflow, dataset)
    folder.accept(study, overwrite)
    if fresh and fingerprint and dataset.attrs["origin"] == "qsm":
        write_features(dataset.assign_attrs(fingerprint=fingerprint), kept, overwrite=True)
    folder.drop_extraction_journals()
    del dataset
    return run_study(study, folder)


def load_workflow_data(workflow: Workflow, folder: Path | None = None) -> xr.Dataset:
    """Generated data is written below `folder`, where the report can find the trees."""
    if not isinstance(workflow.data, Generated):
        return load_data(workflow.data, workflow.inputs)
    with TemporaryDirectory() as scratch:
        place = Path(folder or scratch) / f"generated-{tokenize(workflow.data.model_dump())[:8]}"
        return load_data(*workflow.data.write(place))


def _fingerprint(workflow: Workflow) -> str:
    """Changes with any input file or reading option. Empty for a store, which needs no copy."""
    if isinstance(workflow.data, Generated):
        return tokenize(workflow.data.model_dump(), version("die1va-dask"))
    if any(map(stored_kind, workflow.data)):
        return ""
    labels = [workflow.inputs.labels] if workflow.inputs.labels else []
    files = [file for file in (*find_files(workflow.data), *labels) if file.exists()]
    stamps = [(str(file.resolve()), (s := file.stat()).st_size, s.st_mtime_ns) for file in files]
    return tokenize(stamps, workflow.inputs.model_dump_json(), version("die1va-dask"))
