"""What traits contribute on held-out trees, over all folds of a study."""

from collections.abc import Callable

import numpy as np

from die1va_dask.analysis.metrics import share
from die1va_dask.models.reading.effects import by_trait

_GROUPED_PER_SPECIES = 200  # features that contribute less stay traits of their own
_MOST_GROUPED = 2000
_LEAST_DIRECTION = 0.2  # the species is the higher in 60% of pairs of trees

Measured = dict[tuple[int, int, int], tuple[np.ndarray, np.ndarray]]
"""For each (method, repeat, fold): the features that it read, and species by their contribution."""


def mean_contributions(measured: Measured, shape: tuple[int, int, int]) -> np.ndarray:
    """Methods by species by features. A feature counts as 0 in a fold that did not read it."""
    sums, folds = np.zeros(shape, np.float32), np.zeros((*shape[:2], 1), np.float32)
    for key in sorted(measured):
        features, found = measured[key]
        sums[key[0]][: len(found), features] += np.nan_to_num(found)
        folds[key[0], : len(found)] += ~np.isnan(found[:, :1])
    return share(sums, folds)


def group_traits(
    contribution: np.ndarray, chosen: np.ndarray, near_copies: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Methods by features: the position of the feature that names each one's trait."""
    methods, _, width = contribution.shape
    trait_of = np.tile(np.arange(width, dtype=np.int32), (methods, 1))
    for method, own in enumerate(contribution):
        read = np.flatnonzero(chosen[method])
        sizes = abs(np.nan_to_num(own[:, read]))
        best_rank = (-sizes).argsort(axis=1, kind="stable").argsort(axis=1).min(axis=0)
        leading = np.argsort(best_rank, kind="stable")[:_MOST_GROUPED]
        features = np.sort(read[leading[best_rank[leading] < _GROUPED_PER_SPECIES]])
        if len(features):
            trait_of[method, features] = features[near_copies(features)]
    return trait_of


def trait_contributions(contribution: np.ndarray, trait_of: np.ndarray) -> np.ndarray:
    """For one method, each species and then all together by features. Only traits' names count."""
    summed = by_trait(np.nan_to_num(contribution), trait_of)
    return np.vstack([summed, summed.mean(axis=0)])


def clear_direction(direction: np.ndarray, own_trees: np.ndarray, all_trees: int) -> np.ndarray:
    """The word higher or lower, or nothing for an effect that is small or could be luck.

    The bar is three standard errors, since the features were picked from many.
    """
    error = np.sqrt((all_trees + 1) / (3 * own_trees * (all_trees - own_trees)).clip(1))
    is_clear = abs(direction) >= np.maximum(3 * error, _LEAST_DIRECTION)
    return np.where(is_clear, np.where(direction > 0, "higher", "lower"), "")
