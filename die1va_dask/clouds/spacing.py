"""How densely a tree was scanned."""

import numpy as np

from die1va_dask.clouds.neighbours import nearest_neighbours
from die1va_dask.clouds.voxels import moved, occupied_cells

_SAMPLE_POINTS = 6000
_CELL = 0.5  # Metres. Far wider than the spacing of any tree that has so many points
_NEIGHBOURS = 3  # Merged scans may hold a point twice or three times.


def point_spacing(points: np.ndarray) -> float:
    """The median distance from a point to the nearest other, in metres.

    Unlike a count of points, it does not grow with the tree. It is measured within evenly drawn
    cells, since drawing single points would part them from their neighbours.
    """
    step = len(points) // _SAMPLE_POINTS
    if step > 1:
        cells = occupied_cells(points, _CELL)
        # Drawn in order of size, so that full and near-empty cells keep their shares.
        drawn = np.zeros(len(cells.sizes), bool)
        step = min(step, len(drawn))
        drawn[np.argsort(cells.sizes, kind="stable")[step // 2 :: step]] = True
        points = points.compress(drawn[cells.owners], axis=0)
    distances = nearest_neighbours(moved(points, -points.min(axis=0)), _NEIGHBOURS).distances
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1, initial=np.inf)
    apart = nearest[np.isfinite(nearest)]
    return float(np.median(apart)) if len(apart) else np.nan
