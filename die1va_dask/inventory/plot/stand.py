"""The trees that an inventory counts, with where they stand and how large they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.inventory.plot.places import to_utm
from die1va_dask.inventory.plot.sizes import tree_sizes
from die1va_dask.study.cohort import repeats_among, ruled_out, sampled_features
from die1va_dask.study.positions import find_positions
from die1va_dask.study.settings import CohortOptions
from die1va_dask.tables.text import counted


@dataclass(frozen=True)
class Stand:
    dataset: xr.Dataset
    """The models of all its trees, labelled or not."""
    per_tree: pd.DataFrame
    """`x`, `y`, the sizes and `same_as`, in the order in which the trees first appear."""
    features: np.ndarray
    """Trees by a sample of the features."""
    notes: list[str]
    warnings: list[str]


def select_stand(
    dataset: xr.Dataset, options: CohortOptions, size_columns: Mapping[str, str | None]
) -> Stand:
    """What the user leaves out of the study is not counted either."""
    kept, notes = np.ones(dataset.sizes["sample"], bool), []
    ids = dataset["tree_id"].values
    for reason, rows in ruled_out(dataset, options).items():
        if lost := set(ids[kept & rows]) - set(ids[kept & ~rows]):
            notes.append(f"Not counted: {counted(len(lost), 'tree')} with {reason}.")
        kept &= ~rows
    dataset = dataset if kept.all() else dataset.isel(sample=kept)
    sizes = tree_sizes(dataset, size_columns, options.size)
    places, system = _places(dataset, options.position, notes)
    if system is not None:
        dataset = dataset.assign(crs=("sample", np.full(len(places), system, object)))
    trees = tree_codes(dataset["tree_id"].values, dataset.sizes["sample"])
    per_tree = pd.DataFrame(places, columns=["x", "y"]).join(sizes.values).groupby(trees).mean()
    first_models = np.unique(trees, return_index=True)[1]
    per_tree["same_as"] = _earlier_copies(dataset, first_models)
    features = sampled_features(dataset, first_models)
    return Stand(dataset, per_tree, features, notes + sizes.notes, sizes.warnings)


def _places(
    dataset: xr.Dataset, columns: Sequence[str], notes: list[str]
) -> tuple[np.ndarray, str | None]:
    """Samples by x and y in metres, and their coordinate system unless that is the scans'."""
    found = find_positions(dataset, columns)
    if found.measured:
        return found.values, None
    if not found.in_degrees:
        if found.columns:
            notes.append("Positions are from the columns {!r} and {!r}.".format(*found.columns))
        return found.values, ""
    metres, system = to_utm(found.values)
    longitude, latitude = found.columns
    notes.append(
        f"Positions are in {system.name}, from the longitudes in {longitude!r} and the latitudes "
        f"in {latitude!r}."
    )
    return metres, system.to_string()


def _earlier_copies(dataset: xr.Dataset, first_models: np.ndarray) -> np.ndarray:
    """For each tree, the id of an earlier one that seems to be the same tree, or else nothing."""
    ids = pd.Series(dataset["tree_id"].values[first_models])
    sets = repeats_among(dataset, first_models)
    earliest = ids.groupby(sets).transform("first")
    return np.where((sets >= 0) & (earliest != ids), earliest, "")
