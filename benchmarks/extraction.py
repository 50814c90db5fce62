"""From simulated QSM files to the feature store: memory as the forest grows."""

import multiprocessing
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.timing import Figure
from die1va_dask.inputs.extraction import extract_features
from die1va_dask.qsm.simulation import simulate_forest, write_forest


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_forest(simulate_forest(2, cylinders=5_000), folder / "first")
        _extract(folder / "first")  # compiles the kernels

        few, many = (_peak_megabytes(folder / str(count), count) for count in (750, 7_500))
        yield Figure(
            "Peak memory of extracting 7,500 small simulated trees, against 750",
            f"{many / few:.2f} times ({many:.0f} and {few:.0f} MB)",
            "1.5 times",
            many <= 1.5 * few,
        )


def _extract(forest: Path) -> None:
    dataset = extract_features(forest / "qsms", forest / "labels.csv", store=forest / "f.zarr")
    if dataset.attrs["failures"]:
        raise RuntimeError(f"extraction failed: {dataset.attrs['failures'][0]}")


def _peak_megabytes(forest: Path, n_trees: int) -> float:
    """The largest resident size of a fresh process that extracts a forest."""
    write_forest(simulate_forest(n_trees, cylinders=100), forest)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watch_extraction, forest).result() / 1e6


def _watch_extraction(forest: Path) -> int:
    process, finished = psutil.Process(), threading.Event()
    sizes = []

    def watch() -> None:
        while not finished.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    _extract(forest)
    finished.set()
    return max(sizes)
