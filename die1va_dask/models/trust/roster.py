"""The trees that a model was fitted on, so that it knows them when it meets them again.

An id alone is no proof: every plot has a tree 1. So each sample leaves a fingerprint, its normal
scores in a few features.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from die1va_dask.preparation.scaling import Scaling
from die1va_dask.runtime.arrays import row_slices

NO_ID = 0
STEPS_PER_SCORE = 1024
_TREES_COMPARED = 1000
# How near a sample lies to its namesake is told by the share of the training trees that lie nearer.
_NEAR_ALONE = 0.002
_NEAR_IN_BATCH = 0.25
_BATCH_MEDIAN = 0.05  # by chance it is a half
_FEWEST_IN_BATCH = 5
_FEWEST_FOR_RANK = 200  # among fewer trees, being the nearest is too often chance


@dataclass(frozen=True)
class Roster:
    scaling: Scaling
    """To normal scores. Its columns are places among those that the model reads."""
    prints: np.ndarray
    """Samples by its features, in `STEPS_PER_SCORE`."""
    ids: np.ndarray
    """Each sample's `id_codes`."""
    labels: np.ndarray
    spacing: float
    """The usual distance from a tree's print to the nearest other tree's."""
    tolerance: float
    """Prints this near are the same values, rounded or worked out anew."""
    distinctive: bool
    """Whether equal prints prove one tree. In a few coarse columns, they are chance."""

    def prints_of(self, raw: np.ndarray) -> np.ndarray:
        """`raw` holds the columns that the model reads."""
        return fingerprints(self.scaling.apply(raw[:, self.scaling.columns]))

    def recognise(self, prints: np.ndarray, ids: np.ndarray, bare: np.ndarray) -> np.ndarray:
        """For each sample, the class that its tree was trained with, or -1 if it is new.

        Samples that are `bare` all look alike, so they need their id.
        """
        found = self._namesakes(prints, ids)
        if self.distinctive:
            distances, nearest = KDTree(self.prints).query(
                prints, distance_upper_bound=self.tolerance
            )
            same = np.isfinite(distances) & ~bare
            found[same] = nearest[same]
        return np.where(found >= 0, self.labels[found], -1)

    def _namesakes(self, prints: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """For each sample, the training sample with its id and near values, or -1."""
        found = np.full(len(prints), -1)
        ours = pd.DataFrame({"id": self.ids, "known": np.arange(len(self.ids))})
        theirs = pd.DataFrame({"id": ids, "new": np.arange(len(ids))})
        pairs = theirs[ids != NO_ID].merge(ours)
        if pairs.empty:
            return found
        gaps = prints[pairs["new"]].astype(float) - self.prints[pairs["known"]]
        pairs["distance"] = np.linalg.norm(gaps, axis=1)
        pairs = pairs.loc[pairs.groupby("new")["distance"].idxmin()]
        new, known, distances = (pairs[name].to_numpy() for name in ("new", "known", "distance"))
        near = self._are_near(prints[new], ids[new], distances)
        found[new[near]] = known[near]
        return found

    def _are_near(self, prints: np.ndarray, ids: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Another model of a tree can be as far from it as another tree is. Then the batch decides:
        if most namesakes are near, these are the training plot's ids, and if not, another's."""
        shares = self._shares_nearer(prints, ids, distances)
        same = distances <= self.tolerance
        if len(np.unique(ids)) >= _FEWEST_IN_BATCH:
            if np.median(shares) <= _BATCH_MEDIAN or same.mean() > 0.5:
                return same | (shares <= _NEAR_IN_BATCH)
            return same & self.distinctive
        many = len(np.unique(self.ids)) >= _FEWEST_FOR_RANK
        return same | ((shares <= _NEAR_ALONE) & (many or distances <= self.spacing))

    def _shares_nearer(
        self, prints: np.ndarray, ids: np.ndarray, distances: np.ndarray
    ) -> np.ndarray:
        step = -(-len(self.prints) // _TREES_COMPARED)
        others, other_ids = self.prints[::step], self.ids[::step]
        shares = np.empty(len(prints))
        for rows in row_slices(len(prints)):
            nearer = cdist(prints[rows], others) <= distances[rows, None]
            shares[rows] = (nearer & (ids[rows, None] != other_ids)).mean(axis=1)
        return shares


def fingerprints(scores: np.ndarray) -> np.ndarray:
    limit = np.iinfo(np.int16).max
    return np.round(scores * STEPS_PER_SCORE).clip(-limit, limit).astype(np.int16)


def id_codes(ids: Iterable[object]) -> np.ndarray:
    """A number for each id, so that a model that is passed on does not list them."""
    digests = (blake2b(str(name).encode(errors="replace"), digest_size=7).digest() for name in ids)
    return np.array([int.from_bytes(digest) + 1 for digest in digests], np.int64)
