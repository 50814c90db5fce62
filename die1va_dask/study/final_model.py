"""Fitting one model on all trees of a cohort."""

from dataclasses import replace

import numpy as np

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.inputs import provenance
from die1va_dask.study.cohort import Cohort


def fit_model(cohort: Cohort, estimator: StagedClassifier) -> StagedClassifier:
    samples = cohort.samples
    classes, labels = np.unique(cohort.classes[samples.labels], return_inverse=True)
    sizes = cohort.sizes.columns.tolist() if cohort.options.size else []
    origin = provenance(cohort.dataset, sizes)
    return estimator.fit_samples(replace(samples, labels=labels), classes, origin)
