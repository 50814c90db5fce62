"""Some training trees, and how a new tree compares with them.

A Gaussian process over these trees says two things of a new one: how little they explain of it,
which is its novelty, and which species it resembles. It needs only normal scores, so it serves
every method alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri
from scipy.special import softmax

from die1va_dask.scoring.gaussian import gaussian_kernel

SIGNS = {
    "it is more novel than the trees near it": 2.0,
    "its species is less clear than theirs": 1.0,
    "no one species explains it as well as all together do": 1.0,
}
"""What makes a tree strange, and how much each counts. The first is the steadiest alone."""

_STEPS_PER_SCORE, _ZERO = 8, 128  # a normal score is kept in one byte
_SHARPNESS = 0.5  # two trees drawn at random have a kernel of about 1 / e
_FILLING_SHARPNESS = 16.0  # only the few nearest trees fill a gap
_NOISE = 0.03
_SMOOTHING = 1.0  # likewise a noise
_NEIGHBOURLINESS = 8  # the power of the kernel by which reference trees count as neighbours
_CLEAREST = 0.01  # opinions nearer to a clean one than this are no clearer
_TINY = 1e-30


class Comparison(NamedTuple):
    signs: np.ndarray
    """Rows by `SIGNS`."""
    resemblance: np.ndarray
    """Rows by classes: about 1 for a tree's own species, and -1 for the others."""


class _Process:
    """A Gaussian process, from the kernel among its trees."""

    def __init__(self, kernel: np.ndarray) -> None:
        lower = np.linalg.cholesky(kernel + _NOISE * np.eye(len(kernel)))
        self._whitening = dtrtri(lower.T, overwrite_c=True)[0]
        self._precisions = np.einsum("ij,ij->i", self._whitening, self._whitening)

    def novelty(self, kernel: np.ndarray) -> np.ndarray:
        """Of new trees, from their kernel with its own."""
        return _odds_against(np.square(kernel @ self._whitening).sum(axis=1))

    def own_novelty(self) -> np.ndarray:
        """Of each of its trees among the others."""
        return _odds_against(1 + _NOISE - 1 / self._precisions)

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each tree adds to a new one's value, and its own value as the others predict it."""
        heights = self._whitening @ (self._whitening.T @ targets)
        return heights, targets - heights / self._precisions[:, None]


class _Solved(NamedTuple):
    scores: np.ndarray
    whole: _Process
    by_species: list[tuple[np.ndarray, _Process]]
    """The places of a species' trees, and their process."""
    heights: np.ndarray
    smooth_heights: np.ndarray
    """Both are trees by classes: what each adds to a resemblance. Following every tree closely
    shows a strange one best, and smoothing over them shows a species best."""
    own_signs: np.ndarray
    """Trees by their novelty and indecision, each judged by the other trees."""


@dataclass(frozen=True)
class Reference:
    steps: np.ndarray
    """Trees by features: coarse normal scores. Bytes without a sign are the smaller when saved."""
    labels: np.ndarray
    classes: int

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, classes: int) -> "Reference":
        steps = np.round(scores * _STEPS_PER_SCORE + _ZERO).clip(0, 255).astype(np.uint8)
        return cls(steps, labels, classes)

    @cached_property
    def _solved(self) -> _Solved:
        """Quick to work out, and far larger than what it comes from, so it is not saved."""
        scores = (self.steps.astype(float) - _ZERO) / _STEPS_PER_SCORE
        kernel = _kernel(scores, scores)
        whole = _Process(kernel)
        members = [np.flatnonzero(self.labels == species) for species in np.unique(self.labels)]
        by_species = [(own, _Process(kernel[np.ix_(own, own)])) for own in members]
        truth = np.eye(self.classes)[self.labels]
        heights, left_out = whole.fit(truth)
        smooth = cho_solve(cho_factor(kernel + _SMOOTHING * np.eye(len(kernel))), truth)
        own_signs = np.column_stack([whole.own_novelty(), _indecision(left_out)])
        return _Solved(scores, whole, by_species, heights, smooth, own_signs)

    def compare(self, scores: np.ndarray, gaps: np.ndarray) -> Comparison:
        """Both are rows by features. It holds rows by reference trees in memory."""
        solved = self._solved
        kernel = _kernel(_filled(scores, gaps, solved.scores), solved.scores)
        novelty = solved.whole.novelty(kernel)
        neighbours = softmax(_NEIGHBOURLINESS * np.log(kernel + _TINY), axis=1)
        usual_novelty, usual_indecision = (neighbours @ solved.own_signs).T
        within = np.min([each.novelty(kernel[:, own]) for own, each in solved.by_species], axis=0)
        indecision = _indecision(kernel @ solved.heights)
        signs = novelty - usual_novelty, indecision - usual_indecision, within - novelty
        return Comparison(np.column_stack(signs), _leads(kernel @ solved.smooth_heights))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_solved"}


def _kernel(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    return gaussian_kernel(scores, others, _SHARPNESS / scores.shape[1])


def _filled(scores: np.ndarray, gaps: np.ndarray, others: np.ndarray) -> np.ndarray:
    """With gaps filled from the nearest `others`. Medians would make a large tree look strange."""
    rows, columns = np.flatnonzero(gaps.any(axis=1)), np.flatnonzero(gaps.any(axis=0))
    cells, theirs = np.ix_(rows, columns), others[:, columns]
    # Squared distances in the features that each row has, less a constant for the row.
    apart = np.square(others).sum(axis=1) - 2 * np.where(gaps[rows], 0, scores[rows]) @ others.T
    apart -= gaps[cells] @ np.square(theirs).T
    weights = softmax(-_FILLING_SHARPNESS / scores.shape[1] * apart, axis=1)
    filled = scores.copy()
    filled[cells] = np.where(gaps[cells], weights @ theirs, scores[cells])
    return filled


def _odds_against(explained: np.ndarray) -> np.ndarray:
    """Log odds, which keep growing with distance where the unexplained share would level off."""
    return np.log((1 + _NOISE - explained).clip(_TINY) / explained.clip(_TINY))


def _leads(values: np.ndarray) -> np.ndarray:
    """Each value less the greatest of the others in its row."""
    second, best = np.sort(values, axis=1)[:, -2:].T[:, :, None]
    return values - np.where(values == best, second, best)


def _indecision(resemblance: np.ndarray) -> np.ndarray:
    """The log squared distance from resembling one species fully, and no other at all."""
    squares = np.square(resemblance).sum(axis=1) - 2 * resemblance.max(axis=1) + 1
    return np.log(squares + _CLEAREST)
