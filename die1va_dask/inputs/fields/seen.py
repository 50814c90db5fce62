"""The categories that a model has seen, and telling of those that it has not."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from die1va_dask.features.fields import FieldFeature, columns_of, field_feature, field_features
from die1va_dask.runtime.arrays import read_matrix
from die1va_dask.tables.text import counted, listing

ABSENT = "absent_categories"
"""In a model's provenance: the categories that only trees outside its training had."""


def absent_categories(training: xr.Dataset) -> list[str]:
    names = training["feature"].values
    places = [p for p, name in enumerate(names) if (f := field_feature(name)) and f.category]
    values = read_matrix(training["features"].data, columns=np.array(places, int))
    return names[places][~(values > 0).any(axis=0)].tolist()


def seen_features(
    read: Iterable[str], offered: Iterable[str], provenance: Mapping[str, Any]
) -> list[FieldFeature]:
    """Of the columns that a model reads any feature of, all that its training trees had."""
    columns, absent = columns_of(field_features(read)), provenance.get(ABSENT, ())
    return [f for f in field_features(offered) if f.column in columns and f.name not in absent]


def unseen_warning(
    column: str, cells: np.ndarray, trees: Sequence[str], seen: Iterable[FieldFeature]
) -> str:
    """`cells` holds each row's unseen category, or nothing."""
    count = len({tree for tree, cell in zip(trees, cells, strict=True) if cell})
    unseen = listing(map(repr, sorted(set(map(str, cells)) - {""})))
    known = listing((repr(each.category) for each in seen if each.column == column), 12)
    return (
        f"The model never saw the {column} of {counted(count, 'tree')}: {unseen}. It takes that "
        f"for none of those it knows ({known}), so check the spelling, and doubt these names."
    )
