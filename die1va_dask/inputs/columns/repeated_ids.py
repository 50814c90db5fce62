"""Refusing to pool rows by an id column that was only guessed, where its ids repeat."""

from pathlib import Path

import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import names_a_plot


def refuse_repeated_ids(dataset: xr.Dataset, path: Path) -> None:
    """Rows that share a guessed id may be one tree, or trees numbered afresh in every plot."""
    trees = len(set(dataset["tree_id"].values))
    if trees < dataset.sizes["sample"] and (column := dataset.attrs["id_column"]):
        raise InputError(
            f"the {dataset.sizes['sample']:,} rows of {path} look like repeated models of "
            f"{trees:,} trees: if rows that share {column!r} are one tree, add --id {column}"
        )


def refuse_ids_across_places(dataset: xr.Dataset, path: Path) -> None:
    """Refuse to pool rows by a guessed id column whose numbers start again in every plot."""
    trees, column = dataset["tree_id"].values, dataset.attrs["id_column"]
    for name, cells in zip(dataset["field"].values, dataset["fields"].values.T, strict=True):
        if column and names_a_plot(name):
            places = pd.Series(cells).where(cells != "").groupby(trees).nunique()
            if places.max() > 1:
                raise InputError(
                    f"{path}: the rows of tree {places.idxmax()!r} differ in {name!r}: give "
                    f"different trees different ids or, if they are one tree, add --id {column}"
                )
