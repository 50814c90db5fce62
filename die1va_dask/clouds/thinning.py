"""Thin a posed cloud to one point for each voxel, whatever the order of its points."""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import inlined, kernel

_BITS = 20  # For each axis of a voxel's key
_SIDE = 1 << _BITS
# What a step of one voxel adds to a key
STEP_X, STEP_Y, STEP_Z = 1, _SIDE, _SIDE * _SIDE


class Voxels(NamedTuple):
    """The voxels that hold points, sorted by key: by z, then y, then x."""

    keys: np.ndarray
    centroids: np.ndarray
    counts: np.ndarray
    owners: np.ndarray
    """The voxel of each point."""


def thin(points: np.ndarray, size: float) -> Voxels:
    """The grid has a corner at the origin, and reaches half a million voxels from it."""
    keys = _keys(points, size)
    return Voxels(*_merge(points, keys, np.argsort(keys)))


@inlined
def _cell(coordinate: float, size: float) -> int:
    """The outermost cells stay empty, so that a step to a neighbour never wraps round."""
    return int(min(max(coordinate / size + _SIDE // 2, 1.0), _SIDE - 2.0))


@kernel
def _keys(points: np.ndarray, size: float) -> np.ndarray:
    keys = np.empty(len(points), np.int64)
    for row in range(len(points)):
        keys[row] = (
            _cell(points[row, 0], size) * STEP_X
            + _cell(points[row, 1], size) * STEP_Y
            + _cell(points[row, 2], size) * STEP_Z
        )
    return keys


@kernel
def _merge(
    points: np.ndarray, keys: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    owners = np.empty(len(points), np.int64)
    voxel, last_key = -1, -1
    for row in order:
        if keys[row] != last_key:
            voxel, last_key = voxel + 1, keys[row]
        owners[row] = voxel

    voxel_keys = np.empty(voxel + 1, np.int64)
    centroids = np.zeros((voxel + 1, 3))
    counts = np.zeros(voxel + 1, np.int64)
    for row in range(len(points)):
        voxel = owners[row]
        voxel_keys[voxel] = keys[row]
        counts[voxel] += 1
        for axis in range(3):
            centroids[voxel, axis] += points[row, axis]
    for voxel in range(len(counts)):
        for axis in range(3):
            centroids[voxel, axis] /= counts[voxel]
    return voxel_keys, centroids, counts, owners
