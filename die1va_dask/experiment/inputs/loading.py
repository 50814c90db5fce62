"""One entry to all data: a feature store, QSM files or a table."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from die1va_dask.experiment.inputs.options import InputOptions
from die1va_dask.store.features import open_features
from die1va_dask.store.schema import stored_kind
from die1va_dask.store.tables.feature_table import read_feature_table
from die1va_dask.store.tables.labels import Roles


def load_data(
    paths: Sequence[Path | str],
    options: InputOptions,
    *,
    store: Path | None = None,
    features: Sequence[str] | None = None,
    need_labels: bool = True,
) -> xr.Dataset:
    """The features and labels of DATA, as in the feature store."""
    path = Path(paths[0])
    if stored_kind(path):
        return open_features(path)
    return read_feature_table(
        path,
        Roles(options.id, options.label, options.group),
        ignore=options.ignore,
        add_ratios=options.ratios,
        features=features,
        sheet=options.sheet,
        need_labels=need_labels,
    )
