"""A smooth line up a tree: along its stem where that shows, and else through its crown."""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import kernel

_LAYERS = 48
# Shares of the tree's height. Points farther than this from the line hardly pull on it. It narrows
# from one round to the next, so the line first finds the tree and then the stem.
_PULL_RANGES = (1.0, 0.15, 0.08, 0.05, 0.03, 0.02, 0.015, 0.012, 0.012, 0.012, 0.012, 0.012)
# How the line resists bending and leaning, against a pull of 1 from a layer that lies all on it.
_STIFFNESS, _UPRIGHTNESS = 2.0, 0.03
_KNOWN_PULL = 100.0  # Of a layer in which the stem was seen
_ANCHOR = 1e-6  # Keeps the line in place even where nothing pulls
# While the range is wide, a lopsided crown would draw the line off the stem. So its stiffness grows
# with this power of the range.
_STIFFENING = 3
_SPARSE_LAYER = 0.1  # A layer with less than this share of the mean mass has less say.

_STEPS = np.diff(np.eye(_LAYERS), axis=0)
_BENDS = np.diff(_STEPS, axis=0)
_BENDING, _LEANING = _STIFFNESS * _BENDS.T @ _BENDS, _UPRIGHTNESS * _STEPS.T @ _STEPS


class Axis(NamedTuple):
    heights: np.ndarray
    positions: np.ndarray
    """x and y at each height."""

    def at(self, heights: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(heights, self.heights, row) for row in self.positions.T])

    def offsets(self, points: np.ndarray) -> np.ndarray:
        """The level step from the axis to each point."""
        return points[:, :2] - self.at(points[:, 2])


def find_axis(points: np.ndarray, masses: np.ndarray, height: float, seen: Axis | None) -> Axis:
    """Of posed points. It goes through the stem's centres that were `seen`, and on from them."""
    heights = (np.arange(_LAYERS) + 0.5) * height / _LAYERS
    if seen is None:
        return Axis(heights, _drawn_line(points, masses, height, np.empty((0, 2))))
    above = heights > seen.heights[-1]
    positions = _drawn_line(points, masses, height, seen.at(heights[~above]))
    return Axis(
        np.append(seen.heights, heights[above]), np.vstack([seen.positions, positions[above]])
    )


def _drawn_line(
    points: np.ndarray, masses: np.ndarray, height: float, known: np.ndarray
) -> np.ndarray:
    """Its x and y in each layer, of which the lowest are `known`.

    Layers have the same say however densely they were scanned, unless they are all but empty.
    """
    layers = np.minimum(points[:, 2] / height * _LAYERS, _LAYERS - 1).astype(np.int64)
    totals = np.bincount(layers, masses, _LAYERS)
    shares = masses / np.maximum(totals, _SPARSE_LAYER * totals.mean())[layers]
    positions = np.zeros((_LAYERS, 2))
    for pull_range in _PULL_RANGES:
        pulls, targets = _pulls(points, shares, layers, positions, pull_range * height)
        pulls[: len(known)], targets[: len(known)] = _KNOWN_PULL, _KNOWN_PULL * known
        bending = _BENDING * (pull_range / _PULL_RANGES[-1]) ** _STIFFENING
        positions = np.linalg.solve(np.diag(pulls + _ANCHOR) + bending + _LEANING, targets)
    return positions


@kernel
def _pulls(
    points: np.ndarray, shares: np.ndarray, layers: np.ndarray, positions: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """How hard each layer pulls, and that times the place to which it pulls."""
    pulls, targets = np.zeros(len(positions)), np.zeros((len(positions), 2))
    for row in range(len(points)):
        layer, x, y = layers[row], points[row, 0], points[row, 1]
        square = (x - positions[layer, 0]) ** 2 + (y - positions[layer, 1]) ** 2
        pull = shares[row] / (1 + square / reach**2) ** 2
        pulls[layer] += pull
        targets[layer, 0] += pull * x
        targets[layer, 1] += pull * y
    return pulls, targets
