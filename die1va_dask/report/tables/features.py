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
    """Each species' hundred most chosen features, the most chosen first."""
    one = one_method(cube, method, selecting=True)
    return _described(one, *_leading(one["voter_share"].values))


def traits_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame | None:
    """Each species' hundred traits that contribute most on held-out trees, if that was measured."""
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
    """The share of each species' choices that went to each family of features."""
    one = one_method(cube, method, selecting=True)
    return long_table(one, ("species", "family"), share=one["family_share"].values)
