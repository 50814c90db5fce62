"""Putting field features beside those that were measured."""

from collections.abc import Iterable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from die1va_dask.features.fields import FIELD, FieldFeature, field_features
from die1va_dask.inputs.fields.choosing import choose_features, require_features
from die1va_dask.inputs.fields.naming import Use
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.store.features import FEATURE_STORE
from die1va_dask.tables.text import counted, grouped, listing

_NOTE = "Features from field columns"


def held_features(dataset: xr.Dataset) -> list[FieldFeature]:
    return field_features(dataset["feature"].values[dataset["family"].values == FIELD])


def wanted_features(
    sheet: Sheet, uses: Iterable[Use], required: Sequence[str] | None
) -> list[FieldFeature]:
    """The field features among those `required`, as by a model, or else those that `uses` give."""
    if required is None:
        return choose_features(sheet, uses)
    require_features(sheet, features := field_features(required))
    return features


def with_fields(
    dataset: xr.Dataset, uses: Iterable[Use], required: Sequence[str] | None, holder: object
) -> xr.Dataset:
    """The dataset with the `wanted_features` of its `fields`, in place of any that it had."""
    sheet = Sheet.of_dataset(dataset, holder)
    if not (features := wanted_features(sheet, uses, required)):
        return dataset
    names, families = dataset["feature"].values, dataset["family"].values
    replaced = (families == FIELD) | np.isin(names, [feature.name for feature in features])
    if replaced.any():
        dataset = dataset.isel(feature=~replaced)
    described, values = describe_fields(dataset.drop_vars("features"), features)
    matrix = _side_by_side(dataset["features"].data, values)
    described = described.assign(FEATURE_STORE.build({"features": matrix}, {}).data_vars)
    described.encoding = dataset.encoding
    return described


def describe_fields(
    description: xr.Dataset, features: Sequence[FieldFeature]
) -> tuple[xr.Dataset, np.ndarray]:
    """A store without its matrix, with `features` last; and their values, from its `fields`."""
    if not features:
        return description, np.empty((description.sizes["sample"], 0))
    sheet = Sheet.of_dataset(description, "")
    values = sheet.values(features)
    arrays = {
        "feature": [*description["feature"].values, *(feature.name for feature in features)],
        "family": [*description["family"].values, *[FIELD] * len(features)],
    }
    notes = [note for note in description.attrs.get("notes", ()) if not note.startswith(_NOTE)]
    notes.append(_note(sheet, features, values))
    added = FEATURE_STORE.build(arrays, {}).coords
    return description.drop_dims("feature").assign_coords(added).assign_attrs(notes=notes), values


def _note(sheet: Sheet, features: Sequence[FieldFeature], values: np.ndarray) -> str:
    parts, trees = [], np.array(sheet.trees, object)
    for column, places in grouped(range(len(features)), lambda p: features[p].column).items():
        # Listed, so that a slip or a second spelling shows.
        categories = [features[place].category for place in places]
        kind = "numbers" if None in categories else f"categories: {listing(categories, 12)}"
        blank = set(trees[np.isnan(values[:, places[0]])])
        gaps = f"; blank for {counted(len(blank), 'tree')}" if blank else ""
        if blank and len(set(sheet.categories(sheet.header(column) or column)) - {""}) == 1:
            gaps += ", and alike for the others: if a blank means no, write that"
        parts.append(f"{column} ({kind}{gaps})")
    return f"{_NOTE}: {', '.join(parts)}"


def _side_by_side(matrix: Any, values: np.ndarray) -> Any:
    """A matrix on disk stays there."""
    if isinstance(matrix, np.ndarray) or not matrix.shape[1]:
        return np.hstack([matrix, values])
    # As a task, since an array in the graph would have the whole matrix pass for one in memory.
    lazy = da.from_delayed(dask.delayed(np.copy)(values), values.shape, float)
    return da.concatenate([matrix, lazy.rechunk((matrix.chunks[0], -1))], axis=1)
