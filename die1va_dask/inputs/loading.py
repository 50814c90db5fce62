"""One entry to all data, whichever source they come from."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.extraction import extract_from
from die1va_dask.inputs.options import InputOptions, Paths, as_paths
from die1va_dask.inputs.sources.interface import Given, MeasuredSource, WantedFeatures
from die1va_dask.inputs.sources.registry import source_of


def load_data(
    paths: Paths,
    options: InputOptions,
    *,
    store: Path | None = None,
    reuse: Path | None = None,
    features: Sequence[str] | None = None,
    also: Sequence[str] = (),
    need_labels: bool = True,
    pictures: bool = True,
) -> xr.Dataset:
    """The features and labels of the data, as in the feature store.

    Features that must be measured are streamed into `store`, if given, in place of any feature
    store there, and with the unchanged rows of the store `reuse`.
    With `features`, the result has those, in that order, and then any that `also` names.
    """
    given = Given(as_paths(paths), options.tree_field)
    wanted = WantedFeatures(features, also, options.families, pictures)
    source = source_of(given)
    if not isinstance(source, MeasuredSource):
        dataset = source.read(given, options, wanted, need_labels)
    elif need_labels and options.labels is None:
        raise InputError(
            f"{source.noun}s need their species: add --labels TABLE, or give one table alone"
        )
    else:
        dataset = extract_from(
            source,
            given,
            options,
            wanted,
            store=store,
            overwrite=True,
            reuse=reuse,
            need_labels=need_labels,
        )
    if need_labels and not any(dataset["species"].values):
        raise InputError(_why_no_labels(dataset, given.paths[0], options))
    return dataset


def _why_no_labels(dataset: xr.Dataset, path: Path, options: InputOptions) -> str:
    if options.labels is None:
        return f"no tree in {path} has a species: add --labels TABLE"
    return (
        f"no tree has a species in {options.labels}: its ids must name trees such as "
        f"{dataset['tree_id'].values[0]!r} (see --id and --id-pattern)"
    )
