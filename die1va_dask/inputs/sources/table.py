"""One table of measurements, with a row for each sample."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.feature_table import read_feature_table
from die1va_dask.inputs.columns.repeated_ids import refuse_ids_across_places, refuse_repeated_ids
from die1va_dask.inputs.contents import column_names
from die1va_dask.inputs.kinds import is_table_with_positions
from die1va_dask.inputs.labels.joining import label_rows
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inputs.sources.interface import Given, ReadSource, WantedFeatures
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
    options.refuse_file_options()
    if labels:
        dataset = label_rows(dataset, labels)
    if need_labels and options.id is None:
        refuse_repeated_ids(dataset, path)
    elif options.id is None:
        refuse_ids_across_places(dataset, path)
    return dataset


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
