"""A Delaunay triangulation in 2D or 3D that is refined only along an alpha shape's surface.

Bowyer-Watson insertion: a new point replaces the simplices whose circumspheres hold it (its
cavity). Where these and their neighbours are all small, so would the new ones be, with the same
total measure; such a point is skipped, which makes this many times quicker than Qhull.

A simplex is a row of two arrays. `links` has its corners, then the neighbour opposite each corner.
`spheres` has its first corner, the circumsphere's diameter from there as a vector, the squared
circumradius and the measure. A flat simplex's centre is too far off to measure distances from.
"""

import numpy as np

from die1va_dask.compiled import inlined, kernel

NEIGHBOUR = 4  # First neighbour column of `links`
ACROSS, RADIUS, MEASURE = 3, 6, 7  # Columns of `spheres`
OUTSIDE = 0  # The row that stands for everything beyond the enclosing simplex
FREE = -1.0  # The squared radius of a row that is not in use
FULL = -1.0  # In place of a measure, when the rows ran out
MAX_SIMPLICES = 2_000_000  # About 300 MB
_ENCLOSING = {
    2: [(-1, -1, 0), (1.1, -0.9, 0), (0.1, 1.2, 0)],
    3: [(-1, -1, -1), (1.1, 0.9, -1), (1, -1.1, 0.9), (-0.9, 1, 1.1)],
}


def measure_small_simplices(points: np.ndarray, dimensions: int) -> float:
    """The measure of the simplices with circumradius up to 1. In 2D, z is 0.

    NaN if that takes more than MAX_SIMPLICES.
    """
    enclosing = np.array(_ENCLOSING[dimensions]) * 10 * (np.abs(points).max() + 1)
    vertices = np.concatenate([enclosing, points])
    # Trees need under 8 simplices a point. Skew lines of points would need them without bound.
    capacity = 16 * len(vertices) + 20_000
    while (measure := _triangulate(vertices, dimensions + 1, capacity)) == FULL:
        if capacity >= MAX_SIMPLICES:
            return np.nan
        capacity = min(4 * capacity, MAX_SIMPLICES)
    return measure


@inlined
def _power(spheres: np.ndarray, simplex: int, x: float, y: float, z: float) -> float:
    """Negative inside the circumsphere; least for the simplex that holds the point."""
    dx, dy, dz = x - spheres[simplex, 0], y - spheres[simplex, 1], z - spheres[simplex, 2]
    return (
        dx * (dx - spheres[simplex, ACROSS])
        + dy * (dy - spheres[simplex, ACROSS + 1])
        + dz * (dz - spheres[simplex, ACROSS + 2])
    )


@inlined
def _edge(points: np.ndarray, tail: int, head: int) -> tuple[float, float, float, float]:
    x = points[head, 0] - points[tail, 0]
    y = points[head, 1] - points[tail, 1]
    z = points[head, 2] - points[tail, 2]
    return x, y, z, (x * x + y * y + z * z) / 2


@inlined
def _circumscribe(
    points: np.ndarray, links: np.ndarray, spheres: np.ndarray, simplex: int, corners: int
) -> None:
    origin = links[simplex, 0]
    ax, ay, az, a = _edge(points, origin, links[simplex, 1])
    bx, by, bz, b = _edge(points, origin, links[simplex, 2])
    cx, cy, cz, c = _edge(points, origin, links[simplex, corners - 1])
    if corners == 3:  # A triangle's centre lies in its plane.
        cx, cy, cz, c = 0.0, 0.0, 1.0, 0.0
    ux, uy, uz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
    determinant = ax * ux + ay * uy + az * uz
    scale = 1 / determinant
    x = (a * ux + b * (cy * az - cz * ay) + c * (ay * bz - az * by)) * scale
    y = (a * uy + b * (cz * ax - cx * az) + c * (az * bx - ax * bz)) * scale
    z = (a * uz + b * (cx * ay - cy * ax) + c * (ax * by - ay * bx)) * scale
    spheres[simplex, 0], spheres[simplex, ACROSS] = points[origin, 0], 2 * x
    spheres[simplex, 1], spheres[simplex, ACROSS + 1] = points[origin, 1], 2 * y
    spheres[simplex, 2], spheres[simplex, ACROSS + 2] = points[origin, 2], 2 * z
    spheres[simplex, RADIUS] = x * x + y * y + z * z
    spheres[simplex, MEASURE] = abs(determinant) * (1 / 2 if corners == 3 else 1 / 6)


@inlined
def _slot(links: np.ndarray, simplex: int, offset: int, value: int) -> int:
    """Which of the four columns from `offset` holds the value, without branching."""
    return (
        (links[simplex, offset + 1] == value)
        | 2 * (links[simplex, offset + 2] == value)
        | 3 * (links[simplex, offset + 3] == value)
    )


@inlined
def _walk(
    links: np.ndarray, spheres: np.ndarray, here: int, corners: int, x: float, y: float, z: float
) -> int:
    """Step to neighbours of lower power until a circumsphere holds the point."""
    least, previous = _power(spheres, here, x, y, z), -1
    while least >= 0 and here != previous:
        previous = here
        for side in range(corners):
            neighbour = links[previous, NEIGHBOUR + side]
            power = _power(spheres, neighbour, x, y, z)
            if power < least:
                least, here = power, neighbour
    return here


@kernel
def _triangulate(points: np.ndarray, corners: int, capacity: int) -> float:
    """Insert the points after the enclosing simplex's. Gives FULL if `capacity` fills up."""
    links = np.empty((capacity, 8), np.int32)
    spheres = np.empty((capacity, 8))
    in_cavity_of = np.zeros(capacity, np.int32)
    corner_for = np.zeros(len(points), np.int32)
    cavity = np.empty(capacity, np.int32)
    free = np.empty(capacity, np.int32)
    walls = np.empty((4 * capacity, 2), np.int32)  # A cavity's simplex, and its side facing out
    here, used, spare = 1, 2, 0
    for column in range(4):
        links[here, column] = column if column < corners else -1
        links[here, NEIGHBOUR + column] = OUTSIDE if column < corners else -1
        spheres[OUTSIDE, column], spheres[OUTSIDE, 4 + column] = np.nan, 0
    _circumscribe(points, links, spheres, here, corners)

    for point in range(corners, len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        here = _walk(links, spheres, here, corners, x, y, z)
        if not _power(spheres, here, x, y, z) < 0:
            continue

        cavity[0], in_cavity_of[here] = here, point
        size, visited, wall_count, widest = 1, 0, 0, spheres[here, RADIUS]
        while visited < size:
            simplex = cavity[visited]
            visited += 1
            for side in range(corners):
                neighbour = links[simplex, NEIGHBOUR + side]
                if in_cavity_of[neighbour] == point:
                    continue
                widest = max(widest, spheres[neighbour, RADIUS])
                if _power(spheres, neighbour, x, y, z) < 0:
                    cavity[size], in_cavity_of[neighbour] = neighbour, point
                    size += 1
                else:
                    walls[wall_count, 0], walls[wall_count, 1] = simplex, side
                    wall_count += 1
        if widest <= 1:
            continue
        # Rounding can give a cavity that is not a ball with all its corners on the walls.
        # Euler's formula finds it before it can tangle the links.
        distinct = 0
        for index in range(size):
            for side in range(corners):
                corner = links[cavity[index], side]
                distinct += corner_for[corner] != point
                corner_for[corner] = point
        if wall_count != (distinct if corners == 3 else 2 * distinct - 4):
            continue
        if used + wall_count > capacity:
            return FULL

        # Join each wall to the point. The old simplex's link then leads to the new one.
        for wall in range(wall_count):
            simplex, side = walls[wall, 0], walls[wall, 1]
            if spare:
                spare -= 1
                here = free[spare]
            else:
                here = used
                used += 1
            for column in range(4):
                links[here, column], links[here, NEIGHBOUR + column] = links[simplex, column], -1
            beyond = links[simplex, NEIGHBOUR + side]
            links[here, side], links[here, NEIGHBOUR + side] = point, beyond
            if beyond != OUTSIDE:
                links[beyond, NEIGHBOUR + _slot(links, beyond, NEIGHBOUR, simplex)] = here
            links[simplex, NEIGHBOUR + side] = here
            _circumscribe(points, links, spheres, here, corners)

        # Turning about a wall's edge, through the cavity, leads to the next wall's new simplex.
        for wall in range(wall_count):
            simplex, side = walls[wall, 0], walls[wall, 1]
            new = links[simplex, NEIGHBOUR + side]
            for other in range(corners):
                if links[new, NEIGHBOUR + other] >= 0:
                    continue
                current, pivot = simplex, links[simplex, side]
                ahead = links[current, NEIGHBOUR + other]
                for _ in range(size):
                    if in_cavity_of[ahead] != point:
                        break
                    leaving = _slot(links, ahead, 0, pivot)
                    pivot = links[ahead, _slot(links, ahead, NEIGHBOUR, current)]
                    current, ahead = ahead, links[ahead, NEIGHBOUR + leaving]
                else:
                    return np.nan  # Tangled after all: undefined, rather than endless.
                links[new, NEIGHBOUR + other] = ahead
                links[ahead, NEIGHBOUR + _slot(links, ahead, 0, pivot)] = new

        for index in range(size):
            free[spare], spheres[cavity[index], RADIUS] = cavity[index], FREE
            spare += 1

    total = 0.0
    for simplex in range(1, used):
        if 0 <= spheres[simplex, RADIUS] <= 1:
            total += spheres[simplex, MEASURE]
    return total
