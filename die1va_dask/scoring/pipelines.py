"""Looking inside a user's classifier: what picks its columns, and what takes row weights."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter


def may_read_names(classifier: Any) -> bool:
    """Whether a step might pick columns by name. The others get arrays, which are faster."""
    return any(
        isinstance(part, ColumnTransformer | FunctionTransformer)
        or not type(part).__module__.startswith("sklearn.")
        for part in _parts(classifier)
        if hasattr(part, "transform")
    )


def without_columns(classifier: Any, absent: Collection[str]) -> Any:
    """A copy whose column transformers no longer ask for the `absent` names."""

    def present(columns: Any) -> Any:
        if isinstance(columns, str):
            return [] if columns in absent else columns
        return [name for name in columns if name not in absent] if np.ndim(columns) else columns

    classifier = clone(classifier)
    for part in _parts(classifier):
        if isinstance(part, ColumnTransformer):
            part.transformers = [(*step, present(columns)) for *step, columns in part.transformers]
    return classifier


def picks_nothing(classifier: Any, table: Any, labels: np.ndarray) -> bool:
    """Whether the steps of a pipeline, or of a search around one, leave no column of `table`."""
    pipeline = next((part for part in _parts(classifier) if isinstance(part, Pipeline)), None)
    for _, step in pipeline.steps[:-1] if pipeline else ():
        if hasattr(step, "fit_transform"):
            table = clone(step).fit_transform(table, labels)
            if not table.shape[1]:
                return True
    return False


def weight_parameter(classifier: Any) -> str | None:
    """The name under which `fit` takes a weight for each row, if it does."""
    if isinstance(classifier, Pipeline):
        name, last = classifier.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(classifier, "sample_weight") else None


def _parts(classifier: Any) -> list[Any]:
    return [classifier, *classifier.get_params().values()]
