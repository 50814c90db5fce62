"""A radius for every node: the measured one where it is credible, and else by the pipe model.

By the pipe model, a cross-section grows with the length of wood that it carries. So twigs and
leaves share out the cross-section of the wood below them, however many and fuzzy they are.
"""

import numpy as np

from die1va_dask.clouds.reconstruction.branching import Branching
from die1va_dask.clouds.reconstruction.stem import Stem
from die1va_dask.compiled import kernel

_EXPONENT = 0.5
_THINNEST = 0.002  # Metres
_CREDIBLE = 3.0  # A fit this many times thicker or thinner than the model is of something else.
_PULL = 0.5


def assign_radii(
    tree: Branching, stem: Stem, fitted: np.ndarray, foot_radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """The radii, and which of them were measured."""
    radii, measured = np.zeros(len(fitted)), np.zeros(len(fitted), bool)
    radii[: stem.seen] = stem.radii[: stem.seen] if stem.radii[0] else foot_radius
    measured[: stem.seen] = stem.measured[: stem.seen]
    _pass_outwards(tree, fitted, stem.seen, radii, measured)
    return radii, measured


@kernel
def _pass_outwards(
    tree: Branching, fitted: np.ndarray, seen: int, radii: np.ndarray, measured: np.ndarray
) -> None:
    for node in range(seen, len(radii)):
        parent = tree.parent[node]
        expected = radii[parent] * (tree.load[node] / tree.load[parent]) ** _EXPONENT
        if expected / _CREDIBLE < fitted[node] < expected * _CREDIBLE:
            radii[node], measured[node] = min(fitted[node], 1.1 * radii[parent]), True
        else:
            radii[node] = max(expected, _THINNEST)
