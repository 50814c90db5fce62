"""The compact method beside other selectors, on the same folds and with as many features.

The peers get our preparation, and each is credited with whichever final classifier did best on the
held-out rows. `SEIDEL_FEATURES` can name a store of `seidel/clouds`, to save extracting it.
"""

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import markdown
from benchmarks.compact_costs import fit_costs, method_costs, planted_traits
from benchmarks.compact_peers import CLASSIFIERS, SELECTORS
from benchmarks.seidel import store_of
from benchmarks.timing import SHARED
from die1va_dask import CompactClassifier, DIE1VAClassifier, evaluate, open_features
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.preparation.training import Samples
from die1va_dask.study.cohort import select_cohort
from die1va_dask.study.settings import CohortOptions

SIZES = (10, 20)
REPEATS, SEED = 3, 2027
UNTOUCHED = ["Prostate-GE", "Yale", "arcene", "lung_small"]
OURS, DEFAULT = "compact", "die1va"


def wytham() -> xr.Dataset:
    ignore = "stem_count,stemlocx_m,stemlocy_m,QSM_iteration"
    options = InputOptions(id="Tree_ID", ignore=ignore, ratios=True)
    return load_data([SHARED / "data/tables/wytham.csv"], options)


def seidel() -> xr.Dataset:
    if store := os.environ.get("SEIDEL_FEATURES"):
        return open_features(Path(store)).load()
    return store_of("clouds")


def peers_on_fold(samples: Samples, held: np.ndarray) -> dict[tuple[int, str, str], int]:
    """How many held-out rows each size, selector and classifier names rightly."""
    right = {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        training = CompactClassifier().preparation()(samples, np.flatnonzero(~held))
        features = np.arange(len(training.matrix))
        X, y = training.matrix.take(features), training.labels
        test = training.scaling(features).apply(samples.X[np.ix_(held, training.columns)])
        for selector, select in SELECTORS.items():
            chosen = select(X, y, SIZES)
            for size, name in product(SIZES, CLASSIFIERS):
                model = clone(CLASSIFIERS[name]).fit(X[:, chosen[size]], y)
                named = model.predict(test[:, chosen[size]])
                right[size, selector, name] = (named == samples.labels[held]).sum()
    return right


def accuracies(dataset: xr.Dataset, pool: Executor, with_default: bool = False) -> pd.Series:
    """Held-out percentages by size, selector and classifier. A tree must have one row."""
    methods = {str(size): CompactClassifier(size) for size in SIZES}
    if with_default:
        methods[DEFAULT] = DIE1VAClassifier()
    with warnings.catch_warnings(action="ignore"):
        cube = evaluate(dataset, methods=methods, repeats=REPEATS, seed=SEED)
    samples = select_cohort(dataset, CohortOptions()).samples
    masks = [folds == fold for folds in cube["fold"].values for fold in np.unique(folds)]
    right = pd.DataFrame(pool.map(peers_on_fold, [samples] * len(masks), masks)).sum()
    found = (right / (REPEATS * len(samples.labels))).to_dict()
    ours = cube["mean_accuracy"].to_pandas()
    for size in SIZES:
        found[size, OURS, ""] = ours[str(size)]
        found[size, DEFAULT, ""] = ours.get(DEFAULT, np.nan)
    return 100 * pd.Series(found).sort_index()


def table_of(rows: pd.DataFrame) -> str:
    """From data by selector and classifier. Each selector has its best classifier in each row."""
    best = rows.T.groupby(level=0).max().T
    table = best[[OURS, *SELECTORS]].map("{:.1f}".format)
    table["Lead over the best peer"] = (best[OURS] - best[[*SELECTORS]].max(axis=1)).map(
        "{:+.1f}".format
    )
    table["The default"] = best[DEFAULT].map("{:.1f}".format).replace("nan", "")
    return markdown(table)


def tables() -> Iterator[str]:
    yield planted_traits()
    yield fit_costs()
    if not SHARED.exists():
        return
    clouds = seidel()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        files = sorted((SHARED / "data/wide").glob("*.mat"))
        wide = {path.stem: accuracies(load_data([path], InputOptions()), pool) for path in files}
        rows = pd.DataFrame(wide).T
        means = {
            "Mean of the development data": rows.drop(UNTOUCHED).mean(),
            "Mean of the other four": rows.loc[UNTOUCHED].mean(),
            "**Mean of all ten**": rows.mean(),
        }
        trees = {
            "**Wytham**": accuracies(wytham(), pool, with_default=True),
            "**Seidel's clouds**": accuracies(clouds, pool, with_default=True),
        }
    rows = pd.DataFrame(wide | means | trees).T
    for size in SIZES:
        yield f"With {size} features:\n\n{table_of(rows[size])}"
    yield method_costs(clouds)
