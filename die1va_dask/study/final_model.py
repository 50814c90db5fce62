"""Fitting one model on all trees of a cohort."""

import numpy as np

from die1va_dask.estimators.base import PlannedClassifier
from die1va_dask.runtime.arrays import read_matrix
from die1va_dask.study.cohort import Cohort


def fit_model(cohort: Cohort, estimator: PlannedClassifier) -> PlannedClassifier:
    data = cohort.dataset.copy()
    data["features"].data = read_matrix(cohort.samples.X)
    if data["excluded"].any():
        asked_for = data["feature"].isin(list(estimator.preparation().columns or ())).values
        data = data.isel(feature=cohort.samples.usable | asked_for)
    named = cohort.sizes.columns if cohort.options.size else []
    sizes = [name for name in named if name in data["feature"]]
    groups = np.where(cohort.samples.groups < 0, "", cohort.samples.groups.astype(str))
    return estimator.fit(data.assign_attrs(size_features=sizes), groups=groups)
