"""Chain a model's cylinders into branches, and tabulate the branches."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.topology import root_of, sum_over_subtree, sum_to_root


@dataclass(frozen=True)
class Skeleton:
    """A model with what follows from its cylinders. The root starts at the origin."""

    qsm: QSM
    # Per cylinder
    start: np.ndarray
    end: np.ndarray
    start_height: np.ndarray  # Heights count from the lowest start.
    end_height: np.ndarray
    volume: np.ndarray  # Litres
    area: np.ndarray
    path_length: np.ndarray  # NaN where detached from the root
    successor: np.ndarray  # The child that continues the branch, or -1
    branch: np.ndarray  # 0 is the stem.
    # Per branch
    first: np.ndarray
    last: np.ndarray
    order: np.ndarray


@dataclass(frozen=True)
class BranchTable:
    """One row per branch, the stem first. `parent` is a row, or -1; angles are in degrees."""

    order: np.ndarray
    parent: np.ndarray
    diameter: np.ndarray
    volume: np.ndarray
    area: np.ndarray
    length: np.ndarray
    angle: np.ndarray
    height: np.ndarray
    azimuth: np.ndarray
    zenith: np.ndarray


def trace_skeleton(qsm: QSM) -> Skeleton:
    parent, root = qsm.parent, qsm.root
    start = qsm.start - qsm.position
    end = start + qsm.length[:, None] * qsm.axis
    ground = start[:, 2].min()
    volume = 1000 * np.pi * qsm.radius**2 * qsm.length
    successor = _successors(qsm, volume)

    continues = (parent >= 0) & (successor[parent] == np.arange(len(parent)))
    others = np.flatnonzero(~continues)
    first = np.append(root, others[others != root])
    branch = np.empty_like(parent)
    branch[first] = np.arange(len(first))
    branch = branch[root_of(np.where(continues, parent, -1))]
    last = np.empty_like(first)
    last[branch[successor < 0]] = np.flatnonzero(successor < 0)

    if qsm.order is None:
        order = sum_to_root(_parent_branches(qsm, branch, first), (first != root).astype(int))
    else:
        order = qsm.order[first]
    detached = parent < 0
    detached[root] = False
    return Skeleton(
        qsm=qsm,
        start=start,
        end=end,
        start_height=start[:, 2] - ground,
        end_height=end[:, 2] - ground,
        volume=volume,
        area=2 * np.pi * qsm.radius * qsm.length,
        path_length=sum_to_root(parent, np.where(detached, np.nan, qsm.length)),
        successor=successor,
        branch=branch,
        first=first,
        last=last,
        order=order,
    )


def tabulate_branches(skeleton: Skeleton) -> BranchTable:
    qsm, first = skeleton.qsm, skeleton.first
    # A cylinder that only bridges the gap to its parent does not show the branch's direction.
    leading, second = first, skeleton.successor[first]
    if qsm.added is not None:
        leading = np.where(qsm.added[first] & (second >= 0), second, first)
    bearer, axis = qsm.parent[first], qsm.axis[first]
    cosine = np.einsum("ij,ij->i", qsm.axis[leading], qsm.axis[bearer])
    return BranchTable(
        order=skeleton.order,
        parent=_parent_branches(qsm, skeleton.branch, first),
        diameter=2 * qsm.radius[first],
        volume=np.bincount(skeleton.branch, skeleton.volume),
        area=np.bincount(skeleton.branch, skeleton.area),
        length=np.bincount(skeleton.branch, qsm.length),
        angle=np.where(bearer >= 0, arccos_degrees(cosine), np.nan),
        height=skeleton.start[first, 2],
        azimuth=np.degrees(np.arctan2(axis[:, 1], axis[:, 0])),
        zenith=arccos_degrees(axis[:, 2]),
    )


def arccos_degrees(cosine: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def _parent_branches(qsm: QSM, branch: np.ndarray, first: np.ndarray) -> np.ndarray:
    return np.where(qsm.parent[first] >= 0, branch[qsm.parent[first]], -1)


def _successors(qsm: QSM, volume: np.ndarray) -> np.ndarray:
    """Of the children that may continue a cylinder, the one that carries the most wood."""
    children = np.flatnonzero(qsm.parent >= 0)
    if qsm.branch is not None:
        children = children[qsm.branch[children] == qsm.branch[qsm.parent[children]]]
    elif qsm.extension is not None:
        children = children[qsm.extension[qsm.parent[children]] == children]
    parents = qsm.parent[children]
    if np.bincount(parents).max(initial=0) > 1:
        carried = sum_over_subtree(qsm.parent, volume)[children]
        ranked = np.argsort(-carried, kind="stable")
        parents, heaviest = np.unique(parents[ranked], return_index=True)
        children = children[ranked[heaviest]]
    successor = np.full(len(volume), -1)
    successor[parents] = children
    return successor
