"""A scanner's grid of rays, and for each solid the few rays that may meet it."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.scanning.scene import Solids
from die1va_dask.errors import InputError

_MAX_RAYS = 200_000_000  # Their ranges take 1.6 GB.
_RAYS_PER_PIECE = 4  # Longer pieces have emptier windows, and shorter ones more windows.
_SHORTEST_PIECE = 0.01  # Metres. Bounds the pieces of a hair-thin solid beside the scanner.


class Rays(NamedTuple):
    """A grid with an origin for each ray, an elevation for each row, an azimuth for each column.

    Angles are in radians: up from the horizon, and from x towards y.
    """

    origin: np.ndarray
    elevation: np.ndarray
    azimuth: np.ndarray

    def directions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        up, around = self.elevation[rows], self.azimuth[columns]
        return np.column_stack(
            [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
        )


class Windows(NamedTuple):
    """Rectangles of a grid, each from a `first` row and column up to a `stop`, for one solid.

    Columns past the grid's last begin again at its first.
    """

    solid: np.ndarray
    first: np.ndarray
    stop: np.ndarray


def aim_from_point(
    solids: Solids, position: np.ndarray, step: float, rng: np.random.Generator
) -> tuple[Rays, Windows]:
    """Rays that fan out `step` radians apart, over the part of the sky that the solids fill."""
    full_turn = round(2 * np.pi / step)
    steps = np.array([step, 2 * np.pi / full_turn])
    spacing = step * np.linalg.norm(solids.start - position, axis=1)
    solid, centre, radius = _enclosing_balls(solids, spacing)

    x, y, z = (centre - position).T
    level = np.hypot(x, y)
    # Azimuths count from the tree's foot, so that their seam lies behind the scanner.
    heading = np.arctan2(-position[1], -position[0])
    turn = (np.arctan2(y, x) - heading + np.pi) % (2 * np.pi) - np.pi
    middle = np.column_stack([np.arctan2(z, level), turn])
    half = np.column_stack([_half_angle(radius, np.hypot(level, z)), _half_angle(radius, level)])
    low, high = middle - half, middle + half
    low[:, 0], high[:, 0] = np.maximum(low[:, 0], -np.pi / 2), np.minimum(high[:, 0], np.pi / 2)

    phase = rng.random(2)  # No ray is lined up with the stem.
    first, stop = np.ceil(low / steps - phase), np.floor(high / steps - phase) + 1
    windows, corner, (rows, columns) = _crop(solid, first, stop, full_turn)
    rays = Rays(
        origin=np.broadcast_to(position, (rows, columns, 3)),
        elevation=(corner[0] + phase[0] + np.arange(rows)) * steps[0],
        azimuth=(corner[1] + phase[1] + np.arange(columns)) * steps[1] + heading,
    )
    return rays, windows


def aim_from_above(
    solids: Solids, spacing: float, tilt: float, rng: np.random.Generator
) -> tuple[Rays, Windows]:
    """Parallel rays, `tilt` radians from straight down towards x.

    One starts at a random place in each square, `spacing` wide, of a ceiling over the solids.
    """
    solid, centre, radius = _enclosing_balls(solids, spacing)
    ceiling = (centre[:, 2] + radius).max() + 1
    middle = centre[:, :2] - np.outer(ceiling - centre[:, 2], [np.tan(tilt), 0])
    half = np.outer(radius, [1 / np.cos(tilt), 1])
    first, stop = np.floor((middle - half) / spacing), np.floor((middle + half) / spacing) + 1
    windows, corner, (rows, columns) = _crop(solid, first, stop)

    origin = np.full((rows, columns, 3), ceiling)
    origin[..., 0] = (corner[0] + np.arange(rows)[:, None] + rng.random((rows, columns))) * spacing
    origin[..., 1] = (corner[1] + np.arange(columns) + rng.random((rows, columns))) * spacing
    return Rays(origin, np.full(rows, tilt - np.pi / 2), np.zeros(columns)), windows


def _enclosing_balls(
    solids: Solids, spacing: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The solid, centre and radius of balls that together hold all the solids.

    Each holds a short piece, since one window around a long, slanting twig is nearly all misses.
    `spacing` is about how far apart the rays are at each solid.
    """
    longest = np.maximum(2 * solids.radius, np.maximum(_RAYS_PER_PIECE * spacing, _SHORTEST_PIECE))
    pieces = (solids.length / longest).astype(np.int64) + 1
    solid = np.repeat(np.arange(len(pieces)), pieces)
    place = np.arange(len(solid)) - (np.cumsum(pieces) - pieces)[solid]
    radius = np.hypot(solids.radius, solids.length / pieces / 2)
    return solid, solids.along(solid, (place + 0.5) / pieces[solid]), radius[solid]


def _half_angle(radius: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Half the angle that a circle fills. From inside, it fills the whole turn."""
    outside = distance > radius
    half = np.full(len(radius), np.pi)
    half[outside] = np.arcsin(radius[outside] / distance[outside])
    return half


def _crop(
    solid: np.ndarray, first: np.ndarray, stop: np.ndarray, max_columns: float = np.inf
) -> tuple[Windows, np.ndarray, tuple[int, int]]:
    """The windows within the smallest grid that holds them, and that grid's corner and shape."""
    corner = first.min(axis=0)
    rows, columns = np.minimum(stop.max(axis=0) - corner, [np.inf, max_columns])
    if rows * columns > _MAX_RAYS:
        raise InputError(
            f"the scan needs {rows * columns:,.0f} rays at once, and the limit is {_MAX_RAYS:,}; "
            "give a wider step or a lower density"
        )
    windows = Windows(solid, (first - corner).astype(np.int64), (stop - corner).astype(np.int64))
    return windows, corner, (int(rows), int(columns))
