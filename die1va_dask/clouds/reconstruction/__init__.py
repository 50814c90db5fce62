"""From a tree's points to a cylinder model.

The `stem` follows the sections of the tree's sighting. The rest is traced along the cheapest ways
from it (`paths`, `pieces`), and becomes branching nodes (`skeleton`, `branching`) with radii
(`limbs`, `wood`). That is done twice, with `revising` in between.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from die1va_dask.clouds.reconstruction.branching import find_branches
from die1va_dask.clouds.reconstruction.cylinders import cut_into_cylinders, link_nodes
from die1va_dask.clouds.reconstruction.limbs import measure_limbs
from die1va_dask.clouds.reconstruction.pieces import Crown, trace_crown
from die1va_dask.clouds.reconstruction.revising import revise_pieces
from die1va_dask.clouds.reconstruction.skeleton import build_skeleton
from die1va_dask.clouds.reconstruction.stem import Stem, guessed_stem, seen_stem
from die1va_dask.clouds.reconstruction.wood import Wood, give_thickness
from die1va_dask.clouds.sighting import Sighting, sight_tree
from die1va_dask.clouds.sighting.scale import Scale
from die1va_dask.clouds.thinning import Voxels, thin
from die1va_dask.qsm.model import QSM


class Reconstruction(NamedTuple):
    qsm: QSM
    fit: float
    """The share of the volume whose radius was measured on the points, rather than inferred."""


def reconstruct(points: ArrayLike) -> Reconstruction:
    """The cylinder model of one tree, from n × 3 points in metres with z up."""
    return model_tree(sight_tree(points))


def model_tree(sighting: Sighting) -> Reconstruction:
    fine, scale, track = sighting.fine.centroids, sighting.scale, sighting.track
    stem = guessed_stem(fine, scale.step) if track is None else seen_stem(fine, track, scale.step)

    voxels = thin(fine, scale.voxel)
    crown = trace_crown(voxels.centroids, stem, scale)
    draft = _model_wood(fine, voxels, stem, crown, scale)
    wood = _model_wood(fine, voxels, stem, revise_pieces(crown, draft, scale.step), scale)

    links = link_nodes(wood)
    qsm = cut_into_cylinders(links, scale.step, sighting.pose)
    return Reconstruction(qsm, links.measured_share())


def _model_wood(fine: np.ndarray, voxels: Voxels, stem: Stem, crown: Crown, scale: Scale) -> Wood:
    tree = find_branches(build_skeleton(crown, stem.centres), stem, scale.step)
    node_of_voxel = np.full(len(voxels.keys), -1)
    node_of_voxel[crown.rows] = tree.owners
    limbs = measure_limbs(fine, node_of_voxel[voxels.owners], tree, scale.noise)
    return give_thickness(tree, stem, limbs)
