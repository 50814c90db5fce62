"""Making a compact model's table of points, and measuring it on held-out trees."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from die1va_dask.errors import InputError
from die1va_dask.estimators.fitting import Reader, with_samples
from die1va_dask.estimators.params import draw_seed
from die1va_dask.models.reading.points import Points
from die1va_dask.preparation.folds import deal_folds, whole_units
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.arrays import read_matrix
from die1va_dask.runtime.computing import compute, scheduling
from die1va_dask.runtime.tasks import task
from die1va_dask.scoring.logistic import fit_logistic

if TYPE_CHECKING:
    from die1va_dask.estimators.compact.classifier import CompactClassifier

FOLDS = 5
_CUT_QUANTILES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
_CUT_LEEWAY = 0.02  # a cut may move over this share of the trees, to be a rounder number
_POINTS_PER_LOG_ODDS = 10
_MOST_STEPS = 200
_UNNAMED = -1


def fit_points(samples: Samples, rows: np.ndarray, columns: np.ndarray, balanced: bool) -> Points:
    """A logistic regression on which cuts a value has passed, so that neighbouring ranges agree."""
    raw = read_matrix(samples.X, rows, columns).astype(float)
    labels, trees = samples.labels[rows], samples.trees[rows]
    weights = 1 / np.bincount(trees)[trees]
    if balanced:
        weights *= weights.sum() / ((labels.max() + 1) * np.bincount(labels, weights)[labels])
    medians = [np.median(values[np.isfinite(values)]) for values in raw.T]
    cuts = tuple(_round_cuts(values[np.isfinite(values)]) for values in raw.T)
    filled = np.where(np.isfinite(raw), raw, medians)
    passed = np.hstack([values[:, None] >= own for values, own in zip(filled.T, cuts, strict=True)])
    shares = passed.mean(axis=0)
    rule = fit_logistic(passed - shares, labels, weights, _MOST_STEPS)

    start, points = rule.bias - shares @ rule.weights, []
    steps = np.split(rule.weights, np.cumsum([len(own) for own in cuts])[:-1])
    for own, step, median in zip(cuts, steps, medians, strict=True):
        by_range = np.vstack([np.zeros(len(start)), step.cumsum(axis=0)])
        middle = by_range[np.searchsorted(own, median, side="right")]
        start = start + middle
        points.append(_whole(np.vstack([by_range, middle]) - middle))
    return Points(_whole(start), cuts, tuple(points))


def _whole(log_odds: np.ndarray) -> np.ndarray:
    """As points, with none for the least favoured class."""
    points = np.rint(_POINTS_PER_LOG_ODDS * log_odds).astype(int)
    return points - points.min(axis=-1, keepdims=True)


def _round_cuts(values: np.ndarray) -> np.ndarray:
    """Short decimals, each in the widest gap between the values near a quantile."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return np.zeros(0)
    windows = np.add.outer(_CUT_QUANTILES, [-_CUT_LEEWAY, _CUT_LEEWAY])
    ends = np.searchsorted(distinct, np.quantile(values, windows, method="lower"))
    gaps, cuts = np.diff(distinct), []
    for first, last in ends.clip(max=len(gaps) - 1):
        place = first + gaps[first : last + 1].argmax()
        low, high = distinct[place : place + 2].tolist()
        # Well inside the gap, so that a value's last digits do not decide its range.
        decimals = -int(np.floor(np.log10((high - low) / 2)))
        cuts.append(round((low + high) / 2, decimals))
    return np.unique(cuts)


def measured(model: "CompactClassifier", samples: Samples) -> Points:
    """The model's table with its accuracy. Each fold prepares, selects and tabulates anew."""
    seed, units = draw_seed(model.random_state), whole_units(samples.trees, samples.groups)
    folds = deal_folds(samples.labels, units, FOLDS, np.random.default_rng(seed))

    def attempt(read: Reader) -> np.ndarray:
        splits = [folds == fold for fold in np.unique(folds)]
        parts = [task("fit", _name_held_out, model, read(), held, seed) for held in splits]
        return compute(task("gather", _joined, *parts))

    with scheduling():
        named = with_samples(samples, attempt)
    if (named == _UNNAMED).any():
        return model.points_
    by_tree = pd.DataFrame({"right": named == samples.labels, "label": samples.labels})
    by_tree = by_tree.groupby(samples.trees).mean()
    return replace(
        model.points_,
        accuracy=float(by_tree["right"].mean()),
        balanced_accuracy=float(by_tree.groupby("label")["right"].mean().mean()),
        tested_trees=len(by_tree),
    )


def _joined(*parts: np.ndarray) -> np.ndarray:
    return np.max(parts, axis=0)


def _name_held_out(
    model: "CompactClassifier", samples: Samples, held: np.ndarray, seed: int
) -> np.ndarray:
    """A class for each `held` row, unless the other rows are too few to make a table."""
    named, rows = np.full(len(held), _UNNAMED), np.flatnonzero(~held)
    seen = np.unique(samples.labels[rows])
    if len(seen) < 2:
        return named
    samples = replace(samples, labels=np.searchsorted(seen, samples.labels).clip(max=len(seen) - 1))
    try:
        columns = model.choose_columns(model.preparation()(samples, rows), seed)
    except InputError:
        return named
    table = fit_points(samples, rows, columns, model.class_weight == "balanced")
    named[held] = seen[table.sums(samples.X[np.ix_(held, columns)]).argmax(axis=1)]
    return named
