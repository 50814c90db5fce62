"""The crown's width, area, base and volume, from fixed points on the cylinders' surfaces."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from die1va_dask.qsm.alpha import alpha_measure
from die1va_dask.qsm.branches import BranchTable, Skeleton
from die1va_dask.qsm.distributions import SLACK, sectors
from die1va_dask.qsm.topology import sum_to_root


def crown_attributes(skeleton: Skeleton, branches: BranchTable, dbh: float) -> dict[str, float]:
    points = outline_points(skeleton)
    plan = points[:, :2]
    mean_width = greatest_width = area = alpha_area = volume = alpha_volume = np.nan
    if hull := _hull(plan):
        corners = plan[hull.vertices]
        mean_width = _mean_width(skeleton.end[:, :2] - _centroid(corners))
        greatest_width = _greatest_width(corners)
        area = hull.volume
        alpha_area = alpha_measure(plan, max(0.5, mean_width / 10))
    base = _crown_base(skeleton, branches, dbh)
    crown = points[points[:, 2] >= base - SLACK]
    if hull := _hull(crown):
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

    stem = skeleton.branch == 0
    surface = rings(stem, [0.25, 0.5, 0.75, 1], 12), rings(~stem, [0.5], 4)
    return np.concatenate([skeleton.start, skeleton.end, *surface])


def _hull(points: np.ndarray) -> ConvexHull | None:
    """None for points that are too few or flat."""
    try:
        return ConvexHull(points) if len(points) else None
    except QhullError:
        return None


def _centroid(corners: np.ndarray) -> np.ndarray:
    here = corners - corners[0]
    following = np.roll(here, -1, axis=0)
    areas = here[:, 0] * following[:, 1] - here[:, 1] * following[:, 0]
    return corners[0] + areas @ (here + following) / (3 * areas.sum())


def _mean_width(offsets: np.ndarray) -> float:
    reach = np.zeros(36)
    np.maximum.at(reach, sectors(offsets, 36), np.hypot(*offsets.T))
    return reach.sum() / 18


def _greatest_width(corners: np.ndarray) -> float:
    """Rotating calipers on an anticlockwise polygon: each edge with the corner that faces it."""
    points = corners[:, 0] + 1j * corners[:, 1]
    heading = np.unwrap(np.angle(np.roll(points, -1) - points))
    facing = np.searchsorted(np.append(heading, heading + 2 * np.pi), heading + np.pi)
    nearby = (facing + np.array([[-1], [0], [1]])) % len(points)
    return max(np.abs(points[nearby] - end).max() for end in (points, np.roll(points, -1)))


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
