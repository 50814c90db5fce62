"""Cubic cells that hold points, and the groups of cells that touch."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_SIDE = 2**20  # Cells along an axis, so that a cell's number fits 64 bits
_CENTRE_SAMPLE = 1000  # Points enough to find the middle of a cloud


def occupied_cells(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """The cells' whole coordinates, and each point's cell. Points may have two or three axes."""
    centre = np.median(points[:: len(points) // _CENTRE_SAMPLE + 1], axis=0)
    keys = np.zeros(len(points), dtype=np.int64)
    for values, middle in zip(points.T, centre, strict=True):
        steps = np.clip((values - middle) / size + _SIDE // 2, 0, _SIDE - 1)
        keys = keys * _SIDE + steps.astype(np.int64)
    keys, owners = np.unique(keys, return_inverse=True)
    return np.column_stack(np.unravel_index(keys, (_SIDE,) * points.shape[1])), owners


def touching_groups(cells: np.ndarray) -> np.ndarray:
    """Each cell's group, from 0. Cells touch by a face, an edge or a corner."""
    pairs = KDTree(cells).query_pairs(1, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), dtype=bool), tuple(pairs.T)), shape=(len(cells),) * 2)
    return connected_components(links, directed=False)[1]
