"""What separates the species: how often features are chosen, and how the chosen ones behave."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import known_mean, share
from die1va_dask.preparation.folds import thinned
from die1va_dask.preparation.near_copies import TREES_COMPARED, traits_of
from die1va_dask.preparation.training import ALL_SPECIES
from die1va_dask.runtime.arrays import column_blocks, read_matrix

SHOWN_PER_SPECIES = 6


def voter_arrays(fits: dict[tuple[int, int, int], tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """Every voter of every (method, repeat, fold), in that order."""
    keys = sorted(fits)
    places = np.repeat(np.array(keys, np.int32).reshape(-1, 3), [len(fits[k][0]) for k in keys], 0)
    voters = np.concatenate([np.zeros((0, 3)), *(fits[key][0] for key in keys)])
    return {
        **dict(zip(("voter_method", "voter_repeat", "voter_fold"), places.T, strict=True)),
        "voter_species": voters[:, 0].astype(np.int32),
        "voter_size": voters[:, 1].astype(np.int32),
        "voter_loss": voters[:, 2],
        "voter_features": np.concatenate([np.zeros(0, np.int32), *(fits[key][1] for key in keys)]),
    }


def selection_arrays(
    voters: dict[str, Any], methods: int, classes: int, family: np.ndarray, usable: np.ndarray
) -> dict[str, np.ndarray]:
    """How often each feature and family was chosen. `family` and `usable` are per feature."""
    width = len(family)
    families, family_of = np.unique(family, return_inverse=True)
    frequency, voter_share = np.zeros((2, methods, classes, width), np.float32)
    stability, family_share = (
        np.full((methods, classes), np.nan),
        np.zeros((methods, classes, len(families))),
    )
    fit_of = (
        voters["voter_repeat"].astype(int) * (voters["voter_fold"].max(initial=0) + 1)
        + voters["voter_fold"]
    )
    ends = np.concatenate([[0], voters["voter_size"].cumsum()])
    for method in range(methods):
        first, last = np.searchsorted(voters["voter_method"], [method, method + 1])
        sizes, species = voters["voter_size"][first:last], voters["voter_species"][first:last]
        in_a_fold = voters["voter_fold"][first:last] >= 0  # and not in the fit on all trees
        for label in range(classes):
            speaks = np.isin(species, (label, ALL_SPECIES)) & in_a_fold
            if not speaks.any():
                continue
            chosen = voters["voter_features"][ends[first] : ends[last]][np.repeat(speaks, sizes)]
            fits = np.repeat(fit_of[first:last][speaks], sizes[speaks])
            count = len(np.unique(fits))
            in_fits = np.bincount(np.unique(fits * width + chosen) % width, minlength=width)
            frequency[method, label] = in_fits / count
            voter_share[method, label] = np.bincount(chosen, minlength=width) / speaks.sum()
            family_share[method, label] = np.bincount(
                family_of[chosen], minlength=len(families)
            ) / len(chosen)
            stability[method, label] = _stability(in_fits[usable] / count, count)
    return {
        "family": families,
        "selection_frequency": frequency,
        "voter_share": voter_share,
        "family_share": family_share,
        "stability": stability,
    }


def features_to_show(voter_share: np.ndarray) -> np.ndarray:
    """The positions of the most chosen features of each method and species."""
    order = np.argsort(-voter_share, axis=-1, kind="stable")[..., :SHOWN_PER_SPECIES]
    return np.unique(order[np.take_along_axis(voter_share, order, -1) > 0])


def _stability(frequency: np.ndarray, fits: int) -> float:
    """Nogueira, Sechidis and Brown's index, from each feature's selection frequency."""
    mean = frequency.mean()
    if fits < 2 or mean == 1:
        return np.nan
    return 1 - fits / (fits - 1) * np.mean(frequency * (1 - frequency)) / (mean * (1 - mean))


class Behaviour:
    """How features behave over all trees. It describes the chosen ones, and tests nothing.

    A running study asks again and again, so what was read of a feature is remembered.
    """

    def __init__(self, matrix: Any, rows: np.ndarray, labels: np.ndarray, size: np.ndarray) -> None:
        """`rows` holds one row of the matrix per tree, and `labels` and `size` are those trees'."""
        self._matrix, self._rows, self._labels = matrix, rows, labels
        self._size_ranks = pd.Series(size).rank().to_numpy()[:, None]
        width = matrix.shape[1]
        self._ranked = np.zeros(width, bool)
        self._direction = np.full((labels.max() + 1, width), np.nan)
        self._with_size = np.full(width, np.nan)
        self._values: dict[int, np.ndarray] = {}
        self._few = np.sort(thinned(labels, TREES_COMPARED, np.random.default_rng(0)))
        self._values_of_few: dict[int, np.ndarray] = {}

    def rank_statistics(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """For every feature; NaN outside the mask `chosen`."""
        new = np.flatnonzero(chosen & ~self._ranked)
        for features, values in column_blocks(self._matrix, self._rows, new):
            self._rank(features, values)
        return {
            "direction": np.where(chosen, self._direction, np.nan),
            "size_correlation": np.where(chosen, self._with_size, np.nan),
        }

    def values(self, features: np.ndarray) -> np.ndarray:
        """Every row of the matrix, by `features`."""
        new = np.setdiff1d(features, list(self._values))
        self._values.update(zip(new, read_matrix(self._matrix, columns=new).T, strict=True))
        columns = np.array([self._values[feature] for feature in features], float)
        return columns.reshape(len(features), len(self._matrix)).T

    def near_copies(self, features: np.ndarray, names: np.ndarray) -> np.ndarray:
        """For each of `features`, the place among them of the one that names its trait."""
        new = np.setdiff1d(features, list(self._values_of_few))
        for block, values in column_blocks(self._matrix, self._rows[self._few], new):
            self._values_of_few.update(zip(block, values.T, strict=True))
        raw = np.column_stack([self._values_of_few[feature] for feature in features])
        return traits_of(raw, self._labels[self._few], names[features].tolist())

    def _rank(self, features: np.ndarray, values: np.ndarray) -> None:
        labels, size = self._labels, self._size_ranks
        # Laid out by column, a feature's sums do not depend on which others are ranked with it.
        ranks = np.asfortranarray(
            pd.DataFrame(np.where(np.isfinite(values), values, np.nan)).rank()
        )
        # Ranks are whole or half numbers, so the others' sum is exactly all less the species' own.
        total, known = np.nansum(ranks, axis=0), (~np.isnan(ranks)).sum(axis=0)
        for label in range(len(self._direction)):
            own = ranks[labels == label]
            summed, count = np.nansum(own, axis=0), (~np.isnan(own)).sum(axis=0)
            gap = share(summed, count) - share(total - summed, known - count)
            self._direction[label, features] = share(2 * gap, known)
        x, y = (side - known_mean(side, 0) for side in (ranks + 0 * size, size + 0 * ranks))
        spread = np.sqrt(np.nansum(x * x, axis=0) * np.nansum(y * y, axis=0))
        self._with_size[features] = share(np.nansum(x * y, axis=0), spread)
        self._ranked[features] = True


def feature_sets(cube: xr.Dataset) -> pd.DataFrame:
    """List the features that each voter of a study chose.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.

    Returns
    -------
    DataFrame
        One row for each voter, and none for a method that chooses no features. The columns are:

        - ``method``, ``repeat``, ``fold``: the fit that it belongs to. Fold -1 is the fit on all
          trees.
        - ``species``: the one that it speaks for, or "all".
        - ``loss``: the search's own, so it is optimistic. NaN if the method has none.
        - ``features``: a tuple of names.

    Examples
    --------
    Of ten made-up measures, only ``bark`` tells the species, and every fold finds it.

    >>> import numpy as np
    >>> import pandas as pd
    >>> from die1va_dask import evaluate, feature_sets, make_method
    >>> species = np.repeat(["beech", "oak"], 40)
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 10))).add_prefix("noise")
    >>> X["bark"] = X.pop("noise0") + 3 * (species == "oak")
    >>> cube = evaluate(X, species, {"best": make_method("filter", n_features=1)}, folds=2)
    >>> feature_sets(cube)[["method", "fold", "species", "features"]]
      method  fold species features
    0   best    -1     all  (bark,)
    1   best     0     all  (bark,)
    2   best     1     all  (bark,)
    """
    names = cube["feature"].values[cube["voter_features"].values]
    sets = np.split(names, cube["voter_size"].values.cumsum())[:-1]
    return pd.DataFrame(
        {
            "method": cube["method"].values[cube["voter_method"].values],
            "repeat": cube["voter_repeat"].values,
            "fold": cube["voter_fold"].values,
            "species": np.append(cube["species"].values, "all")[cube["voter_species"].values],
            "loss": cube["voter_loss"].values,
            "features": [tuple(features) for features in sets],
        }
    )
