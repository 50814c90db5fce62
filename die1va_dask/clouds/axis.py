"""A smooth line up a tree: along its stem where that shows, and else through its crown."""

from typing import NamedTuple

import numpy as np

from die1va_dask.compiled import kernel

_LAYERS = 48
# Shares of the tree's height. Points farther than this from the line hardly pull on it. It narrows
# from one round to the next, so the line first finds the tree and then the stem.
_PULL_RANGES = (1.0, 0.1, 0.05, 0.03, 0.02, 0.012, 0.008, 0.008, 0.008, 0.008)
# How the line resists bending and leaning, against a pull of 1 from a layer that lies all on it.
_STIFFNESS, _UPRIGHTNESS = 2.0, 0.03
_ANCHOR = 1e-9  # Keeps the line in place even where nothing pulls

_STEPS = np.diff(np.eye(_LAYERS), axis=0)
_BENDS = np.diff(_STEPS, axis=0)
_RESISTANCE = _STIFFNESS * _BENDS.T @ _BENDS + _UPRIGHTNESS * _STEPS.T @ _STEPS


class Axis(NamedTuple):
    heights: np.ndarray
    positions: np.ndarray
    """x and y at each height."""

    def at(self, heights: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(heights, self.heights, row) for row in self.positions.T])

    def offsets(self, points: np.ndarray) -> np.ndarray:
        """The level step from the axis to each point."""
        return points[:, :2] - self.at(points[:, 2])


def find_axis(points: np.ndarray, masses: np.ndarray, height: float) -> Axis:
    """Of posed points. Each layer has the same say, however densely it was scanned."""
    layers = np.minimum(points[:, 2] / height * _LAYERS, _LAYERS - 1).astype(np.int64)
    shares = masses / np.bincount(layers, masses)[layers]
    positions = np.zeros((_LAYERS, 2))
    for pull_range in _PULL_RANGES:
        pulls, targets = _pulls(points, shares, layers, positions, pull_range * height)
        positions = np.linalg.solve(np.diag(pulls + _ANCHOR) + _RESISTANCE, targets)
    return Axis((np.arange(_LAYERS) + 0.5) * height / _LAYERS, positions)


@kernel
def _pulls(
    points: np.ndarray, shares: np.ndarray, layers: np.ndarray, positions: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """How hard each layer pulls, and that times the place to which it pulls."""
    pulls, targets = np.zeros(len(positions)), np.zeros((len(positions), 2))
    for row in range(len(points)):
        layer, x, y = layers[row], points[row, 0], points[row, 1]
        square = (x - positions[layer, 0]) ** 2 + (y - positions[layer, 1]) ** 2
        pull = shares[row] / (1 + square / reach**2)
        pulls[layer] += pull
        targets[layer, 0] += pull * x
        targets[layer, 1] += pull * y
    return pulls, targets
