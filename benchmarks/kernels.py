"""Wrapper search on one core, in yardsticks."""

import time
from collections.abc import Iterator
from unittest.mock import patch

import dask
import numpy as np

from benchmarks.data import wide_table
from benchmarks.timing import Figure, at_least, at_most, best_of, yardstick
from die1va_dask import DIE1VAClassifier
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.problem import Problem


def measure() -> Iterator[Figure]:
    stick = yardstick()
    yield Figure("One yardstick", f"{stick * 1e3:.1f} ms")
    rng = np.random.default_rng(1)
    noise, labels = rng.random((754, 1005)), rng.integers(2, size=754)

    def add() -> None:
        scorer = Neighbours().scorer(Matrix.of(noise), Problem(labels, np.arange(754) % 10))
        scorer.additions((0, 1, 2, 3, 4), np.arange(5, 1005))

    work = "1,000 candidates on top of 5, on noise, set-up included: per candidate"
    yield at_least(work, 1000 * stick / best_of(add), 2000, "times faster than the yardstick")

    X, y = wide_table()
    with dask.config.set(scheduler="synchronous"):
        published = best_of(lambda: DIE1VAClassifier.published().fit(X, y), 4)
        default = best_of(lambda: DIE1VAClassifier().fit(X, y), 4)
        each = min(_seconds_per_subset(X, y) for _ in range(3))
    work = "The candidates of HFS, pruning and merging in that fit: per candidate"
    yield at_most(
        "A published fit on 754 x 6,400, preparation included", published / stick, 75, "yardsticks"
    )
    yield at_least(work, stick / each, 300, "times faster than the yardstick")
    yield at_most("A default fit on the same", default / published, 4, "published fits")


def _seconds_per_subset(X: np.ndarray, y: np.ndarray) -> float:
    """Time every request of a real fit but the additions of refining."""
    from die1va_dask.estimators import searching
    from die1va_dask.search.trail import Remove, Request, Score

    seconds, candidates, answer = 0.0, 0, searching.Answerer.__call__

    def timed(answerer: object, request: Request) -> np.ndarray:
        nonlocal seconds, candidates
        start, losses = time.perf_counter(), answer(answerer, request)
        if isinstance(request, Score | Remove):
            seconds, candidates = seconds + time.perf_counter() - start, candidates + len(losses)
        return losses

    with patch.object(searching.Answerer, "__call__", timed):
        DIE1VAClassifier.published().fit(X, y)
    return seconds / candidates
