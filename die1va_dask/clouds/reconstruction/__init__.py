"""From a tree's points to a cylinder model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.clouds.pose import posed
from die1va_dask.clouds.reconstruction.branching import find_branches
from die1va_dask.clouds.reconstruction.cylinders import join_nodes
from die1va_dask.clouds.reconstruction.limbs import measure_limbs
from die1va_dask.clouds.reconstruction.radii import assign_radii
from die1va_dask.clouds.reconstruction.skeleton import build_skeleton
from die1va_dask.clouds.reconstruction.stem import find_stem
from die1va_dask.clouds.thinning import thin
from die1va_dask.qsm.model import QSM

_FINE = 1 / 64
_VOXEL = 3 * _FINE
_STEP = 16 * _FINE
_NOISE = 0.012


class Reconstruction(NamedTuple):
    qsm: QSM
    fit: float
    """The share of the volume whose radius was measured on the points, rather than inferred."""


def reconstruct(points: ArrayLike) -> Reconstruction:
    """The cylinder model of one tree, from n × 3 points in metres with z up."""
    points, pose = posed(np.asarray(points))
    height = points[:, 2].max()
    scale = 1.0 if height > 6 else 0.5 if height > 2 else 0.25
    fine = thin(points, scale * _FINE).centroids
    voxels = thin(fine, scale * _VOXEL)
    stem = find_stem(fine, scale * _STEP, scale * _NOISE)
    skeleton = build_skeleton(voxels.centroids, stem, scale * _VOXEL, scale * _STEP)
    tree = find_branches(skeleton, stem, scale * _STEP)
    limbs = measure_limbs(fine, tree.owners[voxels.owners], tree, scale * _NOISE)
    radii, measured = assign_radii(tree, stem, limbs.radii, height / 150)
    centres = np.where(measured[:, None], limbs.centres, tree.positions)
    qsm = join_nodes(tree, centres, radii, pose)
    volumes = qsm.radius**2 * qsm.length
    return Reconstruction(qsm, float(volumes[measured[1:]].sum() / volumes.sum()))
