"""Field columns of the stores and DataFrames that a program holds."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError, StudyWarning
from die1va_dask.features.fields import FieldFeature, columns_of, field_features
from die1va_dask.inputs.fields.adding import held_features, wanted_features, with_fields
from die1va_dask.inputs.fields.choosing import unseen_categories
from die1va_dask.inputs.fields.naming import Use, find_header, parse_uses, uses_behind
from die1va_dask.inputs.fields.seen import seen_features, unseen_warning
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.tables.text import tidy

Data = TypeVar("Data", xr.Dataset, pd.DataFrame)


def use_columns(X: Data, use: Sequence[str] | str, y: Any = None, tree_ids: Any = None) -> Data:
    """A feature store or DataFrame in which the columns that `use` names are features.

    Text becomes a feature of 1 and 0 for each category. A column that gives the species away is
    refused: a store has its species, and a DataFrame's are `y`.
    """
    uses: list[Use] = parse_uses([use] if isinstance(use, str) else map(str, use))
    if isinstance(X, xr.Dataset):
        return with_fields(X, [*uses_behind(held_features(X)), *uses], None, "the store")
    if not isinstance(X, pd.DataFrame):
        raise InputError("use names columns of a DataFrame or a feature store, and X is neither")
    uses = [each for each in uses if not is_feature_already(X, each)]
    sheet = _sheet_of(X, [each.column for each in uses], y, tree_ids)
    return _encoded(X, sheet, wanted_features(sheet, uses, None))


def columns_for(model: Any, X: Data) -> Data:
    """A feature store or DataFrame with the field features that a fitted classifier reads.

    It may have fewer categories than the training data. One that they lacked is a `StudyWarning`.
    """
    read = list(map(str, model.used_features_))
    if isinstance(X, xr.Dataset):
        sheet, result = Sheet.of_dataset(X, "the store"), with_fields(X, (), read, "the store")
    else:
        sheet = _sheet_of(X, columns_of(field_features(read)), None, None)
        result = _encoded(X, sheet, wanted_features(sheet, (), read))
    seen = seen_features(read, getattr(model, "feature_names_in_", ()), model.provenance_)
    for column, cells in unseen_categories(sheet, seen).items():
        if any(cells):
            text = unseen_warning(column, cells, sheet.trees, seen)
            warnings.warn(text, StudyWarning, stacklevel=2)
    return result


def is_feature_already(frame: pd.DataFrame, use: Use) -> bool:
    """A DataFrame's columns of numbers are features as they stand."""
    types = dict(zip(map(str, frame.columns), frame.dtypes, strict=True))
    header = find_header(use.column, types)
    return header is not None and types[header].kind in "biuf" and not use.as_categories


def _sheet_of(frame: pd.DataFrame, columns: Sequence[str], y: Any, tree_ids: Any) -> Sheet:
    frame = frame.rename(columns=str)
    headers = [find_header(column, frame.columns) for column in columns]
    # If one is missing, the message lists those that are there.
    read = frame.columns if None in headers else headers
    cells = {str(name): _texts(frame[name]) for name in read}
    species = [""] * len(frame) if y is None else _texts(y)
    trees = [""] * len(frame) if tree_ids is None else _texts(tree_ids)
    if not len(species) == len(trees) == len(frame):
        raise InputError(f"y and tree_ids must hold one value for each of the {len(frame)} samples")
    return Sheet("X", [tree or f"row {row}" for row, tree in enumerate(trees)], species, cells)


def _texts(values: Any) -> list[str]:
    return ["" if pd.isna(v) else tidy(str(v)) for v in np.asarray(values, dtype=object).ravel()]


def _encoded(frame: pd.DataFrame, sheet: Sheet, features: Sequence[FieldFeature]) -> pd.DataFrame:
    if not features:
        return frame
    names = [feature.name for feature in features]
    added = pd.DataFrame(sheet.values(features), frame.index, names)
    others = frame.rename(columns=str).drop(columns=list(sheet.columns))
    return pd.concat([others, added], axis=1)
