"""What models that never saw a tree say of it, be the tree labelled or not.

The mistakes on labelled trees tell what to expect of the others only if both are judged alike. So
all are judged by the models of the folds. The model of all trees leans in ways that none shows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import pool
from die1va_dask.errors import InputError
from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.runtime.arrays import row_blocks
from die1va_dask.study.cohort import groups_of
from die1va_dask.study.folder import RunFolder, scratch_folder
from die1va_dask.study.positions import find_positions
from die1va_dask.study.running import run_study
from die1va_dask.study.study import Study

_MIXED = (
    "Most trees to be named share a group with labelled ones, so the expected accuracy and the "
    "totals come from folds that do not keep groups whole."
)
_GROUPS_UNKNOWN = (
    "The expected accuracy is for groups that have no labels, and too low for others. Give the "
    "trees to be named their groups too."
)


class Opinions(NamedTuple):
    probabilities: pd.DataFrame
    """The stand's trees by the model's species."""
    in_study: np.ndarray
    """A mask of the trees that were trained on."""
    notes: list[str]

    @property
    def held_out(self) -> pd.DataFrame:
        return self.probabilities[self.in_study]


def fold_opinions(study: Study, folder: RunFolder, cube: xr.Dataset, stand: xr.Dataset) -> Opinions:
    """Of the first method. `folder` and `cube` hold the finished `study`."""
    unlabelled = stand["species"].values == ""
    if study.cohort.groups.max() < 0 or not unlabelled.any():
        return _opinions(study, folder, cube, stand, [])
    groups = _groups_if_known(study, stand)
    with_labelled = np.isin(groups, groups[~unlabelled]) & (groups != "")
    if with_labelled[unlabelled].mean() <= 0.5:
        unknown = np.mean(groups[unlabelled] == "") > 0.5
        return _opinions(study, folder, cube, stand, [_GROUPS_UNKNOWN] if unknown else [])
    # The final model has seen these trees' neighbours, so a fair test lets the folds see theirs.
    mixed = _without_groups(study)
    with scratch_folder() as other_folder:
        other_folder.accept(mixed, overwrite=False)
        other_cube = run_study(mixed, other_folder, saves_cube=False)
        if error := other_cube["error"].values[0]:
            raise InputError(f"{mixed.methods[0].name} failed: {error}")
        return _opinions(mixed, other_folder, other_cube, stand, [_MIXED])


def _groups_if_known(study: Study, stand: xr.Dataset) -> np.ndarray:
    options = study.cohort.options
    try:
        return groups_of(stand, find_positions(stand, options.position).metres, options)
    except InputError:  # Only the labelled trees need have a position, or an id of the pattern.
        return np.full(stand.sizes["sample"], "", object)


def _without_groups(study: Study) -> Study:
    dataset = study.cohort.dataset
    no_groups = "sample", np.full(dataset.sizes["sample"], "", object)
    return replace(
        study,
        cohort=replace(study.cohort, dataset=dataset.assign_coords(group=no_groups)),
        methods=study.methods[:1],
        design=study.design.model_copy(update={"split": "stratified"}),
    )


def _opinions(
    study: Study, folder: RunFolder, cube: xr.Dataset, stand: xr.Dataset, notes: list[str]
) -> Opinions:
    ids = pd.Index(stand["tree_id"].values).unique()
    of_models = cube["probability"].isel(method=0).mean("repeat").transpose("sample", "species")
    places = ids.get_indexer(cube["tree_id"].values)
    held_out = of_models.to_pandas().astype(float).groupby(places).mean()
    in_study = np.isin(np.arange(len(ids)), held_out.index)
    probabilities = _dealt_out(study, folder, stand, ~in_study)
    probabilities[held_out.index] = held_out
    return Opinions(pd.DataFrame(probabilities, columns=study.cohort.classes), in_study, notes)


def _dealt_out(
    study: Study, folder: RunFolder, stand: xr.Dataset, wanted: np.ndarray
) -> np.ndarray:
    """Trees by species. In each repetition, one fold's model judges each `wanted` tree."""
    trees = tree_codes(stand["tree_id"].values, stand.sizes["sample"])
    summed = np.zeros((len(trees), len(study.cohort.classes)))
    for _, fold, record in folder.finished(study.methods[0]):
        if len(rows := np.flatnonzero(wanted[trees] & (trees % study.folds == fold))):
            ensemble = record.kept_model()
            blocks = row_blocks(stand["features"].data, ensemble.scaling.columns, rows)
            summed[rows] += np.concatenate([ensemble.judge(raw)[0] for raw in blocks])
    return pool(summed, trees) / study.design.repeats
