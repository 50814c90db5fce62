"""Each row's nearest rows, in time and memory that grow about linearly with the rows."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.compiled import kernel

_LEAF_ROWS = 512  # rows are compared all with all only in parts of at most this many
_PARTITIONS = 4  # near rows that one partition parts are nearly always together in another


def nearest_rows(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` nearest other rows of each row, nearest first, and their distances.

    A distance is the mean absolute difference. In a tall table some neighbours are missed, but
    seldom one that is much nearer than the rest.
    """
    rng, everyone = np.random.default_rng(0), np.arange(len(points))
    nearest = np.full((len(points), count), -1)
    distances = np.full((len(points), count), np.inf, np.float32)
    for _ in range(_PARTITIONS if len(points) > _LEAF_ROWS else 1):
        for rows in _leaves(points, everyone, rng):
            _compare(points, rows, nearest, distances)
    return nearest, distances


def _leaves(points: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows along the line between two of them, until the parts are small."""
    if len(rows) <= _LEAF_ROWS:
        yield rows
        return
    one, other = points[rng.choice(rows, 2, replace=False)]
    along = np.einsum("ij,j->i", points[rows], one - other)
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _leaves(points, half, rng)


@kernel
def _compare(
    points: np.ndarray, rows: np.ndarray, nearest: np.ndarray, distances: np.ndarray
) -> None:
    """Enter each of `rows` in the sorted neighbours of the others, where it is near enough."""
    columns = np.ascontiguousarray(points[rows].T)
    for row in rows:
        sums = np.zeros(len(rows), np.float32)
        for column in range(len(columns)):
            own, others = points[row, column], columns[column]
            for place in range(len(rows)):
                sums[place] += abs(others[place] - own)
        for place, other in enumerate(rows):
            distance = sums[place] / len(columns)
            if distance < distances[row, -1] and other != row and other not in nearest[row]:
                slot = nearest.shape[1] - 1
                while slot > 0 and distances[row, slot - 1] > distance:
                    nearest[row, slot] = nearest[row, slot - 1]
                    distances[row, slot] = distances[row, slot - 1]
                    slot -= 1
                nearest[row, slot], distances[row, slot] = other, distance
