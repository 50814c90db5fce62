"""What loaded data hold, whichever source they came from."""

import numpy as np
import xarray as xr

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
    return np.isin(families, ["column", RATIO])
