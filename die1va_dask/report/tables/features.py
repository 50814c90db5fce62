"""The features that a method chose for each species, and what they mean."""

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.contributions import clear_direction, trait_contributions
from die1va_dask.inputs.contents import meaning_of
from die1va_dask.report.choosing import one_method
from die1va_dask.report.tables.accuracy import long_table
from die1va_dask.report.tables.trees import tree_codes

_MOST_PER_SPECIES = 100


def features_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """List the features that a method chose most often.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that chooses features.

    Returns
    -------
    DataFrame
        Up to a hundred rows for each species, the most chosen first, with each feature's meaning,
        its shares of the folds and of the sets, and the direction in which the species differs.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import features_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> chosen = features_table(cube).set_index(["species", "feature"])
    >>> chosen.loc[(0, "proline"), "differs"]
    'higher'
    """
    one = one_method(cube, method, selecting=True)
    return _described(one, *_leading(one["voter_share"].values))


def traits_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame | None:
    """List the traits that contribute most on held-out trees.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that chooses features.

    Returns
    -------
    DataFrame or None
        Up to a hundred rows for each species, as in `features_table` but by ``contribution``. None
        if the run did not measure that.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import traits_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> "proline" in traits_table(cube).query("species == 0")["feature"].tolist()
    True
    """
    one = one_method(cube, method, selecting=True)
    if "contribution" not in one or np.isnan(one["contribution"].values).all():
        return None
    trait_of = one["trait_of"].values
    summed = trait_contributions(one["contribution"].values, trait_of)
    species, feature = _leading(summed[:-1])
    return _described(one, species, feature).assign(
        contribution=summed[species, feature],
        mean_contribution=summed[-1, feature],
        near_copies=np.bincount(trait_of)[feature] - 1,
    )


def _leading(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of each species' highest positive scores, the highest first."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :_MOST_PER_SPECIES]
    species, rank = np.nonzero(np.take_along_axis(scores, order, axis=1) > 0)
    return species, order[species, rank]


def _described(one: xr.Dataset, species: np.ndarray, feature: np.ndarray) -> pd.DataFrame:
    trees = np.bincount(tree_codes(one)[1], minlength=one.sizes["species"])
    direction = one["direction"].values[species, feature]
    names, families = one["feature"].values[feature], one["feature_family"].values[feature]
    columns = frozenset(one["feature"].values)
    meanings = [meaning_of(*pair, columns) for pair in zip(names, families, strict=True)]
    return pd.DataFrame(
        {
            "species": one["species"].values[species].tolist(),
            "feature": names.tolist(),
            "family": families.tolist(),
            "meaning": [text for text, _ in meanings],
            "unit": [unit for _, unit in meanings],
            "selection_frequency": one["selection_frequency"].values[species, feature],
            "voter_share": one["voter_share"].values[species, feature],
            "direction": direction,
            "size_correlation": one["size_correlation"].values[feature],
            "differs": clear_direction(direction, trees[species], trees.sum()).tolist(),
        }
    )


def families_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """Give the share of a method's choices that went to each family of features.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that chooses features.

    Returns
    -------
    DataFrame
        One row per species and family.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.tables import families_table
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> families_table(cube)["share"].tolist()  # a table's columns are one family
    [1.0, 1.0, 1.0]
    """
    one = one_method(cube, method, selecting=True)
    return long_table(one, ("species", "family"), share=one["family_share"].values)
