"""Finding trees that are one tree under several ids, so that they can share a fold."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from die1va_dask.analysis.places import CENTRED_METRES, spread_of
from die1va_dask.analysis.repeats.copies import copies_and_lookalikes
from die1va_dask.analysis.repeats.likeness import MOST_MODELS

_COLUMNS = 256  # a sample of this many tells rows apart about as well as thousands do
_WHOLE_SPECIES = 0.75  # a set with this share of a species' trees may be the species itself

# Models of one tree agree this well in the place of their base, and in height.
_TWIN_METRES = 0.2
_TWIN_HEIGHT_SHARE = 0.05
# Ten times as far covers a hundred times the ground, so a hundredth of the pairs within that
# distance are twins by chance. Ten times as many are not.
_SURROUNDING_METRES = 10 * _TWIN_METRES
_TWINS_BEYOND_CHANCE = 0.1


def columns_to_compare(is_ratio: np.ndarray) -> np.ndarray:
    """A fixed sample of the columns. A table's ratios add nothing to the columns they come from."""
    own = np.flatnonzero(~is_ratio | is_ratio.all())
    return np.sort(np.random.default_rng(0).permutation(own)[:_COLUMNS])


def find_repeats(
    measures: np.ndarray, species: np.ndarray, places: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """For each tree, a code from 0 that it shares with its repeats; -1 if it has none.

    `measures` is trees by `columns_to_compare`. No label ever links two trees.
    """
    copies, lookalikes = copies_and_lookalikes(measures)
    pairs = [copies, _unless_whole_species(lookalikes, species), _twins(places, heights)]
    sets = _sets(np.concatenate(pairs), len(measures))
    repeated = np.bincount(sets)[sets] > 1
    sets[repeated], sets[~repeated] = pd.factorize(sets[repeated])[0], -1
    return sets


def _sets(pairs: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _unless_whole_species(pairs: np.ndarray, species: np.ndarray) -> np.ndarray:
    """Small, tight species look just like repeated trees, but then most sets are a species."""
    trees = pd.DataFrame({"set": _sets(pairs, len(species)), "species": species})
    together = trees.groupby(["set", "species"]).transform("size")
    whole = (together >= _WHOLE_SPECIES * trees.groupby("species").transform("size")).to_numpy()
    linked = np.unique(pairs)
    return pairs[~whole[pairs[:, 0]]] if 2 * whole[linked].sum() > len(linked) else pairs


def _twins(places: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Pairs of QSMs of one place and height, if there are more than chance gives."""
    # Table rows have no position, and models that were moved to the origin have lost theirs.
    placed = np.flatnonzero((np.hypot(*places.T) > CENTRED_METRES) & (heights > 0))
    if len(placed) < 2 or spread_of(places[placed]) < CENTRED_METRES:
        return np.empty((0, 2), int)
    places, heights = places[placed], np.log(heights[placed])
    metres, near = KDTree(places).query(
        places, MOST_MODELS, distance_upper_bound=_SURROUNDING_METRES
    )
    one, slot = np.nonzero(np.isfinite(metres) & (near != np.arange(len(near))[:, None]))
    other = near[one, slot]
    as_tall = abs(heights[one] - heights[other]) < _TWIN_HEIGHT_SHARE
    same_place = metres[one, slot] < _TWIN_METRES
    twins = as_tall & same_place
    # Each pair is counted from both ends, and a single pair proves nothing.
    beyond_chance = twins.sum() - 2 > _TWINS_BEYOND_CHANCE * as_tall.sum()
    # Where positions are coarse, trees of any height share one.
    if not beyond_chance or 2 * twins.sum() < same_place.sum():
        return np.empty((0, 2), int)
    return placed[np.column_stack([one, other])[twins]]
