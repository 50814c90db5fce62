"""A radius for every node: the measured one where it is credible, and else by the pipe model.

By the pipe model, wood is as thick as the length of wood that it carries demands. So twigs and
leaves share out the cross-section of the limb below them, however many and fuzzy they are.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.branching import Branching
from die1va_dask.clouds.reconstruction.limbs import Limbs
from die1va_dask.clouds.reconstruction.stem import Stem
from die1va_dask.compiled import kernel

# Radius follows load to this power. Pipes that never end would give 0.5; but scans miss twigs.
_EXPONENT = 0.4
# Among foliage the skeleton is longer than the wood, so a branch that shows no round wood at all,
# and whose points leave room for more than this many metres of radius, thins out faster.
_FUZZY, _FUZZY_EXPONENT = 0.1, 0.55
_THINNEST = 0.002  # Metres
_CREDIBLE = 3.0  # A fit this many times thicker or thinner than expected is of something else.
_SWELLING = 1.15  # The most that a node may be thicker than its parent


class Wood(NamedTuple):
    """By node."""

    tree: Branching
    centres: np.ndarray
    radii: np.ndarray
    measured: np.ndarray


def give_thickness(tree: Branching, stem: Stem, limbs: Limbs) -> Wood:
    radii, measured = np.zeros(len(tree.parent)), np.zeros(len(tree.parent), bool)
    radii[: stem.seen], measured[: stem.seen] = stem.radii[: stem.seen], stem.measured[: stem.seen]
    _pass_outwards(tree, limbs, stem.seen, radii, measured)
    _keep_within(tree, limbs.bounds, stem.seen, radii, measured)
    return Wood(tree, np.where(measured[:, None], limbs.centres, tree.positions), radii, measured)


@kernel
def _pass_outwards(
    tree: Branching, limbs: Limbs, seen: int, radii: np.ndarray, measured: np.ndarray
) -> None:
    fitted = limbs.radii
    next_fit, steps_to_it = _fits_ahead(tree.successor, fitted)
    for node in range(seen, len(radii)):
        parent, ahead = tree.parent[node], next_fit[node]
        exponent = _FUZZY_EXPONENT if ahead < 0 and limbs.bounds[node] > _FUZZY else _EXPONENT
        radius = radii[parent] * (tree.load[node] / tree.load[parent]) ** exponent
        if ahead >= 0:
            # Close in on the next fit of the branch, step by step.
            from_fit = fitted[ahead] * (tree.load[node] / tree.load[ahead]) ** _EXPONENT
            if radius / _CREDIBLE < from_fit < radius * _CREDIBLE:
                starts_branch = tree.successor[parent] != node
                share = 1 / (1 + steps_to_it[node] * (0.2 if starts_branch else 1.0))
                radius += share * (from_fit - radius)
                measured[node] = ahead == node
        radii[node] = max(min(radius, _SWELLING * radii[parent]), _THINNEST)


@kernel
def _keep_within(
    tree: Branching, bounds: np.ndarray, seen: int, radii: np.ndarray, measured: np.ndarray
) -> None:
    """Where points show thin wood, no model makes it thick. A bound holds until the next one."""
    inherited = np.full(len(radii), np.inf)
    for node in range(seen, len(radii)):
        inherited[node] = bounds[node] if bounds[node] else inherited[tree.parent[node]]
        if not measured[node]:
            radii[node] = min(radii[node], inherited[node])


@kernel
def _fits_ahead(successor: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first node with a fit from each node on along its branch, or -1; and how far it is."""
    nodes, steps = np.full(len(fitted), -1), np.zeros(len(fitted), np.int64)
    for node in range(len(fitted) - 1, -1, -1):
        if fitted[node]:
            nodes[node] = node
        elif successor[node] >= 0:
            nodes[node], steps[node] = nodes[successor[node]], steps[successor[node]] + 1
    return nodes, steps
