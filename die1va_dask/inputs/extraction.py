"""From a source's files to features, by Dask. No file is measured twice while it is unchanged."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import xarray as xr
from dask.base import tokenize

from die1va_dask.errors import InputError
from die1va_dask.inputs.finding import Found
from die1va_dask.inputs.gathering import Gathering, Row, read_rows, remove_parts
from die1va_dask.inputs.growing import earlier_store, files_to_keep, refuse_losses
from die1va_dask.inputs.labels.joining import identify_models
from die1va_dask.inputs.labels.naming import compile_pattern
from die1va_dask.inputs.options import InputOptions, Paths, as_paths
from die1va_dask.inputs.sources.interface import Given, MeasuredSource, WantedFeatures
from die1va_dask.inputs.sources.registry import measured_source_of
from die1va_dask.runtime.computing import compute_each, scheduling, worker_count
from die1va_dask.runtime.events import Advanced, Planned, emit
from die1va_dask.runtime.tasks import Outcome, task
from die1va_dask.store.features import (
    BAND_ROWS,
    FEATURE_STORE,
    open_features,
    write_features,
)
from die1va_dask.store.outputs import claim_store, hidden_folder, replacing
from die1va_dask.tables.text import counted, listing

_MOST_FILES_PER_TASK = 8


def extract_features(
    paths: Paths,
    labels: Path | str | None = None,
    *,
    store: Path | str | None = None,
    overwrite: bool = False,
    features: Sequence[str] | None = None,
    label: str | None = None,
    id: str | None = None,
    group: str | None = None,
    id_pattern: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> xr.Dataset:
    """The features of every QSM in files, folders or glob patterns, as in the feature store.

    `labels` is a table of species, whose columns `label`, `id` and `group` name. With `store`,
    rows are written there as they are computed, and memory does not grow with the forest.
    A store that is there already grows: only new and changed files are computed. With `overwrite`
    it may also lose trees and labels. `features` limits the work to those names. A broken file is
    listed in `attrs["failures"]`.
    """
    options = InputOptions(
        labels=None if labels is None else Path(labels),
        label=label,
        id=id,
        group=group,
        id_pattern=id_pattern,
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
    given, wanted = Given(as_paths(paths)), WantedFeatures(features)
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
) -> xr.Dataset:
    """Measure the source's files, name their trees and join the labels.

    Unchanged rows are taken from the store `reuse`, or else from `store`. If that one holds the
    whole result already, nothing is written.
    """
    options.refuse_table_options()
    if options.id_pattern is not None:
        compile_pattern(options.id_pattern)
    labels = options.read_labels()
    files = [file.absolute() for file in source.files(given)]
    names, families = np.array(list(source.features().items()), object).T
    columns = wanted.among(names, f"the catalogue of {source.noun} features")
    names, families = names[columns], families[columns]
    earlier, id_pattern = None, options.id_pattern
    if store is not None:
        store = Path(store)
        claim_store(store, FEATURE_STORE, True, options.input_paths(given.paths))
        reuse = reuse or store
        earlier = earlier_store(reuse, source.origin, names, overwrite)
        if earlier is not None and not overwrite:
            files = sorted(files + files_to_keep(earlier, files, store))
            id_pattern = id_pattern or earlier.attrs["id_pattern"] or None

    with _saving_parts(store) as parts:
        gathering = Gathering(_stamps(files, names), parts)
        if earlier is not None:
            gathering.take_store(earlier)
        _measure(source, gathering, len(files), columns)
        rows = gathering.pop_rows()
        models = _describe(source, rows, gathering, given.found, names, families, id_pattern)
        description = identify_models(models, labels, id_pattern)
        if store is None:
            return description.assign(_in_memory(rows, len(names)).data_vars)
        if earlier is not None and not overwrite:
            refuse_losses(earlier, description, store)
        if earlier is not None and description.identical(earlier.drop_vars("features")):
            return earlier
        unmoved = np.array([row.stored and row.place == place for place, row in enumerate(rows)])
        with replacing(store, FEATURE_STORE) as draft:
            write_features(
                description, draft, lambda band: read_rows(rows[band], len(names)), reuse, unmoved
            )
    return open_features(store)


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


def _stamps(files: list[Path], names: np.ndarray) -> dict[str, str]:
    """For each file, a text that changes with the file and with what is computed from it."""
    work = tokenize(version("die1va-dask"), names.tolist())[:8]
    statuses = {str(file): file.stat() for file in files}
    # A copy can keep the size and modification time of what it replaces, but not the change time.
    return {
        source: f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {work}"
        for source, status in statuses.items()
    }


def _measure(
    source: MeasuredSource, gathering: Gathering, total: int, columns: np.ndarray | slice
) -> None:
    if not (files := gathering.unknown_files()):
        return
    emit(Planned("extract", total, total - len(files)))

    def receive(chunk: tuple[Path, ...], outcome: Outcome) -> None:
        gathering.take_new(outcome.result())
        emit(Advanced("extract", len(chunk)))

    with scheduling():
        size = min(_MOST_FILES_PER_TASK, max(1, len(files) // (4 * worker_count())))
        chunks = (tuple(files[start : start + size]) for start in range(0, len(files), size))
        graphs = ({chunk: task("measure", source.measure, chunk, columns)} for chunk in chunks)
        compute_each(graphs, receive)


def _in_memory(rows: list[Row], width: int) -> xr.Dataset:
    """Empties `rows` as it goes, so that the features are never held twice."""
    matrix = np.empty((len(rows), width))
    for start in range(0, len(matrix), BAND_ROWS):
        matrix[start : start + BAND_ROWS] = read_rows(rows[:BAND_ROWS], width)
        del rows[:BAND_ROWS]
    return FEATURE_STORE.build({"features": matrix}, {})


def _describe(
    source: MeasuredSource,
    rows: list[Row],
    gathering: Gathering,
    found: Found,
    names: np.ndarray,
    families: np.ndarray,
    id_pattern: str | None,
) -> xr.Dataset:
    """All that is known before files are joined to labels, other than the features' values."""
    skipped = [{"source": str(p.absolute()), "cause": why} for p, why in found.skipped.items()]
    failures, passed_over = (
        sorted(problems, key=lambda problem: Path(problem["source"]))
        for problems in (gathering.failures + skipped, gathering.passed_over)
    )
    if not rows:
        problems = failures + passed_over
        first = f"{problems[0]['source']}: {problems[0]['cause']}"
        if len(problems) == 1:
            raise InputError(first)
        raise InputError(
            f"no usable {source.noun}, and tables are read one at a time; for example, {first}"
        )
    notes = []
    if others := [Path(problem["source"]).name for problem in passed_over]:
        files = counted(len(others), "file")
        notes.append(f"Passed over {files} with no {source.noun}: {listing(others)}")
    arrays = {key: [row.sample[key] for row in rows] for key in rows[0].sample}
    attrs = {
        "origin": source.origin,
        **source.attributes(),
        "id_pattern": id_pattern or "",
        "notes": notes,
        "failures": failures,
    }
    return FEATURE_STORE.build({**arrays, "feature": names, "family": families}, attrs)
