"""The crown's width, area, base and volume, from fixed points on the cylinders' surfaces."""

import numpy as np

from die1va_dask.qsm.measures.branches import BranchTable, Skeleton
from die1va_dask.qsm.measures.crown.alpha import alpha_measure
from die1va_dask.qsm.measures.crown.hull import centroid, convex_hull, diameter
from die1va_dask.qsm.measures.distributions import SLACK, sectors
from die1va_dask.qsm.topology import sum_to_root

STEM_STEPS = 2000  # Far more than the cylinders of a stem as modelling tools cut it


def crown_attributes(skeleton: Skeleton, branches: BranchTable, dbh: float) -> dict[str, float]:
    points = outline_points(skeleton)
    plan = np.column_stack([points[:, 0], points[:, 1]])
    mean_width = greatest_width = area = alpha_area = volume = alpha_volume = np.nan
    if hull := convex_hull(plan):
        corners = hull.points[hull.vertices]
        mean_width = _mean_width(skeleton.end[:, :2] - centroid(corners))
        greatest_width = diameter(corners)
        area = hull.volume
        alpha_area = alpha_measure(plan, max(0.5, mean_width / 10))
    base = _crown_base(skeleton, branches, dbh)
    crown = points.compress(points[:, 2] >= base - SLACK, axis=0)
    if hull := convex_hull(crown):
        volume = hull.volume
        alpha_volume = alpha_measure(crown, max(0.5, mean_width / 5))
    height = skeleton.qsm.height
    return {
        "CrownDiamAve": mean_width,
        "CrownDiamMax": greatest_width,
        "CrownAreaConv": area,
        "CrownAreaAlpha": alpha_area,
        "CrownBaseHeight": base,
        "CrownLength": height - base,
        "CrownRatio": (height - base) / height if height else np.nan,
        "CrownVolumeConv": volume,
        "CrownVolumeAlpha": alpha_volume,
    }


def outline_points(skeleton: Skeleton) -> np.ndarray:
    """Every start and end, four rings of 12 on each stem cylinder, and a ring of 4 on the rest."""
    qsm = skeleton.qsm
    x, y, _ = qsm.axis.T
    lean = np.hypot(x, y)
    across = np.column_stack([-y, x, np.zeros_like(x)]) / np.maximum(lean, SLACK)[:, None]
    across[lean < SLACK] = (1, 0, 0)
    radius = qsm.radius[:, None]
    frame = np.stack(
        [
            skeleton.start,
            qsm.length[:, None] * qsm.axis,
            radius * across,
            radius * np.cross(qsm.axis, across),
        ]
    )

    def rings(rows: np.ndarray, along: list[float], spokes: int) -> np.ndarray:
        turns = np.arange(spokes) * 2 * np.pi / spokes
        weights = np.array([(1, t, np.cos(turn), np.sin(turn)) for t in along for turn in turns])
        return np.einsum("pk,kn->pn", weights, frame[:, rows].reshape(4, -1)).reshape(-1, 3)

    stem = rings(_ringed_stem(skeleton), [0.25, 0.5, 0.75, 1], 12)
    branches = rings(skeleton.branch > 0, [0.5], 4)
    return np.concatenate([skeleton.start, skeleton.end, stem, branches])


def _ringed_stem(skeleton: Skeleton) -> np.ndarray:
    """The stem's rows. Of more than STEM_STEPS, only the one at each equal step along it."""
    rows = np.flatnonzero(skeleton.branch == 0)
    if len(rows) <= STEM_STEPS:
        return rows
    rows = rows[np.argsort(skeleton.path_length[rows], kind="stable")]
    reached = skeleton.path_length[rows]
    return rows[np.unique(np.searchsorted(reached, np.linspace(0, reached[-1], STEM_STEPS)))]


def _mean_width(offsets: np.ndarray) -> float:
    reach = np.zeros(36)
    np.maximum.at(reach, sectors(offsets, 36), np.hypot(*offsets.T))
    return reach.sum() / 18


def _crown_base(skeleton: Skeleton, branches: BranchTable, dbh: float) -> float:
    """The lowest point of the lowest first-order branch that is not a mere twig."""
    rows = np.flatnonzero(branches.order == 1)
    if not len(rows):
        return np.nan
    spread = skeleton.end[skeleton.last[rows], :2] - skeleton.start[skeleton.first[rows], :2]
    reach = np.hypot(*spread.T) / (dbh / 2 or np.nan)
    far = reach > min(10.0, float(np.median(np.append(reach, 0))))
    sturdy = far & (branches.diameter[rows] > min(0.05, 0.05 * dbh))
    if sturdy.any():
        rows = rows[sturdy]
    lowest = skeleton.first[rows[branches.height[rows].argmin()]]
    parent = skeleton.qsm.parent
    carried = sum_to_root(parent, np.arange(len(parent)) == lowest) > 0
    return min(skeleton.start[carried, 2].min(), skeleton.end[carried, 2].min())
