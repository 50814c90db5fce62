"""Making a model's portrait from the trees that it was fitted on."""

import numpy as np
import pandas as pd

from die1va_dask.models.ensemble import Ensemble
from die1va_dask.models.reading.effects import contributions
from die1va_dask.models.reading.portrait import RANGE, Portrait
from die1va_dask.preparation.folds import thinned
from die1va_dask.preparation.near_copies import TREES_COMPARED, traits_of
from die1va_dask.preparation.training import Samples

_TREES_PER_SPECIES = 1000  # for its range
_STEPS_PER_RANGE = 256
# A model that reads thousands of features is judged on fewer trees, or that would outlast its fit.
_VALUES_COMPARED, _FEWEST_COMPARED, _FEWEST_PER_SPECIES = 1_000_000, 100, 10
_LEAST_IMPORTANCE = 1e-9  # a feature that is read ranks above those that are not


def portray(ensemble: Ensemble, samples: Samples) -> Portrait:
    """From the first model of each tree. The samples' matrix holds the model's columns alone."""
    rng, columns = np.random.default_rng(0), ensemble.scaling.columns
    first = np.unique(samples.trees, return_index=True)[1]
    trees = np.bincount(samples.labels[first], minlength=ensemble.classes)
    first = rng.permutation(first)
    places = pd.Series(first).groupby(samples.labels[first]).cumcount().to_numpy()
    rows = np.sort(first[places < _TREES_PER_SPECIES])
    raw = samples.X[rows]
    labels = samples.labels[rows]
    ranges = np.stack([_range_of(raw[labels == c]) for c in range(ensemble.classes)], axis=1)

    fewest = max(_FEWEST_COMPARED, _FEWEST_PER_SPECIES * ensemble.classes)
    affordable = max(_VALUES_COMPARED // len(columns), fewest)
    few = thinned(labels, min(TREES_COMPARED, affordable), rng)
    names = columns if samples.names is None else samples.names[columns]
    traits = traits_of(raw[few], labels[few], names.tolist())
    gains = np.nan_to_num(contributions(ensemble, raw[few], labels[few])).mean(axis=0)
    gains = np.maximum(gains, _LEAST_IMPORTANCE)
    return Portrait(trees, ranges, traits, gains / gains.sum())


def _range_of(raw: np.ndarray) -> np.ndarray:
    """`RANGE` by features, without the digits that mean nothing but make a saved model large."""
    if not len(raw):
        return np.full((len(RANGE), raw.shape[1]), np.nan)
    known = np.isfinite(raw)
    ordered = np.sort(np.where(known, raw, np.nan).astype(float), axis=0)
    places = np.outer(RANGE, (known.sum(axis=0) - 1).clip(0))
    below, above = (
        np.take_along_axis(ordered, to(places).astype(int), 0) for to in (np.floor, np.ceil)
    )
    quantiles = below + (above - below) * (places % 1)
    precision = np.minimum(quantiles[-1] - quantiles[0], abs(quantiles)) / _STEPS_PER_RANGE
    step = np.ldexp(0.5, np.frexp(precision)[1])  # the power of two below it
    return np.where(precision > 0, np.round(quantiles / step) * step, quantiles)
