"""Cubic cells that hold points, and the groups of cells that touch."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.thinning import STEP_X, STEP_Y, STEP_Z, thin
from die1va_dask.compiled import kernel

_CENTRE_SAMPLE = 1000  # Points enough to find the middle of a cloud


class Cells(NamedTuple):
    """Sorted by z, then y, then x."""

    places: np.ndarray
    """Each cell's whole coordinates."""
    sizes: np.ndarray
    owners: np.ndarray
    """The cell of each point."""


def occupied_cells(points: np.ndarray, size: float) -> Cells:
    """The points may be in any coordinates: the grid starts from their middle."""
    centre = np.median(points[:: len(points) // _CENTRE_SAMPLE + 1], axis=0)
    voxels = thin(moved(points, -centre), size)
    z, rest = np.divmod(voxels.keys, STEP_Z)
    y, x = np.divmod(rest, STEP_Y)
    return Cells(np.column_stack([x, y, z]), voxels.counts, voxels.owners)


def moved(points: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """`points + offset`, which numpy works out several times as slowly for rows of three."""
    result = np.empty(points.shape)
    for axis, step in enumerate(offset):
        np.add(points[:, axis], step, out=result[:, axis])
    return result


def touching_groups(places: np.ndarray) -> np.ndarray:
    """Each sorted cell's group, from 0. Cells touch by a face, an edge or a corner."""
    return _flood(places @ np.array([STEP_X, STEP_Y, STEP_Z], np.int64))


@kernel
def _flood(keys: np.ndarray) -> np.ndarray:
    groups = np.full(len(keys), -1, np.int64)
    waiting = np.empty(len(keys), np.int64)
    group = 0
    for seed in range(len(keys)):
        if groups[seed] >= 0:
            continue
        groups[seed], waiting[0], top = group, seed, 1
        while top:
            top -= 1
            key = keys[waiting[top]]
            for row in range(9):  # The neighbours lie in nine rows of three, along x.
                middle = key + (row // 3 - 1) * STEP_Z + (row % 3 - 1) * STEP_Y
                cell = _first_from(keys, middle - STEP_X)
                while cell < len(keys) and keys[cell] <= middle + STEP_X:
                    if groups[cell] < 0:
                        groups[cell], waiting[top] = group, cell
                        top += 1
                    cell += 1
        group += 1
    return groups


@kernel
def _first_from(keys: np.ndarray, key: int) -> int:
    """As `np.searchsorted`, which is slow to compile."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low
