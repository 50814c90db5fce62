"""The numbers behind the report, as data frames. Shares run from 0 to 1."""

from die1va_dask.report.tables.accuracy import (
    confusion_table,
    methods_table,
    repetitions_table,
    species_table,
    strata_table,
)
from die1va_dask.report.tables.comparison import comparison_table
from die1va_dask.report.tables.features import families_table, features_table, traits_table
from die1va_dask.report.tables.trees import calibration_table, left_out_table, trees_table

__all__ = [
    "calibration_table",
    "comparison_table",
    "confusion_table",
    "families_table",
    "features_table",
    "left_out_table",
    "methods_table",
    "repetitions_table",
    "species_table",
    "strata_table",
    "traits_table",
    "trees_table",
]
