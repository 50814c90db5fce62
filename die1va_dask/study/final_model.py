"""Fitting one model on all trees of a cohort."""

from dataclasses import replace

import numpy as np

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.compact.classifier import CompactClassifier
from die1va_dask.estimators.inputs import provenance
from die1va_dask.features.fields import field_features
from die1va_dask.inputs.fields.seen import ABSENT, absent_categories
from die1va_dask.study.cohort import Cohort


def fit_model(cohort: Cohort, estimator: StagedClassifier) -> StagedClassifier:
    samples = cohort.samples
    classes, labels = np.unique(cohort.classes[samples.labels], return_inverse=True)
    sizes = cohort.sizes.columns.tolist() if cohort.options.size else []
    origin = provenance(cohort.dataset, sizes)
    if absent := absent_categories(cohort.dataset):
        origin[ABSENT] = absent
    samples = replace(samples, labels=labels)
    model = estimator.fit_samples(samples, classes, origin, cohort.dataset["tree_id"].values)
    if isinstance(model, CompactClassifier):
        model.measure_points(samples)
    # The next sheet may have another unit. Only the columns that were chosen are asked of it.
    read = field_features(map(str, model.used_features_))
    if numbers := [feature.name for feature in read if feature.category is None]:
        model.provenance_["ranges"] |= provenance(cohort.dataset, numbers)["ranges"]
    return model
