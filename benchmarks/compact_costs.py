"""What the compact method recovers and costs, and what every method reads and takes to say why."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import markdown
from die1va_dask import CompactClassifier, DIE1VAClassifier, make_method, why
from die1va_dask.estimators.registry import METHODS
from die1va_dask.study.names import SIZE_ONLY

SEED = 2027
TRAITS, COPIES, WIDTH, DRAWS = 10, 5, 5000, 3
PLANTINGS = ((300, 2, 0.1), (300, 5, 0.3), (600, 3, 0.5), (150, 3, 0.3))
"""Trees, species, and the noise that sets a trait's copies apart."""
SHAPES = ((60, 30, 2), (150, 25, 3), (300, 40, 2), (300, 200, 3), (750, 30, 5), (750, 1000, 5))
"""Trees, features and species."""
MANY_ROWS, MOST_VALUES = 5000, 10_000_000


def cpu_seconds(function: Callable[[], object], repeats: int = 5) -> float:
    """The least of several calls, so that compilation drops out."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            function()
            times.append(time.process_time() - start)
    return min(times)


def species_shifts(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    """Trees by traits. The species' means vary by 0.4 to 0.8 of the spread within a species."""
    means = rng.normal(size=(labels.max() + 1, TRAITS))
    return (means / means.std(axis=0) * np.linspace(0.4, 0.8, TRAITS))[labels]


def planted_traits() -> str:
    rng, found = np.random.default_rng(SEED), {}
    for trees, species, blur in PLANTINGS:
        labels, recovered = np.arange(trees) % species, 0
        for _ in range(DRAWS):
            traits = rng.normal(size=(trees, TRAITS)) + species_shifts(rng, labels)
            X = rng.normal(size=(trees, WIDTH))
            X[:, : TRAITS * COPIES] *= blur
            X[:, : TRAITS * COPIES] += np.repeat(traits, COPIES, axis=1)
            used = CompactClassifier(TRAITS).fit(X, labels).used_features_
            recovered += len({column // COPIES for column in used} & set(range(TRAITS)))
        title = f"{trees} trees, {species} species, copies correlated by {1 / (1 + blur**2):.2f}"
        found[title] = f"{recovered} of {DRAWS * TRAITS}"
    return markdown(pd.Series(found).to_frame("Planted traits recovered"))


def fit_costs() -> str:
    rng, rows = np.random.default_rng(SEED), {}
    for trees, width, species in SHAPES:
        labels, X = np.arange(trees) % species, rng.normal(size=(trees, width))
        X[:, :TRAITS] += species_shifts(rng, labels)
        default = cpu_seconds(partial(DIE1VAClassifier().fit, X, labels))
        compact = [cpu_seconds(partial(CompactClassifier(n).fit, X, labels)) for n in (10, 20)]
        rows[f"{trees} x {width:,}, {species} species"] = np.divide(compact, default)
    columns = ["A fit of 10 features over a default fit", "... of 20"]
    return markdown(pd.DataFrame(rows, index=columns).T.map("{:.2f}".format))


def method_costs(dataset: xr.Dataset) -> str:
    """`why` includes its own prediction. Both get only the columns that the model reads."""
    table, rows = dataset["features"].to_pandas(), {}
    for name in METHODS:
        if name == SIZE_ONLY:  # it reads the size columns that it is given
            continue
        model = make_method(name).fit(dataset)
        X = table[model.used_features_]
        many = pd.concat([X] * (min(MANY_ROWS, MOST_VALUES // X.shape[1]) // len(X)))
        ratios = [
            cpu_seconds(partial(why, model, each)) / cpu_seconds(partial(model.predict, each))
            for each in (X, many)
        ]
        rows[f"`{name}`"] = [f"{X.shape[1]:,}", *(f"{ratio:.1f}" for ratio in ratios)]
    columns = ["Features read", "`why` over `predict`", f"... on up to {MANY_ROWS:,} rows"]
    return markdown(pd.DataFrame(rows, index=columns).T)
