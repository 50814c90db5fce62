"""A feature store, with its own labels or with new ones."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FIELD
from die1va_dask.inputs.fields.adding import held_features, with_fields
from die1va_dask.inputs.fields.naming import Use, find_header, uses_behind
from die1va_dask.inputs.labels.joining import identify_models, label_rows
from die1va_dask.inputs.labels.reading import Labels
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inputs.sources.interface import Given, ReadSource, WantedFeatures
from die1va_dask.store.features import FEATURE_STORE, read_store
from die1va_dask.store.schema import stored_kind


class FeatureStore(ReadSource):
    def recognises(self, given: Given) -> bool:
        return any(map(_is_store, given.paths))

    def read(
        self, given: Given, options: InputOptions, wanted: WantedFeatures, need_labels: bool
    ) -> xr.Dataset:
        path = next(filter(_is_store, given.paths))
        if len(given.paths) > 1:
            raise InputError(f"{path} is a store, and cannot be given with other data")
        options.refuse_table_options()
        options.refuse_cloud_options()
        dataset = read_store(path, wanted.pictures)
        uses = wanted.field_uses([*uses_behind(held_features(dataset)), *options.uses()])
        labels = options.read_labels(uses, need_labels)
        if labels is None:
            options.refuse(["id_pattern"], "changes the ids in a store only together with --labels")
        else:
            dataset = _with_labels(dataset, labels, options, uses)
        if uses and (labels or options.use or wanted.required):
            dataset = with_fields(dataset, uses, wanted.required, labels.path if labels else path)
        if options.use and wanted.families:
            wanted = replace(wanted, families=[*wanted.families, FIELD])
        names, families = dataset["feature"].values, dataset["family"].values
        return dataset.isel(feature=wanted.among(names, families, path))


def _with_labels(
    dataset: xr.Dataset, labels: Labels, options: InputOptions, uses: Sequence[Use]
) -> xr.Dataset:
    """A column in use comes from the new table or, if that lacks it, stays as the store has it."""
    headers = dataset["field"].values
    renewed = {use.column: find_header(use.column, labels.field_names) for use in uses}
    kept = [find_header(column, headers) for column, new in renewed.items() if not new]
    replaced = [find_header(column, headers) for column, new in renewed.items() if new]
    dataset = dataset.assign_attrs(notes=[])
    if dataset.attrs["origin"] == "table":
        options.refuse_file_options()
        others = [place for place, header in enumerate(headers) if header not in replaced]
        return label_rows(dataset.isel(field=others), labels)
    pattern = options.id_pattern or dataset.attrs.get("id_pattern") or None
    dataset = dataset.isel(field=[place for place, header in enumerate(headers) if header in kept])
    return identify_models(dataset.drop_vars("group"), labels, pattern)


def _is_store(path: Path) -> bool:
    """A damaged store, or one of another kind, counts too: opening it says what is wrong."""
    return bool(stored_kind(path)) or FEATURE_STORE.resembles(path)
