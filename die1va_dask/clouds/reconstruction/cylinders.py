"""Join each node to its parent by a cylinder."""

import numpy as np

from die1va_dask.clouds.pose import Pose
from die1va_dask.clouds.reconstruction.wood import Wood
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.topology import root_of, sum_to_root

FORMAT = "die1va"


def join_nodes(wood: Wood, pose: Pose) -> QSM:
    """Cylinder i ends at node i + 1."""
    tree, centres, radii, _ = wood
    nodes = np.arange(1, len(centres))
    parents = tree.parent[1:]
    continues = tree.successor[parents] == nodes
    course = centres[nodes] - centres[parents]
    length = np.linalg.norm(course, axis=1)
    axis = np.where(length[:, None] > 0, course, (0, 0, 1))
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    # A side branch starts at the bark of its bearer.
    buried = np.where(continues, 0, np.minimum(radii[parents], 0.8 * length))

    bearers = np.maximum(parents - 1, 0)  # What leaves the very foot hangs on the first cylinder.
    bearers[0] = -1
    return QSM(
        radius=np.where(continues, (radii[nodes] + radii[parents]) / 2, radii[nodes]),
        length=length - buried,
        start=pose.restore_points(centres[parents] + buried[:, None] * axis),
        axis=pose.restore_directions(axis),
        parent=bearers,
        branch=np.unique(root_of(np.where(continues, bearers, -1)), return_inverse=True)[1],
        order=sum_to_root(bearers, (~continues).astype(np.int64)),
        format=FORMAT,
    )
