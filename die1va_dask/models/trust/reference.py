"""Some training trees, and how a new tree compares with them.

A Gaussian process over these trees says two things of a new one: how little they explain of it,
and which species it resembles. It needs only normal scores, so it serves every method alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import softmax

from die1va_dask.scoring.gaussian import gaussian_kernel

STEPS_PER_SCORE = 8  # a normal score is kept in one byte
_SHARPNESS = 0.5  # two trees drawn at random have a kernel of about 1 / e
_NOISE = 0.03
_NEIGHBOURLINESS = 8  # the power of the kernel by which reference trees count as neighbours
_CLEAREST = 0.01  # opinions nearer to a clean one than this are no clearer
_TINY = 1e-30


class Comparison(NamedTuple):
    signs: np.ndarray
    """Rows by three signs of a strange tree: it is more novel than its neighbours are, its species
    is less clear than theirs, and it is novel among the species that it most resembles."""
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
    places: np.ndarray
    whole: _Process
    by_species: dict[int, _Process]
    heights: np.ndarray
    """Trees by classes: what each adds to a resemblance."""
    own_signs: np.ndarray
    """Trees by the first two signs, each judged by the other trees."""


@dataclass(frozen=True)
class Reference:
    steps: np.ndarray
    """Trees by features: normal scores, in `STEPS_PER_SCORE`."""
    emphasis: np.ndarray
    """Each feature's factor in a distance. Their squares sum to 1."""
    labels: np.ndarray
    classes: int

    @classmethod
    def of(
        cls, scores: np.ndarray, emphasis: np.ndarray, labels: np.ndarray, classes: int
    ) -> "Reference":
        steps = np.round(scores * STEPS_PER_SCORE).clip(-127, 127).astype(np.int8)
        return cls(steps, emphasis / np.linalg.norm(emphasis), labels, classes)

    @cached_property
    def _solved(self) -> _Solved:
        """Quick to work out, and far larger than what it comes from, so it is not saved."""
        places = self.steps * self.emphasis / STEPS_PER_SCORE
        kernel = gaussian_kernel(places, places, _SHARPNESS)
        whole, truth = _Process(kernel), np.eye(self.classes)[self.labels]
        by_species = {
            species: _Process(kernel[np.ix_(self.labels == species, self.labels == species)])
            for species in np.unique(self.labels).tolist()
        }
        heights, left_out = whole.fit(truth)
        own_signs = np.column_stack([whole.own_novelty(), _indecision(left_out)])
        return _Solved(places, whole, by_species, heights, own_signs)

    def compare(self, scores: np.ndarray) -> Comparison:
        """`scores` is rows by features. It holds rows by reference trees in memory."""
        solved = self._solved
        kernel = gaussian_kernel(scores * self.emphasis, solved.places, _SHARPNESS)
        resemblance = kernel @ solved.heights
        signs = np.column_stack([solved.whole.novelty(kernel), _indecision(resemblance)])
        neighbours = softmax(_NEIGHBOURLINESS * np.log(kernel + _TINY), axis=1)
        signs -= neighbours @ solved.own_signs

        within = np.full(len(scores), _odds_against(np.zeros(1))[0])
        resembled = resemblance.argmax(axis=1)
        for species, process in solved.by_species.items():
            rows = resembled == species
            within[rows] = process.novelty(kernel[np.ix_(rows, self.labels == species)])
        return Comparison(np.column_stack([signs, within]), _leads(resemblance))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_solved"}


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
