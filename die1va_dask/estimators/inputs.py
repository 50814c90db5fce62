"""Turning what users hand an estimator, be it an array, a frame or a store, into samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import feature_names, redundant_features
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.arrays import read_matrix

_USUAL = (0.1, 0.5, 0.9)  # Quantiles of the training trees
FLOATS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


def store_array(X: Any) -> Any | None:
    """The `features` array if X is a feature store or that array, else None."""
    if "feature" not in getattr(X, "dims", ()):
        return None
    return (X["features"] if hasattr(X, "data_vars") else X).transpose(..., "feature")


def is_stored(array: Any) -> bool:
    """Whether a store's `features` array is still on disk. An empty one has nothing there."""
    return array.ndim == 2 and array.chunks is not None and array.size > 0


def as_frame(X: Any) -> Any:
    """A store as a frame with its feature names. Anything else is left as it is."""
    if (array := store_array(X)) is None:
        return X
    return pd.DataFrame(read_matrix(array.data), columns=array["feature"].values, copy=False)


def from_store(X: Any, name: str, given: Any) -> Any:
    """What the caller gave, or else the store's own coordinate of that name."""
    array = store_array(X)
    return (
        array[name].values
        if given is None and array is not None and name in array.coords
        else given
    )


def codes(ids: Any, rows: int, what: str) -> np.ndarray:
    """Codes from 0 in order of appearance; -1 where the id is missing or empty."""
    if ids is None:
        return np.full(rows, -1)
    ids = np.asarray(ids, dtype=object)
    if ids.shape != (rows,):
        raise InputError(f"{what} must hold one value for each of the {rows} samples")
    return pd.factorize(pd.Series(ids).replace("", None))[0].astype(np.int64)


def tree_codes(tree_ids: Any, rows: int) -> np.ndarray:
    """A sample without an id is a tree of its own."""
    trees = codes(tree_ids, rows, "tree_ids")
    trees[trees < 0] = trees.max(initial=-1) + 1 + np.arange((trees < 0).sum())
    return trees


def usable_columns(names: Any, count: int) -> np.ndarray:
    """Everything but, among catalogue features, the reciprocals and those built on `DBHqsm`."""
    if names is None or count < 100 or len(set(names).intersection(feature_names())) < 100:
        return np.ones(count, bool)
    redundant = redundant_features()
    return np.array([name not in redundant for name in names])


def _fill_unlabelled(y: Any) -> tuple[Any, np.ndarray | None]:
    """If any label is None, NaN or "": labels that pass validation, and which rows had one."""
    given = np.asarray(y, dtype=object)  # as text, a NaN among names would become "nan"
    labels = pd.Series(given.ravel()).replace("", None)
    labelled = labels.notna().to_numpy()
    if y is None or labelled.all():
        return y, None
    if not labelled.any():
        raise InputError("no sample has a label: each is None, NaN or empty")
    filled = labels.where(labelled, labels[labelled].iloc[0]).infer_objects()
    return filled.to_numpy().reshape(given.shape), labelled


def training_samples(
    estimator: Any, X: Any, y: Any, tree_ids: Any, groups: Any, *, prepares: bool
) -> tuple[Samples, np.ndarray]:
    """The labelled samples and their classes. Records the feature names on the estimator.

    An estimator that `prepares` its data takes gaps, and leaves a store's matrix on disk.
    """
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

    y, tree_ids = from_store(X, "species", y), from_store(X, "tree_id", tree_ids)
    groups = from_store(X, "group", groups)
    gaps = estimator.__sklearn_tags__().input_tags.allow_nan
    checks = FLOATS | {"ensure_all_finite": not gaps, "ensure_min_samples": 2}
    y, labelled = _fill_unlabelled(y)
    if prepares and (array := store_array(X)) is not None and is_stored(array):
        no_rows = pd.DataFrame(np.empty((0, array.shape[1])), columns=array["feature"].values)
        validate_data(estimator, no_rows, y, skip_check_array=True)
        X, y = array.data, column_or_1d(y)
        check_consistent_length(X, y)
    else:
        X, y = validate_data(estimator, as_frame(X), y, **checks)
    trees, groups = tree_codes(tree_ids, len(y)), codes(groups, len(y), "groups")
    if labelled is not None:
        X, y, trees, groups = X[labelled], y[labelled], trees[labelled], groups[labelled]
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"at least two classes are needed, but there is {len(classes)} class")
    names = getattr(estimator, "feature_names_in_", None)
    return Samples(X, labels, trees, groups, usable_columns(names, X.shape[1]), names), classes


def find_columns(wanted: Sequence[int | str], names: Any, count: int, what: str) -> list[int]:
    """Positions of columns that are given by name or by position."""
    positions = {} if names is None else {name: place for place, name in enumerate(names)}
    for column in wanted:
        if column not in (positions if isinstance(column, str) else range(count)):
            raise InputError(f"{what}: there is no feature {column!r}")
    return [positions[column] if isinstance(column, str) else int(column) for column in wanted]


def only_these(samples: Samples, wanted: Sequence[int | str]) -> Samples:
    width = samples.X.shape[1]
    columns = find_columns(wanted, samples.names, width, "columns")
    return replace(samples, usable=np.isin(np.arange(width), columns))


def provenance(X: Any, size_features: Sequence[str] = ()) -> dict[str, Any]:
    """What a store tells of its labelled trees, so that prediction can flag unlike ones."""
    array = store_array(X)
    if array is None or not {"species", "format", "resolution", "height"} <= set(array.coords):
        return {"formats": [], "ranges": {}}
    labelled = array["species"].values != ""
    labelled |= not labelled.any()
    known = [name for name in ("resolution", "height", "point_spacing") if name in array.coords]
    measures = {name: array[name].values[labelled] for name in known}
    for name in size_features:
        measures[name] = read_matrix(array.sel(feature=[name]).data)[labelled, 0]
    origin: dict[str, Any] = {
        "formats": sorted(set(array["format"].values[labelled]) - {""}),
        "ranges": {
            name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for name, values in measures.items()
            if np.isfinite(values).any()
        },
    }
    if "point_spacing" in origin["ranges"]:
        origin["usual_spacing"] = np.nanquantile(measures["point_spacing"], _USUAL).tolist()
    return origin
