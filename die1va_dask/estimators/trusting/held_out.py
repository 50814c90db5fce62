"""Comparing each training tree with a reference that was made without it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from die1va_dask.models.trust.reference import SIGNS, Comparison, Reference
from die1va_dask.preparation.folds import deal_folds, thinned

_FOLDS = 5


class Trees(NamedTuple):
    """One sample of each tree."""

    labels: np.ndarray
    units: np.ndarray
    """Trees with one code are held out together."""
    classes: int

    def folds(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Masks of held-out trees. Each leaves some trees to compare with."""
        folds = deal_folds(self.labels, self.units, _FOLDS, rng)
        return [folds == fold for fold in np.unique(folds) if (folds != fold).any()]

    def some_of(self, mask: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
        """The commonest species give up their trees first."""
        rows = np.flatnonzero(mask)
        return np.sort(rows[thinned(self.labels[rows], most, rng)])


def compare_held_out(
    trees: Trees,
    folds: list[np.ndarray],
    scores_without: Callable[[int], np.ndarray],
    gaps: np.ndarray,
    most: int,
) -> Comparison:
    """`scores_without(fold)` and `gaps` are trees by features. `most` limits a reference."""
    rng = np.random.default_rng(0)
    signs = np.zeros((len(trees.labels), len(SIGNS)))
    resemblance = np.zeros((len(trees.labels), trees.classes))
    for fold, held in enumerate(folds):
        scores, rows = scores_without(fold), trees.some_of(~held, most, rng)
        reference = Reference.of(scores[rows], trees.labels[rows], trees.classes)
        signs[held], resemblance[held] = reference.compare(scores[held], gaps[held])
    return Comparison(signs, resemblance)
