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
    """Make features of columns of a field sheet, such as the type of bark.

    A column of text becomes a feature of 1 and 0 for each category, named like
    ``field:bark=rough``. A store's column of numbers becomes one named like ``field:girth``, and a
    DataFrame's is a feature as it stands.

    Parameters
    ----------
    X : DataFrame or feature store
        A store holds the other columns of the labels table that it was made with.
    use : str or list of str
        The columns. Write "form:category" for one whose numbers are codes.
    y : array-like of shape (n_samples,), default=None
        A DataFrame's species, against which the columns are checked. A store has its own.
    tree_ids : array-like of shape (n_samples,), default=None
        For a DataFrame, which rows are models of one tree. A store has its own.

    Returns
    -------
    DataFrame or feature store
        Like `X`, with the new features last, for a classifier's ``fit``. In a DataFrame they take
        the place of their columns.

    Raises
    ------
    InputError
        If a column is missing, empty, unique to each tree, or gives the species away.

    See Also
    --------
    columns_for : Gives new trees the same features.

    Examples
    --------
    >>> import pandas as pd
    >>> from die1va_dask import use_columns
    >>> sheet = pd.DataFrame({"girth": [80, 95, 60, 72], "bark": ["rough", "smooth"] * 2})
    >>> use_columns(sheet, ["bark"])
       girth  field:bark=rough  field:bark=smooth
    0     80               1.0                0.0
    1     95               0.0                1.0
    2     60               1.0                0.0
    3     72               0.0                1.0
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
    """Give new trees the field features that a fitted classifier reads.

    Parameters
    ----------
    model : classifier
        One of this package's, fitted on data with field features, as from `use_columns`.
    X : DataFrame or feature store
        The new trees, with their field columns. They may have fewer categories than the training
        data.

    Returns
    -------
    DataFrame or feature store
        Like `X`, with those features, for the model's ``predict``.

    Raises
    ------
    InputError
        If `X` lacks a field column that the model reads, or has text where it had numbers.

    Warns
    -----
    StudyWarning
        For a category that the training data lacked. It is 0 in every known category.

    Examples
    --------
    In this made-up sheet, most oaks are rough and most beeches smooth.

    >>> import pandas as pd
    >>> from die1va_dask import CompactClassifier, columns_for, use_columns
    >>> species = ["oak"] * 20 + ["beech"] * 20
    >>> bark = ["rough"] * 15 + ["smooth"] * 20 + ["rough"] * 5
    >>> X = use_columns(pd.DataFrame({"bark": bark}), ["bark"], species)
    >>> model = CompactClassifier().fit(X, species)
    >>> new = columns_for(model, pd.DataFrame({"bark": ["smooth", "rough"]}))
    >>> model.predict(new).tolist()
    ['beech', 'oak']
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
