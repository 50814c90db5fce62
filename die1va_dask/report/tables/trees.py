"""Tree by tree: what each was named, how sure that was, and which took no part."""

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import known_mean, pool, share
from die1va_dask.report.choosing import one_method
from die1va_dask.store.features import OF_CLOUDS

_BINS = 10


def trees_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """List what each held-out tree was named.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that has results.

    Returns
    -------
    DataFrame
        One row per tree held out so far, the most often and most surely misnamed first.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import trees_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> trees = trees_table(cube)
    >>> len(trees), trees["times_misnamed"].is_monotonic_decreasing
    (178, True)
    """
    probability, labels, first = by_tree(one_method(cube, method))
    held, named = ~np.isnan(probability[..., 0]), probability.argmax(axis=-1)
    wrong, species = held & (named != labels), cube["species"].values
    mistakes = (wrong[..., None] & (named[..., None] == np.arange(len(species)))).sum(axis=0)
    mean = known_mean(probability, axis=0)
    mistaken_for = (mistakes + mean / 2).argmax(axis=1)  # the probability only settles ties
    trees, ever = np.arange(len(labels)), wrong.any(axis=0)
    table = pd.DataFrame(
        {
            "tree_id": cube["tree_id"].values[first].tolist(),
            "species": species[labels].tolist(),
            "times_held_out": held.sum(axis=0),
            "times_misnamed": wrong.sum(axis=0),
            "mistaken_for": np.where(ever, species[mistaken_for].astype(object), ""),
            "probability_of_mistake": np.where(ever, mean[trees, mistaken_for], np.nan),
            "probability_of_species": mean[trees, labels],
            "source": cube["source"].values[first].tolist(),
            "model": cube["model"].values[first],
            **{name: cube[name].values[first] for name in OF_CLOUDS if name in cube},
        }
    )
    order = np.lexsort((mean[trees, labels], -share(wrong.sum(axis=0), held.sum(axis=0))))
    return table.iloc[order[held.any(axis=0)[order]]].reset_index(drop=True)


def calibration_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """Tabulate how often a stated probability is borne out.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that has results.

    Returns
    -------
    DataFrame
        One row for each tenth of the named species' probability that holds any held-out
        predictions: their number, mean probability and accuracy.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import calibration_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> int(calibration_table(cube)["predictions"].sum())
    178
    """
    probability, labels, _ = by_tree(one_method(cube, method))
    held = ~np.isnan(probability[..., 0])
    stated, right = probability.max(axis=-1)[held], (probability.argmax(axis=-1) == labels)[held]
    bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    used, counts = np.unique(bins, return_counts=True)
    return pd.DataFrame(
        {
            "low": used / _BINS,
            "high": (used + 1) / _BINS,
            "predictions": counts,
            "probability": np.bincount(bins, stated)[used] / counts,
            "accuracy": np.bincount(bins, right)[used] / counts,
        }
    )


def left_out_table(cube: xr.Dataset) -> pd.DataFrame:
    """List the trees and files that took no part.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row for each reason that trees were left out, then one for each model that could not be
        read.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import left_out_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2, min_trees=50)
    >>> left_out_table(cube)[["reason", "trees"]]
                                   reason  trees
    0  a species with fewer than 50 trees     48
    """
    rows = [
        (entry["reason"], entry["trees"], entry["samples"], ", ".join(entry["species"]), "")
        for entry in cube.attrs["left_out"]
    ]
    rows += [(each["cause"], "", "", "", each["source"]) for each in cube.attrs["failures"]]
    return pd.DataFrame(rows, columns=["reason", "trees", "models", "species_lost", "source"])


def tree_codes(cube: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's tree, and each tree's position along `species` and first sample."""
    trees = pd.factorize(cube["tree_id"].values.astype(object))[0]
    first = np.unique(trees, return_index=True)[1]
    species = pd.Index(cube["species"].values.tolist())
    return trees, species.get_indexer(cube["true_species"].values[first].tolist()), first


def by_tree(one: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Probabilities by repetition, tree and species, with each tree's label and first sample."""
    trees, labels, first = tree_codes(one)
    return pool(one["probability"].values, trees), labels, first
