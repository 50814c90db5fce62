"""Each point's nearest neighbours in its own cloud.

The points are parted into small boxes by a k-d tree. All the points of a box then share one walk
through the tree, which makes this about twice as fast as a search for each.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import inlined, kernel

_LEAF = 24  # The most points in a box that is not split again
_DEEPEST = 100  # Only points that all but coincide would be split further.


class Neighbours(NamedTuple):
    """Points by neighbours, the nearest first. A point is not its own neighbour."""

    rows: np.ndarray
    distances: np.ndarray


class _Boxes(NamedTuple):
    first: np.ndarray
    """Each box holds the sorted points from `first` up to `stop`."""
    stop: np.ndarray
    child: np.ndarray
    """The first of its two halves, or 0 if it is a leaf."""
    low: np.ndarray
    high: np.ndarray


def nearest_neighbours(points: np.ndarray, count: int) -> Neighbours:
    """`count` for each point, or all the others if there are fewer. In single precision."""
    count = min(count, len(points) - 1)
    if count < 1:
        return Neighbours(np.empty((len(points), 0), np.int32), np.empty((len(points), 0), "f4"))
    coordinates = np.array(points.T, dtype=np.float32, order="C")
    rows = np.arange(len(points), dtype=np.int32)
    boxes = _sort_into_boxes(coordinates, rows)
    return Neighbours(*_search(coordinates, rows, boxes, count))


@kernel
def _sort_into_boxes(coordinates: np.ndarray, rows: np.ndarray) -> _Boxes:
    """Halve each box across its longest side. Reorders `coordinates` and `rows` alike."""
    most = 2 * len(rows)
    first, stop = np.empty(most, np.int32), np.empty(most, np.int32)
    child, depth = np.empty(most, np.int32), np.empty(most, np.int32)
    low, high = np.empty((most, 3), np.float32), np.empty((most, 3), np.float32)
    first[0], stop[0], depth[0] = 0, len(rows), 0
    box, made = 0, 1
    while box < made:
        longest = 0
        for axis in range(3):
            low[box, axis], high[box, axis] = _span(coordinates[axis, first[box] : stop[box]])
            if high[box, axis] - low[box, axis] > high[box, longest] - low[box, longest]:
                longest = axis
        child[box] = 0
        middle = (np.float64(low[box, longest]) + high[box, longest]) / 2
        if stop[box] - first[box] > _LEAF and middle > low[box, longest] and depth[box] < _DEEPEST:
            cut = _partition(coordinates, rows, first[box], stop[box], longest, middle)
            child[box] = made
            first[made], stop[made] = first[box], cut
            first[made + 1], stop[made + 1] = cut, stop[box]
            depth[made] = depth[made + 1] = depth[box] + 1
            made += 2
        box += 1
    return _Boxes(first[:made], stop[:made], child[:made], low[:made], high[:made])


@inlined
def _span(values: np.ndarray) -> tuple[float, float]:
    least = most = values[0]
    for value in values:
        least, most = min(least, value), max(most, value)
    return least, most


@inlined
def _partition(
    coordinates: np.ndarray, rows: np.ndarray, first: int, stop: int, axis: int, middle: float
) -> int:
    """Put the points below `middle` first. Every point is swapped, which spares a branch."""
    cut = first
    for place in range(first, stop):
        below = coordinates[axis, place] < middle
        for each in range(3):
            line = coordinates[each]
            line[place], line[cut] = line[cut], line[place]
        rows[place], rows[cut] = rows[cut], rows[place]
        cut += below
    return cut


@kernel
def _search(
    coordinates: np.ndarray, rows: np.ndarray, boxes: _Boxes, count: int
) -> tuple[np.ndarray, np.ndarray]:
    found = np.zeros((len(rows), count), np.int32)
    squares = np.full((len(rows), count), np.inf, np.float32)
    waiting = np.empty(_DEEPEST + 2, np.int32)
    for leaf in range(len(boxes.first)):
        if boxes.child[leaf]:
            continue
        reach = _compare(coordinates, rows, boxes, leaf, leaf, found, squares)
        waiting[0], top = 0, 1
        while top:
            top -= 1
            box = waiting[top]
            if box == leaf or _gap_between(boxes, leaf, box) >= reach:
                continue
            near = boxes.child[box]
            if near == 0:
                reach = _compare(coordinates, rows, boxes, leaf, box, found, squares)
                continue
            far = near + 1
            if _gap_between(boxes, leaf, far) < _gap_between(boxes, leaf, near):
                near, far = far, near
            waiting[top], waiting[top + 1] = far, near
            top += 2
    return found, np.sqrt(squares)


@inlined
def _gap_between(boxes: _Boxes, one: int, other: int) -> np.float32:
    """Squared, as are all the distances of the search."""
    total = np.float32(0)
    for axis in range(3):
        before = boxes.low[other, axis] - boxes.high[one, axis]
        after = boxes.low[one, axis] - boxes.high[other, axis]
        total += max(before, after, np.float32(0)) ** 2
    return total


@inlined
def _gap_to(boxes: _Boxes, box: int, coordinates: np.ndarray, place: int) -> np.float32:
    total = np.float32(0)
    for axis in range(3):
        before = boxes.low[box, axis] - coordinates[axis, place]
        after = coordinates[axis, place] - boxes.high[box, axis]
        total += max(before, after, np.float32(0)) ** 2
    return total


@kernel
def _compare(
    coordinates: np.ndarray,
    rows: np.ndarray,
    boxes: _Boxes,
    leaf: int,
    other: int,
    found: np.ndarray,
    squares: np.ndarray,
) -> np.float32:
    """Offer the points of `other` to those of `leaf`. Returns how far any must still look."""
    last = found.shape[1] - 1
    reach = np.float32(0)
    for place in range(boxes.first[leaf], boxes.stop[leaf]):
        row = rows[place]
        worst = squares[row, last]
        if _gap_to(boxes, other, coordinates, place) < worst:
            x, y, z = coordinates[0, place], coordinates[1, place], coordinates[2, place]
            for offered in range(np.uint32(boxes.first[other]), np.uint32(boxes.stop[other])):
                square = (
                    (coordinates[0, offered] - x) ** 2
                    + (coordinates[1, offered] - y) ** 2
                    + (coordinates[2, offered] - z) ** 2
                )
                if square < worst and offered != place:
                    rank = last
                    while rank and squares[row, rank - 1] > square:
                        squares[row, rank] = squares[row, rank - 1]
                        found[row, rank] = found[row, rank - 1]
                        rank -= 1
                    squares[row, rank], found[row, rank] = square, rows[offered]
                    worst = squares[row, last]
                    if worst == 0:  # Copies of one point share a box, however many they are.
                        break
        reach = max(reach, worst)
    return reach
