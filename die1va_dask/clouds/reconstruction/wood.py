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
_EXPONENT = 0.38
# Among foliage the skeleton is longer than the wood. So a branch that shows no round wood at all
# thins out faster, where it leaves the stem and where its points spread over this many metres.
_FOLIAGE_EXPONENT, _FUZZY = 0.52, 0.1
_THINNEST = 0.002  # Metres
_CREDIBLE = 3.0  # A fit this many times thicker or thinner than expected is of something else.
_UNSURE_EXCESS = 0.02  # Metres by which a fit that is not sure may exceed what is expected
# Across a fork, a parent's radius tells this much of what it does along a branch.
_FORK_DOUBT = 0.2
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
    fitted, on_stem = limbs.radii, np.ones(len(radii), np.bool_)
    next_fit, steps_to_it = _fits_ahead(tree.successor, fitted)
    for node in range(seen, len(radii)):
        parent, ahead = tree.parent[node], next_fit[node]
        starts_branch = tree.successor[parent] != node
        on_stem[node] = on_stem[parent] and not starts_branch
        may_be_foliage = limbs.bounds[node] > _FUZZY or (on_stem[parent] and starts_branch)
        exponent = _FOLIAGE_EXPONENT if ahead < 0 and may_be_foliage else _EXPONENT
        radius = radii[parent] * (tree.load[node] / tree.load[parent]) ** exponent
        if ahead >= 0:
            # Close in on the next fit of the branch, step by step.
            from_fit = fitted[ahead] * (tree.load[node] / tree.load[ahead]) ** _EXPONENT
            is_tangle = from_fit > radius + _UNSURE_EXCESS and not limbs.sure[ahead]
            if radius / _CREDIBLE < from_fit < radius * _CREDIBLE and not is_tangle:
                share = 1 / (1 + steps_to_it[node] * (_FORK_DOUBT if starts_branch else 1.0))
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
