"""The trees that a model was fitted on, so that it knows them when it meets them again.

An id alone is no proof: every plot has a tree 1. So each sample leaves a fingerprint, its normal
scores in a few features.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import chdtrc

from die1va_dask.preparation.scaling import Scaling
from die1va_dask.runtime.arrays import row_slices

NO_ID = 0
_STEPS_PER_SCORE, _ZERO = 1024, 2**15
_TIE = 1  # in steps
_FEWEST_TELLING = 8  # features
_RIVALS = 200  # of each species
_MODELS_COMPARED = 20  # of one tree
_CHANCE = 1e-4  # that another plot's trees lie as near to their namesakes
# How near a sample lies to its namesake is told by the share of its rivals that lie as near.
_NEAR_IN_THE_MEDIAN = 0.1  # by chance it is a half
_FEWEST_FEATURES = 16  # in fewer, two tables that are both sorted by size are as near as that


class Recognised(NamedTuple):
    """For each sample or tree."""

    classes: np.ndarray
    """That which it was trained with, if it has a training sample's very values; else -1."""
    trained_on: np.ndarray
    """Also if it seems to be a training tree measured anew. That is not sure enough to name it."""


@dataclass(frozen=True)
class Roster:
    scaling: Scaling
    """To normal scores. Its columns are places among those that the model reads."""
    prints: np.ndarray
    """Samples by its features."""
    ids: np.ndarray
    """Each sample's `id_codes`."""
    labels: np.ndarray
    tolerance: float
    """Prints this near are the same values, rounded or worked out anew."""
    distinctive: bool
    """Whether equal prints prove one tree. In a few coarse columns, they are chance."""

    def prints_of(self, raw: np.ndarray) -> np.ndarray:
        """`raw` holds the columns that the model reads."""
        return fingerprints(self.scaling.apply(raw[:, self.scaling.columns]))

    def are_telling(self, raw: np.ndarray) -> np.ndarray:
        """Which rows have enough values for an equal print to be more than chance.

        Gaps are filled alike, and poles and saplings are alike in their zeros.
        """
        values = raw[:, self.scaling.columns]
        return (np.isfinite(values) & (values != 0)).sum(axis=1) >= _FEWEST_TELLING

    def recognise(self, prints: np.ndarray, ids: np.ndarray, telling: np.ndarray) -> Recognised:
        """A sample that is not `telling` needs its id as well as its values."""
        found, namesake = np.full(len(prints), -1), np.zeros(len(prints), bool)
        if self.distinctive:
            index = KDTree(self.prints)
            distances, nearest = index.query(prints, distance_upper_bound=self.tolerance)
            same = np.isfinite(distances) & telling
            found[same] = nearest[same]
        if len(pairs := self._namesakes(prints, ids)):
            same, probably = self._are_one_tree(prints, pairs)
            found[pairs["new"][same]] = pairs["known"][same]
            namesake[pairs["new"][probably]] = True
        return Recognised(np.where(found >= 0, self.labels[found], -1), namesake | (found >= 0))

    def _namesakes(self, prints: np.ndarray, ids: np.ndarray) -> pd.DataFrame:
        """For each id that both sides have, its nearest pair of a `new` and a `known` sample."""
        ours = pd.DataFrame({"id": self.ids, "known": np.arange(len(self.ids))})
        theirs = pd.DataFrame({"id": ids, "new": np.arange(len(ids))})
        pairs = theirs[ids != NO_ID].merge(ours.groupby("id").head(_MODELS_COMPARED))
        gaps = prints[pairs["new"]].astype(np.float32) - self.prints[pairs["known"]]
        pairs["distance"] = np.linalg.norm(gaps, axis=1)
        return pairs.loc[pairs.groupby("id")["distance"].idxmin()]

    def _are_one_tree(
        self, prints: np.ndarray, pairs: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the pairs that surely are, and of those that probably are.

        Another model of a tree can be as far from it as another tree is. So the batch decides:
        if namesakes are nearer than chance allows, these are the training plot's ids.
        """
        same = pairs["distance"].to_numpy() <= self.tolerance
        as_near, rivals = self._rivals_as_near(prints, pairs)
        shares, surprise = as_near / rivals.clip(1), -np.log((as_near + 1) / (rivals + 1)).sum()
        if same.all():
            same = same & (self.distinctive or surprise > -np.log(_CHANCE))
            return same, same
        by_chance = chdtrc(2 * len(pairs), 2 * surprise)  # Fisher's method
        near = _NEAR_IN_THE_MEDIAN if prints.shape[1] >= _FEWEST_FEATURES else 0
        if by_chance > _CHANCE or np.median(shares) > near:
            return same & self.distinctive, same & self.distinctive
        # Where most trees are unchanged, one that has changed may be another under its id.
        return same, same | (shares == 0) | (same.mean() <= 0.5)

    def _rivals_as_near(
        self, prints: np.ndarray, pairs: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, how many rivals are as near to the new sample, and how many there are.

        Rivals are the namesake's own species, since two plots may both be numbered by species.
        """
        new, known, ids, distances = (
            pairs[n].to_numpy() for n in ("new", "known", "id", "distance")
        )
        as_near, rivals = np.zeros((2, len(pairs)))
        for species in np.unique(self.labels[known]):
            members = np.flatnonzero(self.labels == species)
            some = members[:: -(-len(members) // _RIVALS)]
            places = np.flatnonzero(self.labels[known] == species)
            for rows in (places[block] for block in row_slices(len(places))):
                others = ids[rows, None] != self.ids[some]
                apart = cdist(prints[new[rows]], self.prints[some])
                as_near[rows] = (others & (apart <= distances[rows, None] + _TIE)).sum(axis=1)
                rivals[rows] = others.sum(axis=1)
        return as_near, rivals


def fingerprints(scores: np.ndarray) -> np.ndarray:
    return np.round(scores * _STEPS_PER_SCORE + _ZERO).clip(0, 2 * _ZERO - 1).astype(np.uint16)


def id_codes(ids: Iterable[object]) -> np.ndarray:
    """A number for each id, so that a model that is passed on does not list them."""
    digests = (blake2b(str(name).encode(errors="replace"), digest_size=7).digest() for name in ids)
    return np.array([int.from_bytes(digest) + 1 for digest in digests], np.int64)
