"""Measure the radius of each branch node whose points show round wood."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.branching import Branching
from die1va_dask.clouds.reconstruction.pieces import distance
from die1va_dask.clouds.sighting.sections import (
    Limits,
    Section,
    fit_section,
    frame_along,
    in_frame,
)
from die1va_dask.compiled import inlined, kernel

_MOST_POINTS = 60  # In one fit
_TRIALS = 8
# A section needs this many points, this share of the node's, around this share of the circle.
_LEAST_POINTS, _LEAST_SHARE, _LEAST_ARC = 8, 0.65, 0.3
# It is sure if it shows this much of its arc twice, or the lesser arc with this share of points.
_SURE_ARC, _LESSER_ARC, _SURE_SHARE = 0.5, 0.25, 0.9
_LEAST_TO_BOUND = 4  # Points
_ROOM = 2.0  # Wood seen from one side is up to this many times as thick as its points spread.


class Limbs(NamedTuple):
    centres: np.ndarray
    """The nodes' positions, on the wood's own axis where it was measured."""
    radii: np.ndarray
    """0 where it was not."""
    sure: np.ndarray
    """Whether the fit can hardly be of anything but wood."""
    bounds: np.ndarray
    """The most radius that a node's points leave room for, or 0 if they are too few to tell."""


def measure_limbs(points: np.ndarray, nodes: np.ndarray, tree: Branching, noise: float) -> Limbs:
    """`nodes` holds the node of each point, or -1."""
    count = len(tree.parent)
    first = np.append(0, np.bincount(nodes + 1, minlength=count + 1).cumsum())
    limbs = Limbs(tree.positions.copy(), np.zeros(count), np.zeros(count, bool), np.zeros(count))
    _measure(points, _sorted_by_node(nodes, first.copy()), first[1:], tree, noise, limbs)
    return limbs


@kernel
def _sorted_by_node(nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The rows of the points. `places` says where each node's begin, and is used up."""
    rows = np.empty(len(nodes), np.int64)
    for row in range(len(nodes)):
        rows[places[nodes[row] + 1]] = row
        places[nodes[row] + 1] += 1
    return rows


@kernel
def _measure(
    points: np.ndarray,
    rows: np.ndarray,
    first: np.ndarray,
    tree: Branching,
    noise: float,
    limbs: Limbs,
) -> None:
    for node in range(len(tree.parent)):
        own = rows[first[node] : first[node + 1]]
        if len(own) < _LEAST_TO_BOUND or tree.successor[node] < 0:
            continue
        frame = frame_along(_direction(tree, node))
        local = in_frame(points, own, _MOST_POINTS, tree.positions[node], frame)
        spread = 0.0
        for place in range(local.shape[1]):
            spread += np.sqrt(local[0, place] ** 2 + local[1, place] ** 2) / local.shape[1]
        limbs.bounds[node] = _ROOM * spread + noise / 2

        section, limbs.sure[node] = _round_wood(local, spread, noise)
        limbs.radii[node] = section.radius
        for axis in range(3):
            limbs.centres[node, axis] += section.x * frame[0, axis] + section.y * frame[1, axis]


@kernel
def _round_wood(local: np.ndarray, spread: float, noise: float) -> tuple[Section, bool]:
    """The section, or zeros, and whether it is sure. `spread` is the mean distance to the axis."""
    if local.shape[1] >= _LEAST_POINTS:
        # A tolerance near the spread would take any clump of points for a ring.
        tolerance = min(0.4 * spread, noise / 2 + 0.1 * spread)
        least_radius = max(2 * tolerance, 0.3 * spread)
        limits = Limits(1.5 * spread, least_radius, 1.8 * spread, tolerance)
        section, support = fit_section(local, Section(0.0, 0.0, spread, 0.0, 0.0), limits, _TRIALS)
        enough = max(_LEAST_POINTS, _LEAST_SHARE * local.shape[1])
        if support.on >= enough and support.arc >= _LEAST_ARC:
            is_clean = support.on >= _SURE_SHARE * local.shape[1] and section.radius > 2 * noise
            return section, support.arc_twice >= (_LESSER_ARC if is_clean else _SURE_ARC)
    return Section(0.0, 0.0, 0.0, 0.0, 0.0), False


@inlined
def _direction(tree: Branching, node: int) -> np.ndarray:
    """From the node before to the one after, unless that before lies on another branch."""
    parent = tree.parent[node]
    before = tree.positions[parent if tree.successor[parent] == node else node]
    after = tree.positions[tree.successor[node]]
    return (after - before) / (distance(after, before) + 1e-12)
