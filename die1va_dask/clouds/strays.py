"""Drop the few points that lie far from a tree, such as birds, dust and false echoes."""

import numpy as np
from scipy.spatial import KDTree

from die1va_dask.clouds.voxels import Cells, occupied_cells, touching_groups

_CELL = 1.0  # Metres. Points nearer than this are always of one group.
_BODY_SHARE, _BODY_POINTS = 0.02, 5  # A group that has both is part of the tree, wherever it is.
_LEAST_GAP = 3.0  # Metres. In real scans, lone hits on twigs lie almost this far out.
_NEIGHBOURS = 8  # The distance to the last of these is the scan's spacing at a point.
_SPACINGS_BESIDE = 4
_SPACINGS_BELOW = 20  # From the air, a few hits on the stem lie far beneath the crown.
# Points beneath a tree may be its foot or its ground, cut off by a shadow as long as the rest is
# tall: if the underside is as sparse as from the air (in metres), or if they are not alone.
_AIRBORNE_SPACING, _FOOT_POINTS = 0.25, 3
_SAME_LEVEL = 1.0  # Metres. Hits on the ground share a height, which false echoes seldom do.


def without_strays(points: np.ndarray) -> np.ndarray:
    """The points less the small groups that are far from the tree, for its spacing there."""
    cells = occupied_cells(points, _CELL)
    groups = touching_groups(cells.places)
    sizes = np.bincount(groups, cells.sizes)
    is_body = sizes >= min(sizes.max(), max(_BODY_POINTS, _BODY_SHARE * len(points)))
    if is_body.all() or _all_are_near(points, cells, groups, is_body):
        return points
    groups = groups[cells.owners]
    in_body = is_body[groups]
    body, loose = points.compress(in_body, axis=0), points.compress(~in_body, axis=0)
    loose_groups = groups[~in_body]
    search = KDTree(body, balanced_tree=False, compact_nodes=False)  # Quicker to build
    gaps, nearest = search.query(loose)
    spacing = search.query(body[nearest], [min(_NEIGHBOURS + 1, len(body))])[0][:, 0]
    offsets = loose - body[nearest]
    below = -offsets[:, 2] > np.hypot(offsets[:, 0], offsets[:, 1])
    allowed = np.maximum(_LEAST_GAP, spacing * np.where(below, _SPACINGS_BELOW, _SPACINGS_BESIDE))
    levels = np.sort(loose[below, 2])
    under, over = (np.searchsorted(levels, loose[:, 2] + side * _SAME_LEVEL) for side in (-1, 1))
    in_shadow = below & ((spacing > _AIRBORNE_SPACING) | (over - under >= _FOOT_POINTS))
    allowed = np.maximum(allowed, in_shadow * np.ptp(body[:, 2]))
    kept = in_body | np.isin(groups, loose_groups[gaps <= allowed])
    return points if kept.all() else points.compress(kept, axis=0)


def _all_are_near(
    points: np.ndarray, cells: Cells, groups: np.ndarray, is_body: np.ndarray
) -> bool:
    """Whether one point from each cell shows that no group is far, which spares a full search."""
    rows = np.empty(len(groups), np.int64)
    rows[cells.owners] = np.arange(len(points))
    in_body = is_body[groups]
    gaps, _ = KDTree(points[rows[in_body]]).query(points[rows[~in_body]])
    return set(groups[~in_body][gaps <= _LEAST_GAP]) == set(groups[~in_body])
