"""What separates the species: how often features are chosen, and how the chosen ones behave."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import known_mean, share
from die1va_dask.preparation.training import ALL_SPECIES
from die1va_dask.study.cohort import Cohort
from die1va_dask.study.names import ALL_ROWS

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


def trait_arrays(cohort: Cohort, voters: dict[str, Any], methods: int) -> dict[str, Any]:
    samples, classes = cohort.samples, len(cohort.classes)
    width = samples.X.shape[1]
    families, family_of = np.unique(cohort.dataset["family"].values, return_inverse=True)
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
        for label in range(classes):
            speaks = np.isin(species, (label, ALL_SPECIES)) & (
                voters["voter_fold"][first:last] != ALL_ROWS
            )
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
            stability[method, label] = _stability(in_fits[samples.usable] / count, count)
    order = np.argsort(-voter_share, axis=-1, kind="stable")[..., :SHOWN_PER_SPECIES]
    shown = np.unique(order[np.take_along_axis(voter_share, order, -1) > 0])
    return {
        "family": families,
        "selection_frequency": frequency,
        "voter_share": voter_share,
        "family_share": family_share,
        "stability": stability,
        "trait": cohort.dataset["feature"].values[shown],
        "trait_values": samples.X[:, shown].astype(float),
        **_behaviour(cohort, np.flatnonzero(frequency.any(axis=(0, 1)))),
    }


def _stability(frequency: np.ndarray, fits: int) -> float:
    """Nogueira, Sechidis and Brown's index, from each feature's selection frequency."""
    mean = frequency.mean()
    if fits < 2 or mean == 1:
        return np.nan
    return 1 - fits / (fits - 1) * np.mean(frequency * (1 - frequency)) / (mean * (1 - mean))


def _behaviour(cohort: Cohort, features: np.ndarray) -> dict[str, np.ndarray]:
    """Rank statistics over all trees. They describe the chosen features, and test nothing."""
    samples, first = cohort.samples, cohort.first_models
    labels, width = samples.labels[first], samples.X.shape[1]
    direction, with_size = np.full((len(cohort.classes), width), np.nan), np.full(width, np.nan)
    size = pd.Series(cohort.size[first]).rank().to_numpy()[:, None]
    for block in np.array_split(features, len(features) // 512 + 1):
        values = samples.X[np.ix_(first, block)]
        ranks = pd.DataFrame(np.where(np.isfinite(values), values, np.nan)).rank().to_numpy()
        known = (~np.isnan(ranks)).sum(axis=0)
        for label in range(len(cohort.classes)):
            gap = known_mean(ranks[labels == label], 0) - known_mean(ranks[labels != label], 0)
            direction[label, block] = share(2 * gap, known)
        x, y = (side - known_mean(side, 0) for side in (ranks + 0 * size, size + 0 * ranks))
        spread = np.sqrt(np.nansum(x * x, axis=0) * np.nansum(y * y, axis=0))
        with_size[block] = share(np.nansum(x * y, axis=0), spread)
    return {"direction": direction, "size_correlation": with_size}


def feature_sets(cube: xr.Dataset) -> pd.DataFrame:
    """One row per voter of a cube, with its features by name. Fold -1 is the fit on all trees."""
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
