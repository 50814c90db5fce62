"""Fitted objects as a JSON tree of known types and two pools of numbers, and back."""

import dataclasses
import inspect
from typing import Any

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.scoring.foreign import named_classifier
from die1va_dask.store.saved_types import saved_type

_ARRAY_KINDS = {"f": "floats", "i": "integers", "u": "integers", "b": "integers"}


class Encoder:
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
        if type(value) is saved_type(name):
            if hasattr(value, "get_params"):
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


def decode(node: Any, pools: dict[str, np.ndarray]) -> Any:
    match node:
        case {"pool": pool, "start": start, "shape": shape, "dtype": dtype}:
            return pools[pool][start : start + int(np.prod(shape))].reshape(shape).astype(dtype)
        case {"objects": items}:
            return np.array(items, dtype=object)
        case {"list": items}:
            return [decode(item, pools) for item in items]
        case {"tuple": items}:
            return tuple(decode(item, pools) for item in items)
        case {"dict": pairs}:
            return {decode(key, pools): decode(item, pools) for key, item in pairs}
        case {"fields": encoded}:
            fields = {name: decode(value, pools) for name, value in encoded.items()}
            if "type" in node:
                if (kind := saved_type(node["type"])) is None:
                    raise LookupError(f"no part of a model is a {node['type']}")
                return kind(**fields)
            return named_classifier(node["scikit-learn"], fields)
    return node
