"""Saved models: a JSON tree of known types, and their arrays. Loading runs no code from them."""

import dataclasses
import inspect
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from die1va_dask.errors import InputError
from die1va_dask.estimators.base import PlannedClassifier
from die1va_dask.estimators.registry import MODEL_PARTS, saved_type
from die1va_dask.features.catalogue import CATALOGUE_VERSION
from die1va_dask.scoring.foreign import named_classifier
from die1va_dask.store.outputs import claim_output, replacing
from die1va_dask.store.schema import Schema, Variable

MODEL = Schema(
    "model",
    1,
    (
        Variable("structure", ("one",), "text", "the estimator and its fitted state, as JSON"),
        Variable("floats", ("float",), "float", "every array of floats, end to end"),
        Variable("integers", ("integer",), "int", "every array of integers, end to end"),
    ),
)

_FITTED = (
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "ensemble_",
    "n_candidates_",
    "provenance_",
)
_ARRAY_KINDS = {"f": "floats", "i": "integers", "u": "integers", "b": "integers"}


def save_model(model: PlannedClassifier, path: Path | str, *, overwrite: bool = False) -> None:
    """Save one of this package's fitted classifiers as a zarr store."""
    if not isinstance(model, PlannedClassifier):
        raise InputError(f"only die1va's own classifiers can be saved, not {type(model).__name__}")
    check_is_fitted(model)
    claim_output(path, MODEL.kind, overwrite)
    writer = _Writer()
    fitted = {name: writer.encode(getattr(model, name)) for name in _FITTED if hasattr(model, name)}
    estimator = writer.encode(model)
    arrays = {name: np.concatenate(parts) for name, parts in writer.pools.items()}
    structure = json.dumps({"estimator": estimator, "fitted": fitted, "digest": _digest(arrays)})
    attrs = {"catalogue_version": CATALOGUE_VERSION, "species": list(map(str, model.classes_))}
    with replacing(path) as draft:
        MODEL.save(MODEL.build({"structure": [structure], **arrays}, attrs), draft)


def load_model(path: Path | str) -> PlannedClassifier:
    """The classifier as it was saved, ready to predict."""
    store = MODEL.open(path)
    if store.attrs.get("catalogue_version") != CATALOGUE_VERSION:
        raise InputError(
            f"{path} was fitted on another version of the features: upgrade die1va-dask"
        )
    try:
        pools = {name: store[name].values for name in ("floats", "integers")}
        saved = json.loads(store["structure"].item())
        if saved["digest"] != _digest(pools):
            raise ValueError("its arrays are not those that were saved")
        model = _decode(saved["estimator"], pools)
        for name in saved["fitted"].keys() & _FITTED:
            setattr(model, name, _decode(saved["fitted"][name], pools))
        model.ensemble_.judge(np.zeros((1, len(model.used_features_))))
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return model


def _digest(pools: dict[str, np.ndarray]) -> int:
    """zarr reads a lost chunk as zeros, without a word."""
    return zlib.crc32(b"".join(pools[name].tobytes() for name in sorted(pools)))


class _Writer:
    def __init__(self) -> None:
        self.pools: dict[str, Any] = {"floats": [np.zeros(1)], "integers": [np.zeros(1, np.int64)]}
        self._ends = {"floats": 1, "integers": 1}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.random.RandomState):
            return None
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": list(map(self.encode, value))}
        if isinstance(value, dict):
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        name = type(value).__name__
        if name in MODEL_PARTS and type(value) is saved_type(name):
            if isinstance(value, BaseEstimator):
                return {"type": name, "fields": self._fields(value.get_params(deep=False))}
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"type": name, "fields": self._fields(fields)}
        if type(value).__module__.startswith("sklearn.") and hasattr(value, "predict"):
            params = value.get_params(deep=False)
            named_classifier(name, params)
            defaults = inspect.signature(type(value)).parameters
            given = {key: v for key, v in params.items() if repr(v) != repr(defaults[key].default)}
            return {"scikit-learn": name, "fields": self._fields(given)}
        raise InputError(f"a model that holds a {name} cannot be saved as data")

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in fields.items()}

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind not in _ARRAY_KINDS:
            return {"objects": [self.encode(item) for item in array.tolist()]}
        pool = _ARRAY_KINDS[array.dtype.kind]
        start, self._ends[pool] = self._ends[pool], self._ends[pool] + array.size
        self.pools[pool].append(array.ravel().astype(self.pools[pool][0].dtype))
        return {"pool": pool, "start": start, "shape": array.shape, "dtype": array.dtype.name}


def _decode(node: Any, pools: dict[str, np.ndarray]) -> Any:
    match node:
        case {"pool": pool, "start": start, "shape": shape, "dtype": dtype}:
            return pools[pool][start : start + int(np.prod(shape))].reshape(shape).astype(dtype)
        case {"objects": items}:
            return np.array(items, dtype=object)
        case {"list": items}:
            return [_decode(item, pools) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, pools) for item in items)
        case {"dict": pairs}:
            return {_decode(key, pools): _decode(item, pools) for key, item in pairs}
        case {"fields": encoded}:
            fields = {name: _decode(value, pools) for name, value in encoded.items()}
            if "type" in node:
                return saved_type(node["type"])(**fields)
            return named_classifier(node["scikit-learn"], fields)
    return node
