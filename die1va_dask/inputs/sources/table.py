"""One table of measurements, with a row for each sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import field_feature
from die1va_dask.inputs.columns.feature_table import read_feature_table
from die1va_dask.inputs.columns.repeated_ids import refuse_ids_across_places, refuse_repeated_ids
from die1va_dask.inputs.contents import column_names
from die1va_dask.inputs.fields.adding import with_fields
from die1va_dask.inputs.fields.naming import Use, find_header
from die1va_dask.inputs.kinds import is_table_with_positions
from die1va_dask.inputs.labels.joining import label_rows
from die1va_dask.inputs.labels.reading import Labels
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inputs.sources.interface import Given, ReadSource, WantedFeatures
from die1va_dask.paths import user_path
from die1va_dask.qsm.model import NotAModel
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.tables.reading import is_workbook
from die1va_dask.tables.table import NotATable


class FeatureTable(ReadSource):
    def recognises(self, given: Given) -> bool:
        files = given.found.files
        if len(files) != 1:
            return False
        if given.kinds.clouds:
            return given.tree_field is None and is_table_with_positions(files[0])
        return _why_not_qsm(files[0]) is not None

    def read(
        self, given: Given, options: InputOptions, wanted: WantedFeatures, need_labels: bool
    ) -> xr.Dataset:
        [path] = given.found.files
        options.refuse_cloud_options()
        options.refuse(["families"], "applies to computed features: for a table, see --ignore")
        try:
            dataset = _read(path, options, wanted.required, need_labels)
        except NotATable as error:
            raise _neither_table_nor_qsm(path, error) from error
        # Spare columns come along as field data, but not the numbers of a wide table, or ratios.
        for name in wanted.optional:
            if not _has_column(dataset, name):
                with suppress(NotATable):  # whoever looks for the column says that it is not there
                    features = [*dataset["feature"].values, name]
                    dataset = _read(path, options, features, need_labels)
        return dataset


def _read(
    path: Path, options: InputOptions, features: Sequence[str] | None, need_labels: bool
) -> xr.Dataset:
    wanted = WantedFeatures(features)
    uses = wanted.field_uses(options.uses())
    in_workbook = options.labels is not None and is_workbook(user_path(options.labels))
    dataset = read_feature_table(
        path,
        options.roles(),
        ignore=options.ignore,
        use=uses,
        encoding=options.encoding,
        add_ratios=options.ratios,
        features=features and [name for name in features if not field_feature(name)],
        sheet=None if in_workbook else options.sheet,
        need_labels=need_labels,
        labelled_elsewhere=options.labels is not None,
    )
    options.refuse_file_options()
    if features is None:  # the table's own columns of numbers are features already
        uses = [use for use in uses if not find_header(use.column, dataset["feature"].values)]
    own = [use for use in uses if find_header(use.column, dataset["field"].values)]
    if labels := options.read_labels([use for use in uses if use not in own], need_labels):
        dataset = label_rows(dataset, _without_columns(labels, own))
    if need_labels and options.id is None:
        refuse_repeated_ids(dataset, path)
    elif options.id is None:
        refuse_ids_across_places(dataset, path)
    if not uses:
        return dataset
    holder = f"{path} with {labels.path}" if labels else path
    return wanted.in_order(with_fields(dataset, uses, features, holder))


def _without_columns(labels: Labels, own: Sequence[Use]) -> Labels:
    """A column in use that both have is the feature table's, which has a row for every tree."""
    doubles = {find_header(use.column, labels.field_names) for use in own}
    return replace(labels, field_names=[name for name in labels.field_names if name not in doubles])


def _has_column(dataset: xr.Dataset, name: str) -> bool:
    return name.strip().casefold() in map(str.casefold, column_names(dataset))


def _why_not_qsm(path: Path) -> InputError | None:
    try:
        read_qsms(path)
    except InputError as problem:
        return problem.with_traceback(None)
    return None


def _neither_table_nor_qsm(path: Path, error: NotATable) -> InputError:
    """A broken QSM is reported as that alone."""
    problem = _why_not_qsm(path)
    if not isinstance(problem, NotAModel):
        return problem or error
    reason = str(problem).removeprefix(f"{path}: ")
    return InputError(f"{error}. Nor is it a QSM: {reason}")
