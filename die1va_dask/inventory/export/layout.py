"""The rows and columns of a table of features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.inputs.contents import meaning_of
from die1va_dask.runtime.arrays import BLOCK, read_matrix, row_blocks
from die1va_dask.study.positions import Positions, find_positions
from die1va_dask.tables.writing import Numbers

FIRST_COLUMNS = ("tree_id", "species", "group", "source")
DICTIONARY_COLUMNS = ("column", "family", "meaning", "unit")

_MEANINGS = {
    "tree_id": "The tree's id, as text.",
    "species": "The species that the labels give. Empty if they give none.",
    "group": "The group of trees that share a fold. Empty if there is none.",
    "source": "The file, or the table's row, that this row or the tree's first model came from.",
    "model": "Which of the tree's models this row is, from 1.",
    "models": "The number of models. Each value is the mean of those in which it is defined.",
    "x": "The position of the stem's base along x, in the coordinates of the data.",
    "y": "The position of the stem's base along y, in the coordinates of the data.",
}


def plain_layout(dataset: xr.Dataset) -> tuple[pd.DataFrame, Numbers]:
    """A row for each sample: `FIRST_COLUMNS`, and then the features."""
    frame = pd.DataFrame({name: dataset[name].values for name in FIRST_COLUMNS})
    return frame, Numbers(dataset["feature"].values.tolist(), row_blocks(dataset["features"].data))


def export_layout(
    dataset: xr.Dataset, each_model: bool
) -> tuple[pd.DataFrame, Numbers, pd.DataFrame]:
    """The leading columns, the features, and the dictionary of both.

    It has positions where they are known, and a row for each tree unless `each_model`.
    """
    frame, (names, blocks) = plain_layout(dataset)
    found = find_positions(dataset, ())
    # A table's coordinates may be features, and then they are there already.
    places = _position_columns(found) if {"x", "y"}.isdisjoint(names) else {}
    frame = frame.assign(**places)
    trees = pd.factorize(frame["tree_id"])[0]
    if trees.max() + 1 < len(trees):
        models = frame.groupby(trees)
        if each_model:
            frame["model"] = models.cumcount() + 1
        else:
            pooling = dict.fromkeys(FIRST_COLUMNS, "first") | dict.fromkeys(places, "mean")
            frame = models.agg(pooling).assign(models=models.size())
            blocks = _tree_means(dataset["features"].data, trees)
    headers = [f"feature_{name}" if name in frame else name for name in names]
    units = dict.fromkeys("xy", "m") if found.measured else {}
    leading = {name: units.get(name, "") for name in frame}
    return frame, Numbers(headers, blocks), _dictionary(dataset, leading, headers)


def _dictionary(dataset: xr.Dataset, leading: dict[str, str], headers: list[str]) -> pd.DataFrame:
    """A row for each `leading` column, which comes with its unit, and then for each feature."""
    rows = [(name, "", _MEANINGS[name], unit) for name, unit in leading.items()]
    names, families = dataset["feature"].values, dataset["family"].values
    every_name = frozenset(names)
    for header, name, family in zip(headers, names, families, strict=True):
        rows.append((header, family, *meaning_of(name, family, every_name)))
    return pd.DataFrame(rows, columns=DICTIONARY_COLUMNS)


def _position_columns(found: Positions) -> dict[str, np.ndarray]:
    """As they were measured, or as the user's columns give them, be that in degrees."""
    is_known = (found.measured or found.columns) and np.isfinite(found.values).any()
    return dict(zip("xy", found.values.T, strict=True)) if is_known else {}


def _tree_means(matrix: Any, trees: np.ndarray) -> Iterator[np.ndarray]:
    """In blocks of whole trees, in the order of their codes, wherever their models stand."""
    order = np.argsort(trees, kind="stable")
    first_places = np.searchsorted(trees[order], trees[order])
    cuts = np.flatnonzero(np.diff(first_places // BLOCK)) + 1
    for rows in np.split(order, cuts):
        block = read_matrix(matrix, rows)
        starts = np.unique(trees[rows], return_index=True)[1]
        yield np.array([_mean_of_defined(models) for models in np.split(block, starts[1:])])


def _mean_of_defined(models: np.ndarray) -> np.ndarray:
    """A value on which the models agree stays exactly that, though a sum would round it."""
    least, most = np.fmin.reduce(models), np.fmax.reduce(models)
    with np.errstate(invalid="ignore"):
        means = np.nansum(models, axis=0) / (~np.isnan(models)).sum(axis=0)
    return np.where(least == most, least, means)
