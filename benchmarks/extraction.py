"""From simulated QSM files to the feature store and on to predictions, as the forest grows."""

import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks.timing import Figure
from die1va_dask.cli.main import main
from die1va_dask.inputs.extraction import extract_features
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.runtime.arrays import read_matrix
from die1va_dask.store.features import open_features, write_features

_ADDED_TREES = 10
_TRAINING_TREES = 750


class _Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_forest(simulate_forest(2, cylinders=5_000), folder / "first")
        _extract(folder / "first")  # compiles the kernels

        small, large = folder / "small", folder / "large"
        write_forest(simulate_forest(_TRAINING_TREES, cylinders=100), small)
        write_forest(simulate_forest(7_500, cylinders=100), large)
        few, many = _cost(_extract, small), _cost(_extract, large)
        title = "Peak memory of extracting 7,500 small simulated trees, against 750"
        yield _memory_figure(title, few, many, 1.5)
        yield from _growing(large, many.seconds)
        yield _predicting(small / "f.zarr", folder)


def _growing(forest: Path, first_seconds: float) -> Iterator[Figure]:
    """New names that sort in between move the rows after them, so the store is written anew."""
    files = sorted((forest / "qsms").iterdir())
    for where, name in (("last", "zz{number}"), ("in between", "{stem}b")):
        for number, file in enumerate(files[:: len(files) // _ADDED_TREES]):
            shutil.copyfile(file, file.with_stem(name.format(number=number, stem=file.stem)))
        seconds = _cost(_extract, forest).seconds
        yield Figure(
            f"Adding {_ADDED_TREES} trees whose names sort {where}, against extracting those 7,500",
            f"{seconds / first_seconds:.2f} times ({seconds:.1f} and {first_seconds:.1f} s)",
            "0.1 times",
            seconds < 0.1 * first_seconds,
        )


def _predicting(training: Path, folder: Path) -> Figure:
    model, costs = folder / "model", []
    _cost(_command, "fit", training, "-o", model)
    for trees in (2_000, 2_000, 20_000):  # the first compiles the kernels
        store = folder / f"{len(costs)}.zarr"
        _write_repeated(training, trees, store)
        costs.append(_cost(_command, "predict", model, store, "-o", store.with_suffix(".csv")))
    title = "Peak memory of predicting 20,000 simulated trees from a store, against 2,000"
    return _memory_figure(title, costs[1], costs[2], 1.3)


def _write_repeated(original: Path, trees: int, store: Path) -> None:
    """A store of the original's rows over and over, each as a tree of its own."""
    dataset = open_features(original)
    matrix, rows = read_matrix(dataset["features"].data), np.arange(trees) % _TRAINING_TREES
    ids = np.array([f"tree{number}" for number in range(trees)], object)
    description = dataset.drop_vars("features").isel(sample=rows)
    description = description.assign_coords(tree_id=("sample", ids))
    write_features(description, store, lambda band: matrix[rows[band]])


def _memory_figure(title: str, few: _Cost, many: _Cost, limit: float) -> Figure:
    ratio = many.megabytes / few.megabytes
    measured = f"{ratio:.2f} times ({many.megabytes:.0f} and {few.megabytes:.0f} MB)"
    return Figure(title, measured, f"{limit} times", ratio <= limit)


def _extract(forest: Path) -> None:
    dataset = extract_features(forest / "qsms", forest / "labels.csv", store=forest / "f.zarr")
    if dataset.attrs["failures"]:
        raise RuntimeError(f"extraction failed: {dataset.attrs['failures'][0]}")


def _command(*arguments: object) -> None:
    sys.argv = ["die1va", *map(str, arguments)]
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"{arguments[0]} failed") from None


def _cost(work: Callable[..., None], *arguments: Any) -> _Cost:
    """The time of the work in a fresh process, and that process's largest resident size."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watch, work, *arguments).result()


def _watch(work: Callable[..., None], *arguments: Any) -> _Cost:
    process, finished = psutil.Process(), threading.Event()
    sizes = []

    def watch() -> None:
        while not finished.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    work(*arguments)
    finished.set()
    return _Cost(time.perf_counter() - start, max(sizes) / 1e6)
