"""Join each node to its parent by a cylinder, or by several across a gap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.pose import Pose
from die1va_dask.clouds.reconstruction.wood import Wood
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.topology import root_of, sum_to_root
from die1va_dask.qsm.writing import FORMAT

_MOST_BURIED = 0.8  # Of a side branch's first link, inside the wood that bears it
_LONGEST = 2.0  # Steps, of one cylinder


@dataclass(frozen=True, eq=False, kw_only=True)
class Reconstruction(QSM):
    """A QSM that was fitted to points."""

    fit: float
    """The share of the volume whose radius was measured on the points, rather than inferred."""


class Links(NamedTuple):
    """Link i ends at node i + 1."""

    start: np.ndarray
    axis: np.ndarray
    length: np.ndarray
    radius: np.ndarray
    parent: np.ndarray
    continues: np.ndarray
    """Whether it is of its parent's branch."""
    measured: np.ndarray

    def measured_share(self) -> float:
        volumes = self.radius**2 * self.length
        return float(volumes[self.measured].sum() / volumes.sum())


def link_nodes(wood: Wood) -> Links:
    centres, radii = _smoothed_centres(wood), wood.radii
    parents = wood.tree.parent[1:]
    continues = wood.tree.successor[parents] == np.arange(1, len(centres))
    course = centres[1:] - centres[parents]
    length = np.linalg.norm(course, axis=1)
    axis = np.where(length[:, None] > 0, course, (0, 0, 1))
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    # A side branch starts at the bark.
    buried = np.where(continues, 0, np.minimum(radii[parents], _MOST_BURIED * length))
    # What leaves the very foot hangs on the stem's first link.
    bearers = np.append(-1, np.maximum(parents[1:] - 1, 0))
    return Links(
        start=centres[parents] + buried[:, None] * axis,
        axis=axis,
        length=length - buried,
        radius=np.where(continues, np.sqrt(radii[1:] * radii[parents]), radii[1:]),
        parent=bearers,
        continues=continues,
        measured=wood.measured[1:],
    )


def _smoothed_centres(wood: Wood) -> np.ndarray:
    """Where a centre is only the mean of some points, it zigzags and makes its branch too long."""
    parent, successor = wood.tree.parent, wood.tree.successor
    nodes = np.flatnonzero(~wood.measured & (successor >= 0) & (parent >= 0))
    nodes = nodes[successor[parent[nodes]] == nodes]
    centres = wood.centres.copy()
    centres[nodes] = (centres[parent[nodes]] + 2 * centres[nodes] + centres[successor[nodes]]) / 4
    return centres


def cut_into_cylinders(links: Links, step: float, pose: Pose) -> Reconstruction:
    counts = 1 + (links.length / (_LONGEST * step)).astype(np.int64)
    link = np.repeat(np.arange(len(counts)), counts)
    last = counts.cumsum() - 1
    first = last - counts + 1
    rows = np.arange(len(link))
    length = (links.length / counts)[link]
    start = links.start[link] + ((rows - first[link]) * length)[:, None] * links.axis[link]

    parent, continues = rows - 1, np.ones(len(rows), bool)
    parent[first[1:]] = last[links.parent[1:]]
    continues[first[1:]] = links.continues[1:]
    return Reconstruction(
        radius=links.radius[link],
        length=length,
        start=pose.restore_points(start),
        axis=pose.restore_directions(links.axis[link]),
        parent=parent,
        branch=np.unique(root_of(np.where(continues, parent, -1)), return_inverse=True)[1],
        order=sum_to_root(parent, (~continues).astype(np.int64)),
        format=FORMAT,
        fit=links.measured_share(),
    )
