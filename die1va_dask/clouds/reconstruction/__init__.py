"""From a tree's points to a cylinder model.

The `stem` follows the sections of the tree's sighting. The rest is traced along the cheapest ways
from it (`paths`, `pieces`), and becomes branching nodes (`skeleton`, `branching`) with radii
(`limbs`, `wood`). That is done twice, with `revising` in between.
"""

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.clouds.reconstruction.branching import find_branches
from die1va_dask.clouds.reconstruction.cylinders import (
    Reconstruction,
    cut_into_cylinders,
    link_nodes,
)
from die1va_dask.clouds.reconstruction.limbs import measure_limbs
from die1va_dask.clouds.reconstruction.pieces import Crown, trace_crown
from die1va_dask.clouds.reconstruction.revising import revise_pieces
from die1va_dask.clouds.reconstruction.skeleton import build_skeleton
from die1va_dask.clouds.reconstruction.stem import Stem, guessed_stem, seen_stem
from die1va_dask.clouds.reconstruction.wood import Wood, give_thickness
from die1va_dask.clouds.sighting import Sighting, sight_tree
from die1va_dask.clouds.sighting.scale import Scale
from die1va_dask.clouds.thinning import Voxels, thin


def reconstruct(points: ArrayLike) -> Reconstruction:
    """The cylinder model of one tree, from its cloud or from n × 3 points in metres with z up."""
    return model_tree(sight_tree(points))


def model_tree(sighting: Sighting) -> Reconstruction:
    fine, scale, track = sighting.fine.centroids, sighting.scale, sighting.track
    stem = guessed_stem(fine, scale.step) if track is None else seen_stem(fine, track, scale.step)

    voxels = thin(fine, scale.voxel)
    crown = trace_crown(voxels.centroids, stem, scale)
    draft = _model_wood(fine, voxels, stem, crown, scale)
    wood = _model_wood(fine, voxels, stem, revise_pieces(crown, draft, scale.step), scale)

    return cut_into_cylinders(link_nodes(wood), scale.step, sighting.pose)


def _model_wood(fine: np.ndarray, voxels: Voxels, stem: Stem, crown: Crown, scale: Scale) -> Wood:
    tree = find_branches(build_skeleton(crown, stem.centres), stem, scale.step)
    node_of_voxel = np.full(len(voxels.keys), -1)
    node_of_voxel[crown.rows] = tree.owners
    limbs = measure_limbs(fine, node_of_voxel[voxels.owners], tree, scale.noise)
    return give_thickness(tree, stem, limbs)
