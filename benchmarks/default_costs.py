"""What the default costs: predicting beside a forest, many species, and many trees."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
from sklearn.ensemble import RandomForestClassifier

from benchmarks.data import wide_table
from benchmarks.timing import Figure, at_least, at_most, best_of
from die1va_dask import DIE1VAClassifier, evaluate, make_method, save_model

Shape = tuple[int, int, int]
"""Rows, features and species."""


def measure() -> Iterator[Figure]:
    with dask.config.set(scheduler="synchronous"):
        yield _predicting(features=6400)
        yield _predicting(features=50)
        yield from _many_species()
        few, many = (_fit(rows, 30, 5)[1] for rows in (5000, 50_000))
    work = f"A fit on 50,000 x 30 ({many:.0f} s), against 5,000 x 30"
    yield at_most(work, many / few, 12, "times the time")
    yield _evaluating("2,000 x 300 with 100 species", (2000, 300, 100), "10", (2000, 300, 10))
    yield _evaluating("50,000 x 30", (50_000, 30, 5), "5,000 x 30", (5000, 30, 5))
    yield _predicting_on_one_worker()


def _evaluating(large: str, large_shape: Shape, small: str, small_shape: Shape) -> Figure:
    """On both cores."""

    def seconds(shape: Shape) -> float:
        return best_of(partial(evaluate, *wide_table(*shape), folds=2), 1)

    few, many = seconds(small_shape), seconds(large_shape)
    work = f"`evaluate`, two folds of {large} ({many:.0f} s), against {small}"
    return at_most(work, many / few, 10, "times the time")


def _predicting_on_one_worker() -> Figure:
    """The logistic baseline is one product of matrices, which BLAS would spread over all cores."""
    X, y = wide_table(300 + 6000, 2000)
    model = make_method("logistic").fit(X[:300], y[:300])
    with dask.config.set(num_workers=1):
        cpu, clock = time.process_time(), time.perf_counter()
        best_of(partial(model.predict, X[300:]), 20)
        cores = (time.process_time() - cpu) / (time.perf_counter() - clock)
    return at_most("Python's `predict` with `num_workers=1`", cores, 1.1, "cores busy")


def _predicting(features: int) -> Figure:
    X, y = wide_table(754 + 6000, features)
    models = DIE1VAClassifier(), RandomForestClassifier(500, random_state=0)
    fitted = [model.fit(X[:754], y[:754]) for model in models]
    ours, forest = (best_of(partial(model.predict_proba, X[754:])) for model in fitted)
    work = f"Predicting 6,000 x {features:,}; scikit-learn's forest of 500 takes {forest:.2f} s"
    return at_least(work, forest / ours, 1, "times faster")


def _many_species() -> Iterator[Figure]:
    _, ten = _fit(2000, 6400, 10)
    model, hundred = _fit(2000, 6400, 100)
    work = f"A fit on 2,000 x 6,400 with 100 species ({hundred:.0f} s), against 10"
    yield at_most(work, hundred / ten, 10, "times the time")
    with TemporaryDirectory() as folder:
        save_model(model, Path(folder) / "model")
        size = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    yield at_most("... and its saved model", size / 1e6, 22, "MB")


def _fit(rows: int, features: int, species: int) -> tuple[DIE1VAClassifier, float]:
    model, table = DIE1VAClassifier(), wide_table(rows, features, species)
    return model, best_of(lambda: model.fit(*table), 1)
