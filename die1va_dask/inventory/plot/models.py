"""The models behind an inventory: the one that names trees, and those of the folds."""

import numpy as np
import xarray as xr
from dask.base import tokenize
from sklearn.base import clone

from die1va_dask.analysis.metrics import pool
from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.inventory.plot.folder import MODEL_NAME, InventoryFiles
from die1va_dask.runtime.arrays import row_blocks
from die1va_dask.store.model import Fitted, load_fitted, save_model
from die1va_dask.study.final_model import fit_model
from die1va_dask.study.folder import RunFolder
from die1va_dask.study.study import Study


def fold_probabilities(study: Study, folder: RunFolder, dataset: xr.Dataset) -> np.ndarray:
    """Trees by species. In each repetition, the trees are dealt out among the folds' models.

    So a tree that is not in the study is judged just as a held-out one is, and the mistakes on
    those tell what to expect. The model of all trees leans in ways of its own, which none shows.
    """
    trees = tree_codes(dataset["tree_id"].values, dataset.sizes["sample"])
    summed = np.zeros((len(trees), len(study.cohort.classes)))
    for _, fold, record in folder.finished(study.methods[0]):
        if len(rows := np.flatnonzero(trees % study.folds == fold)):
            ensemble = record.kept_model()
            blocks = row_blocks(dataset["features"].data, ensemble.scaling.columns, rows)
            summed[rows] += np.concatenate([ensemble.judge(raw)[0] for raw in blocks])
    return pool(summed, trees) / study.design.repeats


def model_of_study(study: Study, files: InventoryFiles) -> tuple[Fitted, str]:
    """The first method on all labelled trees, as `die1va fit` gives it, and a digest of both."""
    method, cohort = study.methods[0], study.cohort
    ids = cohort.dataset["tree_id"].values.tolist()
    fitted_on = tokenize(study.fits_digest(method), cohort.options.model_dump(), ids)
    if (path := files.saved_model(fitted_on)) is None:
        estimator = clone(method.estimator)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=estimator.random_state or study.design.seed)
        save_model(fit_model(cohort, estimator), path := files.draft(MODEL_NAME))
    return load_fitted(path), fitted_on
