"""From a source's files to features, by Dask. No file is measured twice while it is unchanged."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FieldFeature, field_features
from die1va_dask.inputs.fields.adding import describe_fields, held_features, wanted_features
from die1va_dask.inputs.fields.choosing import require_features
from die1va_dask.inputs.fields.naming import Use, uses_behind
from die1va_dask.inputs.fields.sheet import Sheet
from die1va_dask.inputs.finding import path_order
from die1va_dask.inputs.gathering import Gathering, Row, read_rows, remove_parts, stamps_of
from die1va_dask.inputs.growing import (
    earlier_store,
    files_to_keep,
    refuse_losses,
    same_field_values,
)
from die1va_dask.inputs.labels.joining import identify_models
from die1va_dask.inputs.labels.naming import compile_pattern
from die1va_dask.inputs.labels.reading import Labels
from die1va_dask.inputs.measuring import Measuring
from die1va_dask.inputs.options import InputOptions, Paths, as_paths
from die1va_dask.inputs.sources.interface import Given, MeasuredSource, Sample, WantedFeatures
from die1va_dask.inputs.sources.registry import measured_source_of
from die1va_dask.paths import user_path
from die1va_dask.store.features import (
    BAND_ROWS,
    CRS,
    FEATURE_STORE,
    OF_CLOUDS,
    PICTURE,
    open_features,
    write_features,
)
from die1va_dask.store.outputs import claim_store, hidden_folder, replacing
from die1va_dask.tables.text import counted, listing, option


def extract_features(
    paths: Paths,
    labels: Path | str | None = None,
    *,
    store: Path | str | None = None,
    overwrite: bool = False,
    features: Sequence[str] | None = None,
    families: Sequence[str] = (),
    use: Sequence[str] = (),
    label: str | None = None,
    id: str | None = None,
    group: str | None = None,
    id_pattern: str | None = None,
    tree_field: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> xr.Dataset:
    """Compute the features of every QSM or point cloud in files, folders or globs.

    A QSM gives 13,567 features. A scanned tree gives those of the QSM that is reconstructed from
    it, and 970 of its points.

    Parameters
    ----------
    paths : str, Path or list of them
        Files, folders, which are searched in depth, or patterns such as "plots/**/*.laz".
    labels : str, Path or None, default=None
        A table of the trees' ids and species, such as a CSV file or a workbook. The ids are matched
        to the files' names, or to the trees' numbers in a plot.
    store : str, Path or None, default=None
        A folder to write the rows to as they are computed, so that memory does not grow with the
        forest. A store that is there already grows: only new and changed files are computed. With
        None, the result is held in memory.
    overwrite : bool, default=False
        Whether to make `store` of just what is given, so that it may lose trees and labels.
    features : list of str or None, default=None
        Limit the work to these features, such as a model's ``used_features_``.
    families : list of str, default=()
        Limit it to these families, which may have wildcards, as in "shape_*". It has no effect if
        `features` are named.
    use : list of str, default=()
        Columns of `labels` that become features too, be they numbers or categories.
    label : str or None, default=None
        The column of `labels` that holds the species. None looks for a header such as "species".
    id : str or None, default=None
        The column that holds the trees' ids. None looks for a header such as "tree_id".
    group : str or None, default=None
        A column, such as the plot, whose trees must share a fold.
    id_pattern : str or None, default=None
        A regular expression that says where the id is in a file's name, such as "winter_([0-9]+)".
    tree_field : str or None, default=None
        The field of a point cloud that numbers a plot's trees, if its name does not show it.
    sheet : str or None, default=None
        The sheet of `labels`, if it is a workbook. None takes the first visible one with most of
        the columns sought.
    encoding : str or None, default=None
        The encoding of `labels`, such as "cp1250", if it is not Unicode. None means Windows-1252.

    Returns
    -------
    xarray.Dataset
        A feature store. ``features`` has a row for each ``sample``, which is a QSM or a scanned
        tree, and a column for each ``feature``, with NaN where undefined. Each sample has a
        ``tree_id``, a ``species`` (empty if unlabelled), a ``source`` file and more. A broken file
        or a fragment is left out, and listed in ``attrs["failures"]``.

    Raises
    ------
    InputError
        If no tree can be read, the labels cannot be used, or `store` would lose trees or labels
        without `overwrite`.

    Examples
    --------
    >>> from die1va_dask import extract_features
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> write_forest(simulate_forest(3, cylinders=200), "plot")
    >>> store = extract_features("plot/qsms", labels="plot/labels.csv")
    >>> store["features"].shape
    (3, 13567)
    >>> store["species"].values.tolist()
    ['simulated-conical', 'simulated-spreading', 'simulated-upright']
    >>> store["features"].sel(feature="TreeHeight").values.round().tolist()
    [22.0, 26.0, 26.0]
    """
    options = InputOptions(
        labels=None if labels is None else Path(labels),
        label=label,
        id=id,
        group=group,
        id_pattern=id_pattern,
        tree_field=tree_field,
        families=(families,) if isinstance(families, str) else tuple(families),
        use=(use,) if isinstance(use, str) else tuple(use),
        sheet=sheet,
        encoding=encoding,
    )
    return extract(paths, options, store=store, overwrite=overwrite, features=features)


def extract(
    paths: Paths,
    options: InputOptions,
    *,
    store: Path | str | None = None,
    overwrite: bool = False,
    features: Sequence[str] | None = None,
) -> xr.Dataset:
    """As `extract_features`, with the options gathered."""
    given = Given(as_paths(paths), options.tree_field)
    wanted = WantedFeatures(features, families=options.families)
    source = measured_source_of(given)
    return extract_from(source, given, options, wanted, store=store, overwrite=overwrite)


def extract_from(
    source: MeasuredSource,
    given: Given,
    options: InputOptions,
    wanted: WantedFeatures,
    *,
    store: Path | str | None,
    overwrite: bool,
    reuse: Path | None = None,
    need_labels: bool = False,
) -> xr.Dataset:
    """Measure the source's files, name their trees and join the labels.

    Unchanged rows are taken from the store `reuse`, or else from `store`. If that one holds the
    whole result already, nothing is written.
    """
    options.refuse_table_options()
    if options.id_pattern is not None:
        compile_pattern(options.id_pattern)
    source = source.configured(options, {})
    files = [file.absolute() for file in source.files(given)]
    names, families = np.array(list(source.features().items()), object).T
    catalogue = f"the catalogue of {source.noun} features"
    columns = wanted.measured(names[0]).among(names, families, catalogue)
    names, families = names[columns], families[columns]
    earlier, id_pattern, uses = None, options.id_pattern, options.uses()
    if store is not None:
        store = user_path(store)
        claim_store(store, FEATURE_STORE, True, options.input_paths(given.paths))
        reuse = reuse or store
        earlier = earlier_store(reuse, source.origin, names, overwrite)
        if earlier is not None and not overwrite:
            files = sorted(files + files_to_keep(earlier, files, store), key=path_order)
            id_pattern = id_pattern or earlier.attrs["id_pattern"] or None
            source = source.configured(options, earlier.attrs)
            uses = [*uses_behind(held_features(earlier)), *uses]
    labels, from_fields = _labels_and_field_features(options, uses, wanted, need_labels)

    with _saving_parts(store) as parts:
        gathering = Gathering(stamps_of(files, names.tolist(), *source.settings().values()), parts)
        if earlier is not None:
            gathering.take_store(earlier)
        measure = partial(source.measure, columns=columns)
        measuring = Measuring("extract", measure, source.memory_share, gathering)
        measuring.run(gathering.unknown_files(), len(files))
        rows = gathering.pop_rows()
        models = _describe(source, rows, gathering, given, names, families, id_pattern)
        joined = identify_models(models, labels, id_pattern)
        description, field_values = describe_fields(joined, from_fields)
        if store is None:
            matrix = _in_memory(rows, len(names), field_values)
            return wanted.in_order(description.assign(matrix.data_vars))
        if earlier is not None and not overwrite:
            refuse_losses(earlier, description, store)
        if earlier is not None and description.identical(earlier.drop_vars("features")):
            return wanted.in_order(earlier)
        unmoved = np.array([row.stored and row.place == place for place, row in enumerate(rows)])
        if earlier is not None:
            unmoved &= same_field_values(earlier, description, field_values)

        def read_band(band: slice) -> np.ndarray:
            measured = read_rows(rows[band], len(names))
            return np.hstack([measured, field_values[band]]) if from_fields else measured

        with replacing(store, FEATURE_STORE) as draft:
            write_features(description, draft, read_band, reuse, unmoved)
    return wanted.in_order(open_features(store))


def _labels_and_field_features(
    options: InputOptions, uses: Sequence[Use], wanted: WantedFeatures, need_labels: bool
) -> tuple[Labels | None, list[FieldFeature]]:
    """Settled on the whole table, so that a fault in it shows before any file is measured."""
    uses = wanted.field_uses(uses)
    if labels := options.read_labels(uses, need_labels):
        return labels, wanted_features(Sheet.of_labels(labels), uses, wanted.required)
    require_features(None, field_features(wanted.required or ()))
    if uses:
        columns = listing(use.column for use in uses)
        raise InputError(
            f"the field columns in use ({columns}) need a table: add {option('labels')}"
        )
    return None, []


@contextmanager
def _saving_parts(store: Path | None) -> Iterator[Path | None]:
    """A hidden folder for the rows so far, which outlives an interruption, and only that."""
    if store is None:
        yield None
        return
    with hidden_folder(store.resolve(), "parts") as folder:
        resumed = any(folder.glob("*.npz"))
        try:
            yield folder
        except InputError:
            if not resumed:
                remove_parts(folder)
            raise
        remove_parts(folder)


def _in_memory(rows: list[Row], width: int, field_values: np.ndarray) -> xr.Dataset:
    """Empties `rows` as it goes, so that the features are never held twice."""
    matrix = np.empty((len(rows), width + field_values.shape[1]))
    matrix[:, width:] = field_values
    for start in range(0, len(matrix), BAND_ROWS):
        matrix[start : start + BAND_ROWS, :width] = read_rows(rows[:BAND_ROWS], width)
        del rows[:BAND_ROWS]
    return FEATURE_STORE.build({"features": matrix}, {})


def _why_no_rows(
    source: MeasuredSource,
    given: Given,
    failures: list[dict[str, str]],
    passed_over: list[dict[str, str]],
) -> str:
    if not (problems := failures + passed_over):
        return f"{given.paths[0]} holds no {source.noun}"
    first = f"{problems[0]['source']}: {problems[0]['cause']}"
    if len(problems) == 1:
        return first
    of_tables = ", and tables are read one at a time" if passed_over else ""
    return f"no usable {source.noun}{of_tables}; for example, {first}"


def _describe(
    source: MeasuredSource,
    rows: list[Row],
    gathering: Gathering,
    given: Given,
    names: np.ndarray,
    families: np.ndarray,
    id_pattern: str | None,
) -> xr.Dataset:
    """All that is known before files are joined to labels, other than the features' values."""
    unread = given.found.skipped
    skipped = [{"source": str(path.absolute()), "cause": why} for path, why in unread.items()]
    failures, passed_over = (
        sorted(problems, key=lambda problem: path_order(Path(problem["source"])))
        for problems in (gathering.failures + skipped, gathering.passed_over)
    )
    notes = source.notes(given)
    if not rows:
        raise InputError(". ".join([_why_no_rows(source, given, failures, passed_over), *notes]))
    if others := [Path(problem["source"]).name for problem in passed_over]:
        files = counted(len(others), "file")
        notes.append(f"Passed over {files} with no {source.noun}: {listing(others)}")
    arrays = {key: [row.sample[key] for row in rows] for key in Sample._fields}
    arrays["stamp"] = [row.sample["stamp"] for row in rows]
    blank = [name for name in OF_CLOUDS if np.isnan(arrays[name]).all()]
    blank += [name for name in (CRS.name, PICTURE.name) if not any(arrays[name])]
    arrays = {name: values for name, values in arrays.items() if name not in blank}
    attrs = {
        "origin": source.origin,
        **source.attributes(),
        "id_pattern": id_pattern or "",
        "notes": notes,
        "failures": failures,
    }
    return FEATURE_STORE.build({**arrays, "feature": names, "family": families}, attrs)
