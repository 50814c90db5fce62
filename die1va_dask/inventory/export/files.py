"""The files of an export: claiming them, getting the features, and writing them together."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.naming import name_trees
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions, as_paths
from die1va_dask.inputs.sources.interface import Given, MeasuredSource, WantedFeatures
from die1va_dask.inputs.sources.registry import source_of
from die1va_dask.inventory.export.layout import DICTIONARY_COLUMNS, FIRST_COLUMNS, export_layout
from die1va_dask.paths import user_path
from die1va_dask.store.features import FEATURE_STORE
from die1va_dask.store.held_files import remove_tree
from die1va_dask.store.outputs import Replacement, hidden_folder
from die1va_dask.store.table_outputs import claim_table
from die1va_dask.tables.writing import (
    names_a_table,
    names_a_workbook,
    refuse_beyond_sheet,
    write_workbook,
    writer_for,
)

_FEWER_FEATURES = (
    ", or choose fewer features with --families, for a table with --ignore, or in Python with "
    "store.sel(feature=...)"
)


def export_features(
    store: xr.Dataset, path: Path | str, *, each_model: bool = False, overwrite: bool = False
) -> None:
    """Write a feature store as a table for R or Excel, with a dictionary of its columns.

    The dictionary gives each column's family, meaning and unit. It is a workbook's second sheet,
    and otherwise a file beside the table, as ``f.dictionary.csv`` is for ``f.csv``.

    Parameters
    ----------
    store : xarray.Dataset
        A feature store, from `extract_features` or `open_features`.
    path : str or Path
        The file to write. Its suffix chooses the format: .csv, .tsv, .csv.gz, .parquet or .xlsx.
    each_model : bool, default=False
        Whether each model of a tree gets a row. If not, a tree's row has the mean of its models.
    overwrite : bool, default=False
        Whether to replace an earlier export. Nothing else is ever replaced.

    Raises
    ------
    InputError
        If `store` is no feature store, `path` is taken, or a workbook would be too large.

    Examples
    --------
    >>> import pandas as pd
    >>> from die1va_dask import export_features, extract_features
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> write_forest(simulate_forest(3, cylinders=200), "plot")
    >>> store = extract_features("plot/qsms", "plot/labels.csv", features=["TreeHeight"])
    >>> export_features(store, "trees.csv")
    >>> pd.read_csv("trees.csv")[["tree_id", "species", "TreeHeight"]].round()
       tree_id              species  TreeHeight
    0  sim0001    simulated-conical        22.0
    1  sim0002  simulated-spreading        26.0
    2  sim0003    simulated-upright        26.0
    >>> pd.read_csv("trees.dictionary.csv", index_col="column").loc["TreeHeight", "unit"]
    'm'
    """
    FEATURE_STORE.check(store)
    claim_export(path := user_path(path), overwrite)
    write_export(store, path, each_model)


def claim_export(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    inputs = list(inputs)
    claim_table(path, FIRST_COLUMNS, overwrite, inputs)
    if not names_a_workbook(path):
        claim_table(_dictionary_path(path), DICTIONARY_COLUMNS, overwrite, inputs)


def write_export(dataset: xr.Dataset, path: Path, each_model: bool) -> Path | None:
    """Gives the dictionary's file, if it has one of its own."""
    frame, numbers, dictionary = export_layout(dataset, each_model)
    with Replacement() as outputs:
        if names_a_workbook(path):
            refuse_beyond_sheet(len(frame), len(dictionary), _FEWER_FEATURES)
            further = {"dictionary": dictionary}
            write_workbook(frame, outputs.draft(path), numbers, further, sheet="features")
            return None
        beside = _dictionary_path(path)
        writer_for(beside)(dictionary, outputs.draft(beside))
        writer_for(path)(frame, outputs.draft(path), numbers)
    return beside


def _dictionary_path(path: Path) -> Path:
    if not names_a_table(path):
        return path.with_name(f"{path.name}.dictionary.csv")
    suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(suffix)}.dictionary{suffix}")


@contextmanager
def loading_to_export(
    data: list[Path], options: InputOptions, out: Path, each_model: bool
) -> Iterator[xr.Dataset]:
    """Features that must be measured go to a hidden store beside `out`, and not into memory.

    It outlives an interruption or a full disk, so that the same command resumes.
    """
    if names_a_workbook(out):
        _refuse_too_many_files(Given(as_paths(data), options.tree_field), options, each_model)
    with hidden_folder(out.resolve(), "features") as folder:
        store = folder / "features.zarr"
        try:
            yield load_data(data, options, store=store, need_labels=False)
        except InputError:
            remove_tree(store)
            raise
        remove_tree(store)


def _refuse_too_many_files(given: Given, options: InputOptions, each_model: bool) -> None:
    """Before they are measured, as far as their names tell how many trees there are."""
    if not isinstance(source := source_of(given), MeasuredSource):
        return
    source = source.configured(options, {})
    names, families = np.array(list(source.features().items()), object).T
    wanted = WantedFeatures(families=options.families).measured(names[0])
    width = len(names[wanted.among(names, families, f"the catalogue of {source.noun} features")])
    files = name_trees([(str(file), "") for file in source.files(given)])
    rows = len(files) if each_model else len({name.own for name in files})
    refuse_beyond_sheet(rows, len(FIRST_COLUMNS) + width, _FEWER_FEATURES)
