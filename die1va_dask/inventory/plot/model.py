"""The model that names an inventory's trees."""

from dask.base import tokenize
from sklearn.base import clone

from die1va_dask.inventory.plot.folder import MODEL_NAME, InventoryFiles
from die1va_dask.store.model import Fitted, load_fitted, save_model
from die1va_dask.study.final_model import fit_model
from die1va_dask.study.study import Study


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
