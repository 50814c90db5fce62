"""Both methods on inputs of many shapes, on two cores, each shape in a process of its own."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.data import wide_table
from benchmarks.timing import Figure, at_most, best_of
from die1va_dask import make_method

SHAPES = {
    "thesis's size": (754, 13_567, 5),
    "tiny": (20, 13_567, 2),
    "wide": (750, 135_000, 5),
    "tall": (7500, 13_567, 5),
    "30 species": (754, 13_567, 30),
    "full of ties": (754, 13_567, 5),
}


def _fit(method: str, shape: str) -> tuple[float, float]:
    """Seconds, and the process's peak gigabytes."""
    X, y = wide_table(*SHAPES[shape], seed=3)
    if shape == "full of ties":
        X = (X / 2).round()
    model = make_method(method).fit(*wide_table(200, 300))
    seconds = best_of(lambda: model.fit(X, y), 3 if X.size < 2e7 else 1)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure() -> Iterator[Figure]:
    for method in ("die1va-published", "die1va"):
        seconds = {}
        for shape, (rows, features, _) in SHAPES.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds[shape], peak = process.submit(_fit, method, shape).result()
            work = f"`{method}`, {shape} ({rows:,} x {features:,})"
            yield Figure(work, f"{seconds[shape]:.2f} s, {peak:.1f} GB")
            growth = seconds[shape] / seconds["thesis's size"]
            if shape == "wide":
                yield at_most("... ten times the features", growth, 12, "times the time")
            if shape == "tall":
                yield at_most("... ten times the trees", growth, 30, "times the time")
                yield at_most("... and their memory", peak, 4, "GB")
