"""What loaded data hold, whichever source they came from."""

from functools import cache

import numpy as np
import xarray as xr

from die1va_dask.features.catalogue import describe, feature_names, shape_feature_names
from die1va_dask.features.fields import FIELD, field_feature
from die1va_dask.features.vocabulary import NO_UNIT

RATIO = "ratio"
"""The family of a feature that is one of the user's columns divided by another."""

OWN_COLUMNS = ("species", "group", "tree_id", "format")
"""The variables of a feature store that options can name as columns."""


def column_names(dataset: xr.Dataset) -> list[str]:
    """All that options can name: the field data, `OWN_COLUMNS` and the features, in that order."""
    return [*dataset["field"].values, *OWN_COLUMNS, *dataset["feature"].values]


def built_on(names: np.ndarray, columns: set[str]) -> np.ndarray:
    """Which of a table's features are one of `columns`, or a ratio with one of them."""
    parts = ({*name.split("/", 1), *name.rsplit("/", 1)} for name in names)
    return np.array([not columns.isdisjoint(own) for own in parts], bool)


def from_columns(families: np.ndarray) -> np.ndarray:
    """Which features are the user's own columns or their ratios, and were not measured here."""
    return np.isin(families, ["column", RATIO, FIELD])


@cache
def _catalogue() -> frozenset[str]:
    return frozenset(feature_names() + shape_feature_names())


def meaning_of(name: str, family: str, columns: frozenset[str]) -> tuple[str, str]:
    """Words and a unit for one of the features `columns`. Of a table's own we know neither."""
    if family == RATIO:
        for cut in (place for place, letter in enumerate(name) if letter == "/"):
            if {name[:cut], name[cut + 1 :]} <= columns:
                return f"{name[:cut]}, divided by {name[cut + 1 :]}.", ""
    elif field_feature(name) or (family != "column" and name in _catalogue()):
        description = describe(name)
        return description.text, description.unit.replace(NO_UNIT, "")
    return "", ""
