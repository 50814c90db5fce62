"""Leaving samples out by rules of the form COLUMN=VALUE, alike for every command."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.study.columns import text_column

_VALUES_SHOWN = 6


def columns_named(rules: Sequence[str]) -> list[str]:
    return [_column_and_value(rule)[0] for rule in rules]


def excluded_by_rule(dataset: xr.Dataset, rules: Sequence[str]) -> dict[str, np.ndarray]:
    """For each rule, a mask of the samples that it is the first to leave out."""
    excluded, kept = {}, np.ones(dataset.sizes["sample"], bool)
    for rule in dict.fromkeys(rules):
        excluded[rule] = _matching(dataset, rule) & kept
        kept &= ~excluded[rule]
        if not kept.any():
            raise InputError(f"exclude: {rule} leaves no tree")
    return excluded


def _matching(dataset: xr.Dataset, rule: str) -> np.ndarray:
    column, value = _column_and_value(rule)
    cells = pd.Series(text_column(dataset, column, "exclude"))
    rows = (cells.str.strip().str.casefold() == value.strip().casefold()).to_numpy()
    if not rows.any():
        known = ", ".join(map(repr, cells.value_counts().index[:_VALUES_SHOWN]))
        raise InputError(f"exclude: no tree has {rule}; the column holds {known}")
    return rows


def _column_and_value(rule: str) -> tuple[str, str]:
    column, equals, value = rule.partition("=")
    if not equals:
        raise InputError(f"exclude takes COLUMN=VALUE, not {rule!r}")
    return column, value
