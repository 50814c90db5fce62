"""Reading QSMs and computing their features."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import SHARED, Figure, best_of, yardstick
from die1va_dask.features.catalogue import compute_features
from die1va_dask.inputs.finding import find_files
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.qsm.simulation import Architecture, grow_tree

TEXT_SAMPLES = {
    "TreeQSM": ("wytham14/qsms/*_229-*", "\t"),
    "PyTLidar": ("qsm/pytlidar/cylinder_*", "\t"),
    "SimpleForest": ("qsm/simpleforest/QSM.csv", ","),
    "arbor": ("qsm/arbor/*", ","),
    "TreeML": ("qsm/treeml/*", ","),
}


def measure() -> Iterator[Figure]:
    if SHARED.is_dir():
        yield _one_real_tree()
        yield from _text_files()
    yield _ten_times_the_cylinders()


def _features_of(path: Path) -> list[np.ndarray]:
    return [compute_features(qsm) for qsm in read_qsms(path)]


def _one_real_tree() -> Figure:
    cost = best_of(partial(_features_of, SHARED / "spec/oracle/large.mat")) / yardstick()
    work = "Reading a real QSM of 6,687 cylinders and computing all its features"
    return Figure(work, f"{cost:.1f} yardsticks", "4 yardsticks", cost <= 4)


def _text_files() -> Iterator[Figure]:
    for tool, (pattern, separator) in TEXT_SAMPLES.items():
        (path,) = find_files([SHARED / "data" / pattern]).files
        bare = best_of(partial(pd.read_csv, path, sep=separator), repeats=20)
        ratio = best_of(partial(read_qsms, path), repeats=20) / bare
        work = f"Reading a text QSM from {tool}, against a bare `pandas.read_csv`"
        yield Figure(work, f"{ratio:.2f} times the time", "1.5 times", ratio <= 1.5)


def _ten_times_the_cylinders() -> Figure:
    small, large = (
        best_of(partial(compute_features, grow_tree(Architecture(), 25, cylinders=count)))
        for count in (10_000, 100_000)
    )
    work = "Features of a simulated tree of 100,000 cylinders, against 10,000"
    return Figure(work, f"{large / small:.1f} times the time", "12 times", large <= 12 * small)
