"""The methods in order of accuracy, and which of them cannot be told from the best."""

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.comparison import LEVEL, chances_of_luck
from die1va_dask.analysis.metrics import known_mean
from die1va_dask.report.choosing import ranked_methods
from die1va_dask.report.tables.trees import by_tree, tree_codes

BEST, TIED, WORSE = "best", "cannot be told from the best", "clearly worse"
_ERRORS_IN_HALF_AN_INTERVAL = 1.96


def comparison_table(cube: xr.Dataset) -> pd.DataFrame:
    """Say which methods cannot be told from the best.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row per method that has results, the most accurate first. ``p_value`` allows for all
        pairs of methods. ``verdict`` is empty for a single method, and until each has named every
        tree.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import comparison_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, {"guess": DummyClassifier(), "bayes": GaussianNB()}, folds=2)
    >>> comparison_table(cube)[["method", "verdict"]]
      method        verdict
    0  bayes           best
    1  guess  clearly worse
    """
    ranked = cube.sel({"method": ranked_methods(cube)})
    table = pd.DataFrame({"method": ranked["method"].values.tolist()})
    table["accuracy"] = ranked["mean_accuracy"].values
    table["behind_best"] = table["accuracy"].max() - table["accuracy"]
    table["p_value"], table["verdict"] = np.nan, ""
    if len(table) > 1 and not np.isnan(right := _right_by_tree(ranked)).any():
        table["p_value"] = chances_of_luck(right, 0, tree_groups(cube), _stored_errors(ranked))
        table["verdict"] = [BEST, *np.where(table["p_value"][1:] > LEVEL, TIED, WORSE).tolist()]
    return table


def tree_groups(cube: xr.Dataset) -> np.ndarray | None:
    """Codes from 0, if the study has groups. A tree outside them is a group of its own."""
    groups = cube["group"].values[tree_codes(cube)[2]].astype(object)
    if not any(groups):
        return None
    return pd.factorize(np.where(groups == "", np.arange(len(groups)), groups))[0]


def _right_by_tree(cube: xr.Dataset) -> np.ndarray:
    """For each method and tree, the share of repetitions that named it rightly."""
    probability, labels, _ = by_tree(cube)
    right = np.where(np.isnan(probability[..., 0]), np.nan, probability.argmax(axis=-1) == labels)
    return known_mean(right, axis=1)


def _stored_errors(ranked: xr.Dataset) -> np.ndarray:
    """Of the gaps to the best. Only the cube's own intervals know which trees are repeats."""
    against_best = ranked.sel(other=ranked["method"].values[0])
    high = against_best["accuracy_difference_interval"].values[:, 1]
    return (high - against_best["accuracy_difference"].values) / _ERRORS_IN_HALF_AN_INTERVAL
