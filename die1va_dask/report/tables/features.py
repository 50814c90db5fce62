"""The features that a method chose for each species, and what they mean."""

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.inputs.contents import meaning_of
from die1va_dask.report.choosing import one_method
from die1va_dask.report.tables.accuracy import long_table

_MOST_PER_SPECIES = 100


def features_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """Each species' hundred most chosen features, the most chosen first."""
    one = one_method(cube, method, selecting=True)
    shares = one["voter_share"].values
    order = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_PER_SPECIES]
    species, rank = np.nonzero(np.take_along_axis(shares, order, axis=1))
    feature = order[species, rank]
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
            "voter_share": shares[species, feature],
            "direction": one["direction"].values[species, feature],
            "size_correlation": one["size_correlation"].values[feature],
        }
    )


def families_table(cube: xr.Dataset, method: str | None = None) -> pd.DataFrame:
    """The share of each species' choices that went to each family of features."""
    one = one_method(cube, method, selecting=True)
    return long_table(one, ("species", "family"), share=one["family_share"].values)
