"""Held-out accuracy by method, repetition, species and kind of tree."""

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import known_mean, share
from die1va_dask.report.choosing import one_method, scored_methods

_PER_REPETITION = (
    "accuracy",
    "balanced_accuracy",
    "worst_recall",
    "log_loss",
    "apparent_accuracy",
    "seconds",
    "candidates",
)


def long_table(cube: xr.Dataset, dims: tuple[str, ...], **columns: np.ndarray) -> pd.DataFrame:
    """One row for each cell of arrays that lie along `dims`."""
    index = pd.MultiIndex.from_product([cube[dim].values.tolist() for dim in dims], names=dims)
    flat = {name: values.ravel() for name, values in columns.items()}
    return pd.DataFrame(flat, index).reset_index()


def methods_table(cube: xr.Dataset) -> pd.DataFrame:
    """Tabulate each method's accuracy, with its intervals.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row per method. Differences are from the first that has results, on the same trees.
        ``_low`` and ``_high`` are the ends of a 95% interval.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import methods_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter", "logistic"], folds=2)
    >>> methods_table(cube)[["method", "status"]]
         method    status
    0    filter  complete
    1  logistic  complete
    """
    paired = cube.sel(other=(scored_methods(cube) or cube["method"].values)[0])
    columns = {name: cube[name].values for name in ("status", *cube.attrs["swept"])}
    for name in ("accuracy", "balanced_accuracy"):
        for column, variable in ((name, f"mean_{name}"), (f"{name}_difference",) * 2):
            low, high = paired[f"{column}_interval"].values.T
            columns |= {column: paired[variable].values, f"{column}_low": low}
            columns[f"{column}_high"] = high
        columns[f"{name}_sd"] = cube[f"{name}_sd"].values
    for name in ("apparent_accuracy", "log_loss", "seconds"):
        columns[name] = known_mean(cube[name].values)
    return long_table(cube, ("method",), **columns, error=cube["error"].values)


def repetitions_table(cube: xr.Dataset) -> pd.DataFrame:
    """Tabulate each repetition's scores and time.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row per method and repetition, empty until all its folds are done.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import repetitions_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2, repeats=3)
    >>> repetitions_table(cube)["repeat"].tolist()
    [0, 1, 2]
    """
    columns = {name: cube[name].values for name in _PER_REPETITION}
    return long_table(cube, ("method", "repeat"), **columns)


def species_table(cube: xr.Dataset) -> pd.DataFrame:
    """Tabulate each species' producer accuracy and PPV.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row per method and species, from all held-out predictions so far.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import species_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> species_table(cube)["trees"].tolist()
    [59.0, 71.0, 48.0]
    """
    counts = _mean_confusion(cube)
    recall, ppv = _margins(counts)
    return long_table(
        cube,
        ("method", "species"),
        trees=counts.sum(axis=-1),
        producer_accuracy=recall,
        ppv=ppv,
        stability=cube["stability"].values,
    )


def confusion_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """Count held-out trees by their true and their named species.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that has results.

    Returns
    -------
    DataFrame
        As the thesis lays it out: true species are rows that end in their producer accuracy, named
        species are columns that end in their PPV, and the total accuracy is in the corner. Counts
        are means over repetitions.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import confusion_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> confusion_table(cube).columns.tolist()
    ['true species', '0', '1', '2', 'producer accuracy']
    """
    counts = _mean_confusion(one_method(cube, method))
    recall, ppv = _margins(counts)
    names = list(map(str, cube["species"].values))
    cells = np.block([[counts, recall[:, None]], [ppv, counts.trace() / counts.sum()]])
    table = pd.DataFrame(cells, columns=[*names, "producer accuracy"])
    table.insert(0, "true species", [*names, "PPV"], allow_duplicates=True)
    return table


def strata_table(cube: xr.Dataset) -> pd.DataFrame:
    """Tabulate accuracy within kinds of tree.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row per method and kind of tree: a size class, or a value of a `by` column.
        ``commonest`` is the share of that kind's commonest species.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import strata_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2, size=["proline"])
    >>> strata_table(cube).groupby("method").size().to_dict()  # the quarters of size
    {'filter': 4, 'size-only': 4}
    """
    shape = cube["stratum_accuracy"].shape
    columns = {
        part: np.broadcast_to(cube[f"stratum_{part}"].values, shape)
        for part in ("column", "value", "trees", "accuracy", "commonest")
    }
    return long_table(cube, ("method", "stratum"), **columns).drop(columns="stratum")


def _mean_confusion(cube: xr.Dataset) -> np.ndarray:
    """The mean over the repetitions that have begun."""
    counts = cube["confusion"].values
    begun = counts.any(axis=(-2, -1), keepdims=True).sum(axis=-3)
    return counts.sum(axis=-3) / np.maximum(begun, 1)


def _margins(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hits = counts.diagonal(axis1=-2, axis2=-1)
    return share(hits, counts.sum(axis=-1)), share(hits, counts.sum(axis=-2))
