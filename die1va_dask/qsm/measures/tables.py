"""From cylinders to the tables that features are built on: branches, attributes, distributions."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.qsm.measures.branches import (
    BranchTable,
    Skeleton,
    tabulate_branches,
    trace_skeleton,
)
from die1va_dask.qsm.measures.distributions import branch_distributions, cylinder_distributions
from die1va_dask.qsm.model import QSM

BREAST_HEIGHT = 1.3


@dataclass(frozen=True)
class Tables:
    skeleton: Skeleton
    branches: BranchTable
    attributes: dict[str, float]
    distributions: dict[str, np.ndarray]


def derive_tables(qsm: QSM, *, crown: bool = True) -> Tables:
    """Without `crown`, the nine crown attributes, which cost the most, are left out."""
    skeleton = trace_skeleton(qsm)
    branches = tabulate_branches(skeleton)
    distributions = cylinder_distributions(skeleton) | branch_distributions(branches, qsm.height)
    diameter = _breast_height_diameter(skeleton)
    attributes = {
        "TreeHeight": qsm.height,
        "NumberBranches": len(branches.order) - 1.0,
        "MaxBranchOrder": float(branches.order.max()),
        "DBHqsm": diameter,
        "DBHcyl": diameter,
    }
    for quantity in ("Volume", "Length", "Area"):
        amounts = getattr(branches, quantity.lower())
        attributes[f"Total{quantity}"] = amounts.sum()
        attributes[f"Trunk{quantity}"] = amounts[0]
        attributes[f"Branch{quantity}"] = amounts[1:].sum()
    if crown:
        from die1va_dask.qsm.measures.crown.attributes import (
            crown_attributes,  # Loads numba and scipy.
        )

        attributes |= crown_attributes(skeleton, branches, diameter)
    return Tables(skeleton, branches, attributes, distributions)


def _breast_height_diameter(skeleton: Skeleton) -> float:
    above = np.flatnonzero((skeleton.branch == 0) & (skeleton.path_length >= BREAST_HEIGHT))
    # Zero-length cylinders share a path length; the first of them has its parent below.
    crossing = above[~np.isin(skeleton.qsm.parent[above], above)]
    return 2 * skeleton.qsm.radius[crossing[0] if len(crossing) else skeleton.last[0]]
