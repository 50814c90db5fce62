"""How much the choice of features flatters the trees that it was made on.

A model's features were chosen on all its trees, so even a held-out one looks too familiar in them.
To search again without each fold would cost several fits. Instead a quick ranking stands in for the
search: it chooses as many features with and without each fold, and the difference is the flattery.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.estimators.trusting.held_out import Trees, compare_held_out
from die1va_dask.models.trust.reference import Comparison
from die1va_dask.preparation.folds import one_model_each, thinned
from die1va_dask.preparation.training import Training

MOST_FEATURES = 600
"""That trees are compared in."""
_MOST_RANKING = 2000
_MOST_COMPARED = 250
_FEATURES_AT_ONCE = 512
_WIDEST = 3.0  # a factor; few trees give wilder ones by chance
_FARTHEST = 3.5  # standard deviations


class Rehearsal(NamedTuple):
    """The same held-out trees, in features that were chosen with them and without them."""

    labels: np.ndarray
    flattered: Comparison
    honest: Comparison


def rehearse(training: Training, used: int, seed: int) -> Rehearsal | None:
    """For a model that reads `used` features. None if there was no choice to make."""
    count = min(used, MOST_FEATURES)
    if count >= len(training.matrix):
        return None
    rng = np.random.default_rng(seed)
    rows = one_model_each(training.trees, np.arange(len(training.labels)), rng)
    rows = np.sort(rows[thinned(training.labels[rows], _MOST_RANKING, rng)])
    trees = Trees(training.labels[rows], training.units[rows], training.classes)
    if not (folds := trees.folds(rng)):
        return None
    *without, with_all = _choose(training, rows, folds, count)

    some = trees.some_of(np.ones(len(rows), bool), max(_MOST_COMPARED, 5 * trees.classes), rng)
    few = Trees(trees.labels[some], trees.units[some], trees.classes)
    parts = [held[some] for held in folds]
    if any(part.all() for part in parts):
        return None

    def compare(chosen: list[np.ndarray]) -> Comparison:
        def scores(fold: int) -> np.ndarray:
            return _standardised(training.matrix.scores(chosen[fold], rows[some]).T)

        return compare_held_out(few, parts, scores, np.zeros((len(some), count), bool), len(some))

    return Rehearsal(few.labels, compare([with_all] * len(folds)), compare(without))


def _choose(
    training: Training, rows: np.ndarray, folds: list[np.ndarray], count: int
) -> list[np.ndarray]:
    """The best features without each fold, and last with all. The species choose in turn."""
    truth = np.eye(training.classes, dtype=np.float32)[training.labels[rows]]
    contrasts = []
    for seen in (*(~held for held in folds), np.ones(len(rows), bool)):
        contrasts.append((truth - truth[seen].mean(axis=0)) * seen[:, None])
    stacked, width = np.hstack(contrasts), len(training.matrix)
    merits = np.empty((stacked.shape[1], width), np.float32)
    for start in range(0, width, _FEATURES_AT_ONCE):
        block = np.arange(start, min(start + _FEATURES_AT_ONCE, width))
        values = training.matrix.scores(block, rows)
        merits[:, block] = abs(values @ stacked).T / (values.std(axis=1) + 1e-12)
    return [_in_turn(each, count) for each in np.split(merits, len(contrasts))]


def _in_turn(merits: np.ndarray, count: int) -> np.ndarray:
    """`merits` is species by features."""
    best = np.argpartition(-merits, count - 1, axis=1)[:, :count]
    ranked = np.take_along_axis(best, np.argsort(-np.take_along_axis(merits, best, 1)), 1)
    turns = ranked.T.ravel()
    return turns[np.sort(np.unique(turns, return_index=True)[1])[:count]]


def _standardised(values: np.ndarray) -> np.ndarray:
    scores = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
    return scores.clip(-_FARTHEST, _FARTHEST)


def unflattered(values: np.ndarray, flattered: np.ndarray, honest: np.ndarray) -> np.ndarray:
    """`values` of strangeness, shifted and widened as the rehearsal's were. Never the other way."""
    if min(len(values), len(honest)) < 2:
        return values
    widening = max(honest.std() / max(flattered.std(), 1e-9), 1)
    shift = max(honest.mean() - flattered.mean(), 0)
    return values.mean() + shift + min(widening, _WIDEST) * (values - values.mean())
