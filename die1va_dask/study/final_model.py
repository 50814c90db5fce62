"""Fitting one model on all trees of a cohort."""

from dataclasses import replace

import numpy as np

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.compact.classifier import CompactClassifier
from die1va_dask.estimators.compact.points import measured
from die1va_dask.estimators.inputs import provenance
from die1va_dask.study.cohort import Cohort


def fit_model(cohort: Cohort, estimator: StagedClassifier) -> StagedClassifier:
    samples = cohort.samples
    classes, labels = np.unique(cohort.classes[samples.labels], return_inverse=True)
    sizes = cohort.sizes.columns.tolist() if cohort.options.size else []
    origin = provenance(cohort.dataset, sizes)
    if "point_spacing" in cohort.dataset:
        spacings = cohort.dataset["point_spacing"].values
        origin["usual_spacing"] = np.nanquantile(spacings, [0.1, 0.5, 0.9]).tolist()
    samples = replace(samples, labels=labels)
    model = estimator.fit_samples(samples, classes, origin)
    if isinstance(model, CompactClassifier):
        model.points_ = measured(model, samples)
    return model
