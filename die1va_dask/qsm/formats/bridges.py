"""Find the cylinders that TreeQSM added to bridge gaps, in an export that does not mark them."""

import numpy as np

from die1va_dask.qsm.measures.branches import trace_skeleton
from die1va_dask.qsm.model import QSM

LEAST_JOINTS = 10  # Fewer cannot show how a model was made.
SIDEWAYS = 10  # TreeQSM's joints are off sideways by far more than this many rounding errors.
ROUNDING_ERRORS = 5  # Lines that pass within this many are taken to meet.


def find_bridges(qsm: QSM, fitted_radius: np.ndarray | None) -> np.ndarray | None:
    """Whether each cylinder is a bridge, or None if the model is not TreeQSM's.

    `fitted_radius` is the radius before any correction.
    """
    # TreeQSM slides each cylinder along its own axis until it starts level with its parent's end.
    # So its joints are off only sideways, and what is left along the axis is rounding.
    children = np.flatnonzero(qsm.parent >= 0)
    some = children[qsm.parent[children] == children - 1][:200]
    if len(some) < LEAST_JOINTS:
        return None
    below = qsm.parent[some]
    offset = qsm.start[some] - qsm.start[below] - qsm.length[below, None] * qsm.axis[below]
    rounding = max(np.quantile(np.abs(_dot(offset, qsm.axis[some])), 0.75), 1e-8)
    if np.median(np.linalg.norm(offset, axis=1)) < SIDEWAYS * rounding:
        return None

    skeleton = trace_skeleton(qsm)
    first = skeleton.first
    first = first[(qsm.parent[first] >= 0) & (skeleton.successor[first] >= 0)]
    bridges = np.zeros(len(qsm.radius), bool)
    # A bridge is aimed from its parent's axis, which a fitted cylinder meets only by chance.
    bearer = qsm.parent[first]
    normal = np.cross(qsm.axis[first], qsm.axis[bearer])
    miss = np.abs(_dot(qsm.start[first] - qsm.start[bearer], normal))
    bridges[first] = miss < ROUNDING_ERRORS * rounding * np.linalg.norm(normal, axis=1)
    if fitted_radius is not None:
        # Version 2.4 turns some bridges afterwards, but all copy the next cylinder's fit.
        copied = fitted_radius[first] == fitted_radius[skeleton.successor[first]]
        if 2 * copied[bridges[first]].sum() > bridges.sum():
            bridges[first] = copied
    return bridges


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", one, other)
