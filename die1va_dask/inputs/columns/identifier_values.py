"""Telling counters and map coordinates from measures by their values alone."""

import numpy as np

_FEWEST_ROWS = 8  # a shorter column can look like anything
_HEAD_ROWS = 32  # enough to rule out nearly every column of a wide table
_EDGE_COLUMNS = 50  # people keep their ids at either end of a table, so those get a full look
MOST_OF_A_KIND = 6  # more columns than this are ranks or readings of an instrument

# Measures tie by chance and ids never do. A measure avoids k expected ties once in e^k tables.
_TIES_IF_SORTED = 4.4  # a table is sorted by one measure at most
_TIES_IF_SHUFFLED = 12  # any of its columns could be spared by luck
_SHORTEST_MEAN_RUN = 2.8  # of a count that restarts; values in no order rise in runs of two
_FEWEST_GROUPS = 5  # fewer could be the grades of a measure

_GRID_METRES = (1e5, 1e8)  # eastings and northings of the national grids and UTM
_GRID_SPREAD = 0.05  # of the value; no measure of trees is so large and varies so little
_SITE_DEGREES = 0.5  # the width of a study area
_DEGREE_SPREAD = 0.005  # of the value, in the larger of latitude and longitude


def whole(values: np.ndarray) -> np.ndarray:
    """For each column, whether it holds nothing but whole numbers and gaps."""
    return np.asarray(~(np.floor(values) < values).any(axis=0))


def counters(values: np.ndarray) -> list[int]:
    """Columns that number the rows: with gaps, restarting in each group, or since shuffled."""
    if len(values) < _FEWEST_ROWS:
        return []
    head = values[:_HEAD_ROWS]
    rises, falls = (head[1:] > head[:-1]).mean(axis=0), (head[1:] < head[:-1]).mean(axis=0)
    suspects = np.maximum(rises, falls) > 0.75
    suspects[:_EDGE_COLUMNS] = suspects[-_EDGE_COLUMNS:] = True
    in_order, shuffled = [], []
    for column in np.flatnonzero(suspects & whole(head)).tolist():
        numbers = values[np.isfinite(values[:, column]), column].astype(float)
        if len(numbers) < _FEWEST_ROWS or not whole(numbers) or abs(numbers).max() > 2**53:
            continue
        if _counts_up(numbers) or _counts_up(numbers[::-1]) or _numbers_groups(numbers):
            in_order.append(column)
        elif _ties_avoided(np.diff(np.sort(numbers))) >= _TIES_IF_SHUFFLED:
            shuffled.append(column)
    return in_order + (shuffled if len(shuffled) <= MOST_OF_A_KIND else [])


def _counts_up(numbers: np.ndarray) -> bool:
    """Whether the numbers rise in long runs, too densely to be a sorted measure without ties."""
    steps = np.diff(numbers)
    if steps[0] > 0 and (steps == steps[0]).all():
        return True
    # A group of one row repeats the first number.
    restarts = (steps < 0) | ((steps == 0) & (numbers[1:] == numbers.min()))
    if len(numbers) < _SHORTEST_MEAN_RUN * (restarts.sum() + 1):
        return False
    return _ties_avoided(steps[~restarts]) >= _TIES_IF_SORTED


def _ties_avoided(steps: np.ndarray) -> float:
    """How many ties a sorted measure with such steps would have had; 0 if it has any."""
    if not steps.all():
        return 0
    steps = steps / np.gcd.reduce(steps.astype(np.int64))
    # Two values are equal half as often as they are one apart. Evenly spread values tie least.
    return float(max((steps == 1).sum() / 2, len(steps) / steps.mean() / 2))


def _numbers_groups(numbers: np.ndarray) -> bool:
    """Whether each value has one run of rows, as in 1, 1, 2, 2, 3, 3 or 7, 7, 7, 2, 2, 9, 9.

    A sorted measure has such runs too, but they are in order and of unequal lengths.
    """
    steps = np.diff(numbers)
    groups, sizes = np.unique(numbers, return_counts=True)
    if len(groups) != np.count_nonzero(steps) + 1 or len(groups) < _FEWEST_GROUPS:
        return False
    in_order = (steps >= 0).all() or (steps <= 0).all()
    return bool(sizes.min() > 1 and (sizes.min() == sizes.max() or not in_order))


def map_coordinates(values: np.ndarray) -> list[int]:
    """Columns in the metres of a map grid, and pairs of columns in degrees."""
    if len(values) < _FEWEST_ROWS:
        return []
    low, high = np.fmin.reduce(values, dtype=float), np.fmax.reduce(values, dtype=float)
    with np.errstate(invalid="ignore", over="ignore"):
        spread, size = high - low, np.minimum(abs(low), abs(high))
    varies = (spread > 0) & (np.sign(low) == np.sign(high))

    on_grid = varies & (size >= _GRID_METRES[0]) & (size < _GRID_METRES[1])
    metres = on_grid & (spread < _GRID_SPREAD * size)
    # Over several sites an easting varies more than that, but its northing stands beside it.
    metres |= on_grid & _beside(metres) & (spread < 4 * size)

    angles = (spread > 0) & (spread < _SITE_DEGREES) & (size <= 180)
    steady = angles & varies & (size > 10) & (spread < _DEGREE_SPREAD * size)
    degrees = np.zeros_like(steady)
    for first in np.flatnonzero(angles[:-1] & angles[1:] & (steady[:-1] | steady[1:])):
        narrow, wide = sorted(spread[first : first + 2])
        degrees[first : first + 2] |= wide < 10 * narrow  # a site is not a line
    kinds = (kind for kind in (metres, degrees) if kind.sum() <= MOST_OF_A_KIND)
    return [column for kind in kinds for column in np.flatnonzero(kind).tolist()]


def _beside(columns: np.ndarray) -> np.ndarray:
    return np.r_[columns[1:], False] | np.r_[False, columns[:-1]]
