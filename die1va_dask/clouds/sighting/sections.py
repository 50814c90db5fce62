"""Fit a short piece of round wood to points, of which many may belong to something else.

Points come in a frame whose third axis runs roughly along the wood. The best of some circles
through three points is refined by least squares that ignore outliers. So the centre is the
wood's own, and not that of the side which the scanner saw.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import inlined, kernel, summing_kernel

_REFINEMENTS = 5
_INSIDE_PENALTY = 2.0  # No ray reaches the inside of wood, so a point there speaks against it.
_DAMPING = 1e-3  # Keeps a step finite where the points leave a parameter open
_TILT_DAMPING = 0.02  # Square metres: a tilt needs points that are spread along the wood.


class Section(NamedTuple):
    x: float
    y: float
    radius: float
    tilt_x: float
    """How far the centre moves for each metre along the third axis."""
    tilt_y: float


class Limits(NamedTuple):
    """Which sections are plausible, given a guess."""

    shift: float
    """Of the centre from the guess's."""
    least_radius: float
    most_radius: float
    tolerance: float
    """How far from the surface a point on the wood may lie."""


class Support(NamedTuple):
    on: int
    """Points on the surface."""
    inside: int
    beside: int
    """Points just outside. Around wood there are few; around a ring drawn in foliage, many."""
    arc: float
    """The share of the circumference that has points."""
    arc_twice: float
    """The share that has them on both sides of the origin. A bent twig has an arc, but not this."""


@kernel
def fit_section(
    local: np.ndarray, guess: Section, limits: Limits, trials: int
) -> tuple[Section, Support]:
    """`local` is 3 × points. A section outside the limits comes with no support."""
    section = _best_circle(local, guess, limits, trials)
    for _ in range(_REFINEMENTS):
        section = _refined(local, section, 1.5 * limits.tolerance)
    if not _within(section, guess, limits):
        return guess, Support(0, 0, 0, 0.0, 0.0)
    return section, _support(local, section, limits.tolerance)


@kernel
def frame_along(direction: np.ndarray) -> np.ndarray:
    """Three unit rows at right angles, of which the last is `direction`, a unit vector."""
    x, y, z = direction[0], direction[1], direction[2]
    sign = 1.0 if z >= 0 else -1.0
    shrink = -1 / (sign + z)
    frame = np.empty((3, 3))
    frame[0, 0], frame[0, 1], frame[0, 2] = (
        1 + sign * x * x * shrink,
        sign * x * y * shrink,
        -sign * x,
    )
    frame[1, 0], frame[1, 1], frame[1, 2] = x * y * shrink, sign + y * y * shrink, -y
    frame[2, 0], frame[2, 1], frame[2, 2] = x, y, z
    return frame


@inlined
def along(frame: np.ndarray, axis: int, point: np.ndarray, origin: np.ndarray) -> float:
    """One coordinate of a point in the frame."""
    return (
        frame[axis, 0] * (point[0] - origin[0])
        + frame[axis, 1] * (point[1] - origin[1])
        + frame[axis, 2] * (point[2] - origin[2])
    )


@kernel
def in_frame(
    points: np.ndarray, rows: np.ndarray, most: int, origin: np.ndarray, frame: np.ndarray
) -> np.ndarray:
    """Up to `most` of the rows, evenly taken, as 3 × points in the frame."""
    local = np.empty((3, min(len(rows), most)))
    for place in range(local.shape[1]):
        point = points[rows[place * len(rows) // local.shape[1]]]
        for axis in range(3):
            local[axis, place] = along(frame, axis, point, origin)
    return local


@inlined
def _within(section: Section, guess: Section, limits: Limits) -> bool:
    shift_squared = (section.x - guess.x) ** 2 + (section.y - guess.y) ** 2
    return (
        shift_squared <= limits.shift**2
        and limits.least_radius <= section.radius <= limits.most_radius
    )


@kernel
def _best_circle(local: np.ndarray, guess: Section, limits: Limits, trials: int) -> Section:
    best, best_score = guess, _score(local, guess, limits.tolerance)
    count = local.shape[1]
    for trial in range(1, trials + 1):
        # Multiples of three unrelated fractions spread the triples evenly, with no generator.
        first = int(trial * 0.8191725134 % 1 * count)
        second = int(trial * 0.6710436067 % 1 * count)
        third = int(trial * 0.5497004779 % 1 * count)
        circle = _circle_through(local, first, second, third)
        if _within(circle, guess, limits):
            score = _score(local, circle, limits.tolerance)
            if score > best_score:
                best, best_score = circle, score
    return best


@inlined
def _circle_through(local: np.ndarray, first: int, second: int, third: int) -> Section:
    """Points on one line give no finite circle, which no limits admit."""
    ax, ay = local[0, second] - local[0, first], local[1, second] - local[1, first]
    bx, by = local[0, third] - local[0, first], local[1, third] - local[1, first]
    a_squared, b_squared = ax * ax + ay * ay, bx * bx + by * by
    determinant = 2 * (ax * by - ay * bx)
    x = (by * a_squared - ay * b_squared) / determinant
    y = (ax * b_squared - bx * a_squared) / determinant
    return Section(local[0, first] + x, local[1, first] + y, np.sqrt(x * x + y * y), 0.0, 0.0)


@summing_kernel
def _score(local: np.ndarray, circle: Section, tolerance: float) -> float:
    score = 0.0
    for point in range(local.shape[1]):
        distance = np.sqrt((local[0, point] - circle.x) ** 2 + (local[1, point] - circle.y) ** 2)
        miss = (distance - circle.radius) / tolerance
        score += max(0.0, 1 - miss * miss) - _INSIDE_PENALTY * (miss < -1.5)
    return score


@inlined
def _offset(local: np.ndarray, point: int, section: Section) -> tuple[float, float, float]:
    """From the section's axis to a point: across in x and y, and in all."""
    x = local[0, point] - section.x - section.tilt_x * local[2, point]
    y = local[1, point] - section.y - section.tilt_y * local[2, point]
    return x, y, np.sqrt(x * x + y * y) + 1e-9


@kernel
def _refined(local: np.ndarray, section: Section, cutoff: float) -> Section:
    """One Gauss-Newton step, with Tukey's weights: none for a miss beyond `cutoff`."""
    system = np.zeros((5, 6))  # The normal equations, in the order of `Section`
    for point in range(local.shape[1]):
        x, y, distance = _offset(local, point, section)
        miss = distance - section.radius
        if abs(miss) < cutoff:
            weight = (1 - (miss / cutoff) ** 2) ** 2
            x, y, height = x / distance, y / distance, local[2, point]
            terms = (x, y, 1.0, x * height, y * height, miss)
            for row in range(5):
                for column in range(6):
                    system[row, column] += weight * terms[row] * terms[column]
    for row in range(5):
        system[row, row] += _DAMPING if row < 3 else _TILT_DAMPING
    _eliminate(system)
    return Section(
        section.x + system[0, 5],
        section.y + system[1, 5],
        section.radius + system[2, 5],
        section.tilt_x + system[3, 5],
        section.tilt_y + system[4, 5],
    )


@inlined
def _eliminate(system: np.ndarray) -> None:
    """Leave the solution in the last column. A call of LAPACK would cost more than the fit."""
    for pivot in range(5):
        scale = 1 / system[pivot, pivot]
        for column in range(6):
            system[pivot, column] *= scale
        for row in range(5):
            factor = system[row, pivot] * (row != pivot)
            for column in range(6):
                system[row, column] -= factor * system[pivot, column]


@kernel
def _support(local: np.ndarray, section: Section, tolerance: float) -> Support:
    on = inside = beside = 0
    sectors = lower_octants = upper_octants = 0  # A bit for each that has a point
    for point in range(local.shape[1]):
        x, y, distance = _offset(local, point, section)
        miss = distance - section.radius
        if miss < -tolerance:
            inside += 1
        elif miss <= tolerance:
            on += 1
            sector = _sector(x, y)
            sectors |= 1 << sector
            if local[2, point] < 0:
                lower_octants |= 1 << sector // 2
            else:
                upper_octants |= 1 << sector // 2
        elif miss <= 3 * tolerance:
            beside += 1
    return Support(
        on, inside, beside, _bits(sectors) / 16, _bits(lower_octants & upper_octants) / 8
    )


@kernel
def _bits(mask: int) -> int:
    count = 0
    for bit in range(16):
        count += mask >> bit & 1
    return count


@inlined
def _sector(x: float, y: float) -> int:
    """One of 16 equal angles, numbered so that each pair makes an octant."""
    steep = abs(y) > abs(x)
    near_diagonal = min(abs(x), abs(y)) > np.tan(np.pi / 8) * max(abs(x), abs(y))
    return 8 * (x > 0) + 4 * (y > 0) + 2 * steep + near_diagonal
