"""One entry to all data: a feature store, QSM files or a table."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.feature_table import read_feature_table
from die1va_dask.inputs.columns.repeated_ids import refuse_ids_across_places, refuse_repeated_ids
from die1va_dask.inputs.extraction import extract
from die1va_dask.inputs.finding import find_files
from die1va_dask.inputs.labels.joining import identify_models, label_rows
from die1va_dask.inputs.options import InputOptions, Paths, as_paths
from die1va_dask.qsm.model import NotAModel
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.store.features import FEATURE_STORE, open_features, positions_of
from die1va_dask.store.schema import stored_kind
from die1va_dask.tables.reading import is_workbook
from die1va_dask.tables.table import NotATable


def load_data(
    paths: Paths,
    options: InputOptions,
    *,
    store: Path | None = None,
    reuse: Path | None = None,
    features: Sequence[str] | None = None,
    need_labels: bool = True,
) -> xr.Dataset:
    """The features and labels of the data, as in the feature store.

    The features of QSMs are streamed into `store`, if given, in place of any feature store there,
    and with the unchanged rows of the store `reuse`.
    With `features`, the result has exactly those, in that order.
    """
    paths = as_paths(paths)
    if stores := [path for path in paths if stored_kind(path) or FEATURE_STORE.resembles(path)]:
        if len(paths) > 1:
            raise InputError(f"{stores[0]} is a store, and cannot be given with other data")
        dataset = _from_store(paths[0], options, features)
    elif len(files := find_files(paths).files) == 1 and (problem := _why_not_qsm(files[0])):
        try:
            dataset = _from_table(files[0], options, features, need_labels)
        except NotATable as error:
            if not isinstance(problem, NotAModel):
                raise problem from error
            reason = str(problem).removeprefix(f"{files[0]}: ")
            raise InputError(f"{error}. Nor is it a QSM: {reason}") from error
    elif need_labels and options.labels is None:
        raise InputError("QSMs need their species: add --labels TABLE, or give one table alone")
    else:
        dataset = extract(
            paths, options, store=store, overwrite=True, features=features, reuse=reuse
        )
    if need_labels and not any(dataset["species"].values):
        raise InputError(_why_no_labels(dataset, paths[0], options))
    return dataset


def _why_not_qsm(path: Path) -> InputError | None:
    try:
        read_qsms(path)
    except InputError as problem:
        return problem.with_traceback(None)
    return None


def _from_store(path: Path, options: InputOptions, features: Sequence[str] | None) -> xr.Dataset:
    options.refuse_table_options()
    dataset = open_features(path)
    if features is not None:
        dataset = dataset.isel(feature=positions_of(features, dataset["feature"].values, path))
    labels = options.read_labels()
    if labels is None:
        options.refuse(["id_pattern"], "changes the ids in a store only together with --labels")
        return dataset
    dataset = dataset.assign_attrs(notes=[])
    if dataset.attrs["origin"] == "table":
        options.refuse(["id_pattern"], "applies to the names of QSM files, not to a table")
        return label_rows(dataset, labels)
    pattern = options.id_pattern or dataset.attrs.get("id_pattern") or None
    return identify_models(dataset.drop_vars(["fields", "field", "group"]), labels, pattern)


def _from_table(
    path: Path, options: InputOptions, features: Sequence[str] | None, need_labels: bool
) -> xr.Dataset:
    labels = options.read_labels()
    dataset = read_feature_table(
        path,
        options.roles(),
        ignore=options.ignore,
        use=options.use,
        encoding=options.encoding,
        add_ratios=options.ratios,
        features=features,
        sheet=None if labels and is_workbook(labels.path) else options.sheet,
        need_labels=need_labels,
        labelled_elsewhere=labels is not None,
    )
    options.refuse(["id_pattern"], "applies to the names of QSM files, not to a table")
    if labels:
        dataset = label_rows(dataset, labels)
    if need_labels and options.id is None:
        refuse_repeated_ids(dataset, path)
    elif options.id is None:
        refuse_ids_across_places(dataset, path)
    return dataset


def _why_no_labels(dataset: xr.Dataset, path: Path, options: InputOptions) -> str:
    if options.labels is None:
        return f"no tree in {path} has a species: add --labels TABLE"
    return (
        f"no tree has a species in {options.labels}: its ids must name trees such as "
        f"{dataset['tree_id'].values[0]!r} (see --id and --id-pattern)"
    )
