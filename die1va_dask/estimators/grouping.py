"""Keeping the models of a tree together in the inner folds of other people's estimators."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from die1va_dask.preparation.folds import inner_folds, inner_units, units_per_class, whole_units

_DEFAULT_FOLDS = 5  # what scikit-learn takes `cv=None` for


def keep_trees_whole(
    estimator: Any, labels: np.ndarray, trees: np.ndarray, groups: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """The arguments for `fit` that tell it, or each step of a pipeline, which rows go together.

    A step that takes none, and whose `cv` only counts folds, has it set to such folds, in place.
    """
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{key}": ids
            for name, step in estimator.steps
            if hasattr(step, "fit")
            for key, ids in keep_trees_whole(step, labels, trees, groups, seed).items()
        }
    if has_fit_parameter(estimator, "tree_ids"):
        if groups.max() >= 0 and has_fit_parameter(estimator, "groups"):
            return {"tree_ids": trees, "groups": whole_units(trees, groups)}
        return {"tree_ids": trees}
    units = inner_units(labels, trees, groups)
    if len(np.unique(units)) == len(units) or 1 in units_per_class(labels, units):
        return {}  # nothing to keep together, or no folds that could
    if has_fit_parameter(estimator, "groups"):
        return {"groups": units}
    params = estimator.get_params(deep=False)
    if "cv" in params and isinstance(params["cv"], int | None):
        folds = inner_folds(labels, units, params["cv"] or _DEFAULT_FOLDS, seed)
        held = [folds == fold for fold in np.unique(folds)]
        estimator.set_params(cv=[(np.flatnonzero(~test), np.flatnonzero(test)) for test in held])
    return {}
