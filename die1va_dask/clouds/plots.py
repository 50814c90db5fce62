"""Tell a plot from a single tree, by its ground, its stems and its width."""

import numpy as np

from die1va_dask.clouds.voxels import occupied_cells, touching_groups

MOST_POINTS = 2_000_000  # A sample of so many shows every stem of a small plot.

_GROUND_CELL = 1.0  # Metres
_GROUND_BAND = 0.5  # Metres about a plane, for the roughness of the ground
_MOST_GROUND = 50  # Square metres: more than is left around the foot of a tree that was cut out
_GROUND_FITS = 4  # Each fit drops the columns above the last, where no ground was seen.

_STEM_CELL = 0.25  # Metres. Wider than the gaps in a scanned stem, narrower than those between two
_LITTER = 0.5  # Metres above the lowest point, where roots and ground may join the stems
_LEAST_STEM, _LEAST_STEM_SHARE = 2.0, 0.15  # A stem's length: in metres, and of the height
_CUTS = (0.2, 0.3, 0.4, 0.5)  # Shares of the height. Low ones part crowns; high ones reach uphill.
_LEAST_APART = 1.5  # Metres. Nearer stems may grow from one stool.
_STEEPEST_GROUND = 0.6  # The rise per metre between two feet: about 30 degrees
_LEAST_POINTS_SHARE = 0.1  # Of the largest stem's points per metre. A hanging twig has fewer.

_WIDEST_CROWN = 25.0  # Metres, unless it stands on one stem
_WIDEST_SHAPE = 2.0  # Width over height, for a crown wider than that


def sign_of_plot(points: np.ndarray) -> str | None:
    """What shows that these points are more than one tree, in words."""
    if (area := _ground_area(points)) > _MOST_GROUND:
        return f"{area:,.0f} m² of unclassified ground"
    if (stems := count_stems(points)) > 1:
        return f"at least {stems} separate stems"
    width, height = _width(points), np.ptp(points[:, 2])
    if width > _WIDEST_CROWN and (stems == 0 or width > _WIDEST_SHAPE * height):
        return f"a width of {width:,.0f} m"
    return None


def fits_one_crown(points: np.ndarray) -> bool:
    """Whether they are narrow enough to be one tree, however many stems it has."""
    return _width(points) <= _WIDEST_CROWN


def _width(points: np.ndarray) -> float:
    return max(np.ptp(points[:, 0]), np.ptp(points[:, 1]))


def _ground_area(points: np.ndarray) -> float:
    """The area of a thin sheet of points that has next to nothing beneath it."""
    flattened = points.copy()
    flattened[:, 2] = 0
    places, _, owners = occupied_cells(flattened, _GROUND_CELL)
    cells = places[:, :2]
    if len(cells) * _GROUND_CELL**2 <= _MOST_GROUND:
        return 0
    floors = np.full(len(cells), np.inf)
    np.minimum.at(floors, owners, points[:, 2])
    design = np.column_stack([cells - cells.mean(axis=0), np.ones(len(cells))])
    low = np.ones(len(cells), dtype=bool)
    for _ in range(_GROUND_FITS):
        plane = design @ np.linalg.lstsq(design[low], floors[low])[0]
        low = floors < plane + _GROUND_BAND
    heights = (points[:, 2] - plane[owners]) / _GROUND_BAND
    beneath, sheet, above = np.histogram(heights, [-np.inf, -3, -1, 1, 3])[0][[0, 2, 3]]
    if above > sheet / 2 or beneath > sheet / 20:
        return 0
    return np.count_nonzero(np.abs(floors - plane) < _GROUND_BAND) * _GROUND_CELL**2


def count_stems(points: np.ndarray) -> int:
    """The most stems that rise from the ground, apart, to one of several heights.

    The limbs of a fork are joined beneath any cut, so they count as one.
    """
    heights = points[:, 2] - points[:, 2].min()
    top = heights.max()
    lower = points.compress((heights > _LITTER) & (heights < max(_CUTS) * top), axis=0)
    if not len(lower):
        return 0
    cells, sizes, _ = occupied_cells(lower, _STEM_CELL)
    cells -= cells.min(axis=0)
    length = max(_LEAST_STEM, _LEAST_STEM_SHARE * top)
    cuts = (cells[:, 2] * _STEM_CELL <= share * top for share in _CUTS)
    return max(_count_rooted(*_upright_parts(cells[cut], sizes[cut], length)) for cut in cuts)


def _upright_parts(
    cells: np.ndarray, sizes: np.ndarray, least_length: float
) -> tuple[np.ndarray, np.ndarray]:
    """The foot, in metres, and the points per metre of each part that is long enough."""
    groups = touching_groups(cells)
    feet, weights = [], []
    for group in np.flatnonzero(np.bincount(groups) * _STEM_CELL >= least_length):
        part = np.flatnonzero(groups == group)
        levels = cells[part, 2] - cells[part[0], 2]
        if (levels[-1] + 1) * _STEM_CELL >= least_length:
            feet.append(cells[part[levels == 0]].mean(axis=0) * _STEM_CELL)
            weights.append(np.median(np.bincount(levels, sizes[part])) / _STEM_CELL)
    return np.array(feet), np.array(weights)


def _count_rooted(feet: np.ndarray, weights: np.ndarray) -> int:
    """How many of the parts are stems of their own, and not branches of the lowest."""
    if not len(feet):
        return 0
    feet = feet[weights >= _LEAST_POINTS_SHARE * weights.max()]
    offsets = feet - feet[feet[:, 2].argmin()]
    apart = np.hypot(offsets[:, 0], offsets[:, 1])
    rooted = (apart >= _LEAST_APART) & (offsets[:, 2] <= _STEEPEST_GROUND * apart)
    return 1 + int(rooted.sum())
