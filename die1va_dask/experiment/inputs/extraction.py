"""From QSM files to features, by Dask tasks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.experiment.inputs.joining import identify_models
from die1va_dask.experiment.inputs.measuring import Measured, measure_files
from die1va_dask.experiment.inputs.naming import compile_pattern
from die1va_dask.experiment.inputs.options import InputOptions, Paths, as_paths
from die1va_dask.features.catalogue import CATALOGUE_VERSION, feature_families, feature_names
from die1va_dask.qsm.finding import find_files
from die1va_dask.runtime.events import Advanced, Planned, emit
from die1va_dask.runtime.plan import Call
from die1va_dask.runtime.runner import Runner
from die1va_dask.store.features import FEATURE_STORE, RowWriter, open_features, positions_of
from die1va_dask.store.outputs import claim_output, replacing
from die1va_dask.store.tables.text import counted, listing

_MOST_FILES_PER_TASK = 8
_TASKS_PER_WAVE = 24  # for each worker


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
) -> xr.Dataset:
    """The features of every QSM in files, folders or glob patterns, as in the feature store.

    `labels` is a table of species, whose columns `label`, `id` and `group` name. With `store`,
    rows are written there as they are computed, and memory does not grow with the forest.
    `features` limits the work to those names. A broken file is listed in `attrs["failures"]`.
    """
    options = InputOptions(
        labels=None if labels is None else Path(labels),
        label=label,
        id=id,
        group=group,
        id_pattern=id_pattern,
        sheet=sheet,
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
    options.refuse_table_options()
    if options.id_pattern is not None:
        compile_pattern(options.id_pattern)
    labels = options.read_labels()
    paths = as_paths(paths)
    files = [file.absolute() for file in find_files(paths)]
    if store is not None:
        claim_output(store, FEATURE_STORE.kind, overwrite, paths)
    names, families = np.array(feature_names(), object), np.array(feature_families(), object)
    columns: np.ndarray | slice = slice(None)
    if features is not None:
        columns = positions_of(features, names, "the catalogue of QSM features")
        names, families = names[columns], families[columns]

    def run(keep_row: Callable[[np.ndarray], None]) -> xr.Dataset:
        total = Measured()
        for part in _in_order(files, sorted(set(families)), columns):
            for row in part.rows:
                keep_row(row)
            total.samples += part.samples
            total.failures += part.failures
            total.passed_over += part.passed_over
        models = _describe(total, names, families, options.id_pattern)
        return identify_models(models, labels, options.id_pattern)

    if store is None:
        values = bytearray()  # grows in place, where stacking rows would double the memory
        description = run(lambda row: values.extend(row.tobytes()))
        matrix = FEATURE_STORE.build(
            {"features": np.frombuffer(values).reshape(-1, len(names))}, {}
        )
        return description.assign(matrix.data_vars)
    with replacing(store) as draft:
        writer = RowWriter(draft, len(names))
        writer.finish(run(writer.append))
    return open_features(store)


def _in_order(
    files: list[Path], families: list[str], columns: np.ndarray | slice
) -> Iterator[Measured]:
    """Results in the order of the files, whichever task finishes first."""
    emit(Planned("extract", len(files)))
    with Runner() as runner:
        size = min(_MOST_FILES_PER_TASK, max(1, len(files) // (4 * runner.workers)))
        parts = (files[start : start + size] for start in range(0, len(files), size))
        calls = (Call("extract", measure_files, (p, families, columns), memo=str(p)) for p in parts)
        waiting: dict[Path, Measured] = {}
        done = 0
        # Results wait for those before them, so waves bound what one slow file can hold up.
        while wave := list(islice(calls, _TASKS_PER_WAVE * runner.workers)):
            for call, measured in runner.completed(wave):
                emit(Advanced("extract", len(call.args[0])))
                waiting[call.args[0][0]] = measured
                while done < len(files) and files[done] in waiting:
                    yield waiting.pop(files[done])
                    done += size


def _describe(
    total: Measured, names: np.ndarray, families: np.ndarray, id_pattern: str | None
) -> xr.Dataset:
    """All that is known before files are joined to labels, other than the features' values."""
    if not total.samples:
        problems = total.failures + total.passed_over
        first = f"{problems[0]['source']}: {problems[0]['cause']}"
        if len(problems) == 1:
            raise InputError(first)
        raise InputError(f"no usable QSM, and tables are read one at a time; for example, {first}")
    notes = []
    if others := [Path(problem["source"]).name for problem in total.passed_over]:
        notes.append(f"Passed over {counted(len(others), 'file')} with no QSM: {listing(others)}")
    arrays = {key: [sample[key] for sample in total.samples] for key in total.samples[0]}
    attrs = {
        "origin": "qsm",
        "catalogue_version": CATALOGUE_VERSION,
        "id_pattern": id_pattern or "",
        "notes": notes,
        "failures": total.failures,
    }
    return FEATURE_STORE.build({**arrays, "feature": names, "family": families}, attrs)
