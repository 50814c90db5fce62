"""A feature store, with its own labels or with new ones."""

from pathlib import Path

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.joining import identify_models, label_rows
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inputs.sources.interface import Given, ReadSource, WantedFeatures
from die1va_dask.store.features import FEATURE_STORE, open_features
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
        dataset = open_features(path)
        names, families = dataset["feature"].values, dataset["family"].values
        dataset = dataset.isel(feature=wanted.among(names, families, path))
        labels = options.read_labels()
        if labels is None:
            options.refuse(["id_pattern"], "changes the ids in a store only together with --labels")
            return dataset
        dataset = dataset.assign_attrs(notes=[])
        if dataset.attrs["origin"] == "table":
            options.refuse_file_options()
            return label_rows(dataset, labels)
        pattern = options.id_pattern or dataset.attrs.get("id_pattern") or None
        return identify_models(dataset.drop_vars(["fields", "field", "group"]), labels, pattern)


def _is_store(path: Path) -> bool:
    """A damaged store, or one of another kind, counts too: opening it says what is wrong."""
    return bool(stored_kind(path)) or FEATURE_STORE.resembles(path)
