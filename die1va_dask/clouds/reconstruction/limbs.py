"""Measure the radius of each branch node whose points show round wood."""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.reconstruction.branching import Branching
from die1va_dask.clouds.reconstruction.pieces import distance
from die1va_dask.clouds.reconstruction.sections import (
    Limits,
    Section,
    along,
    fit_section,
    frame_along,
)
from die1va_dask.compiled import inlined, kernel

_LEAST_POINTS, _MOST_POINTS = 10, 60
_LEAST_ARC, _LEAST_SHARE = 0.35, 0.7
_TRIALS = 8
_LEAST_TO_BOUND = 4  # Points
_ROOM = 2.0  # Wood seen from one side is up to this many times as thick as its points spread.


class Limbs(NamedTuple):
    centres: np.ndarray
    """The nodes' positions, on the wood's own axis where it was measured."""
    radii: np.ndarray
    """0 where it was not."""
    bounds: np.ndarray
    """The most radius that a node's points leave room for, or 0 if they are too few to tell."""


def measure_limbs(points: np.ndarray, nodes: np.ndarray, tree: Branching, noise: float) -> Limbs:
    """`nodes` holds the node of each point, or -1."""
    first = np.append(0, np.bincount(nodes + 1, minlength=len(tree.parent) + 1).cumsum())
    return _measure(points, _sorted_by_node(nodes, first), first[1:], tree, noise)


@kernel
def _sorted_by_node(nodes: np.ndarray, first: np.ndarray) -> np.ndarray:
    rows, places = np.empty(len(nodes), np.int64), first.copy()
    for row in range(len(nodes)):
        rows[places[nodes[row] + 1]] = row
        places[nodes[row] + 1] += 1
    return rows


@kernel
def _measure(
    points: np.ndarray, rows: np.ndarray, first: np.ndarray, tree: Branching, noise: float
) -> Limbs:
    centres, radii = tree.positions.copy(), np.zeros(len(tree.parent))
    bounds = np.zeros(len(radii))
    for node in range(len(radii)):
        own = rows[first[node] : first[node + 1]]
        if len(own) < _LEAST_TO_BOUND or tree.successor[node] < 0:
            continue
        frame = frame_along(_direction(tree, node))
        local = np.empty((3, min(len(own), _MOST_POINTS)))
        spread = 0.0
        for place in range(local.shape[1]):
            point = points[own[place * len(own) // local.shape[1]]]
            for axis in range(3):
                local[axis, place] = along(frame, axis, point, tree.positions[node])
            spread += np.sqrt(local[0, place] ** 2 + local[1, place] ** 2) / local.shape[1]
        bounds[node] = _ROOM * spread + noise / 2
        if len(own) < _LEAST_POINTS:
            continue

        tolerance = min(0.4 * spread, noise / 2 + 0.1 * spread)
        limits = Limits(1.5 * spread, 0.3 * spread, 1.8 * spread, tolerance)
        section, support = fit_section(local, Section(0.0, 0.0, spread, 0.0, 0.0), limits, _TRIALS)
        if (
            support.on >= max(_LEAST_POINTS, _LEAST_SHARE * local.shape[1])
            and support.arc >= _LEAST_ARC
            and tolerance < 0.5 * section.radius
        ):
            radii[node] = section.radius
            for axis in range(3):
                centres[node, axis] += section.x * frame[0, axis] + section.y * frame[1, axis]
    return Limbs(centres, radii, bounds)


@inlined
def _direction(tree: Branching, node: int) -> np.ndarray:
    """From the node before to the one after, unless that before lies on another branch."""
    parent = tree.parent[node]
    before = tree.positions[parent if tree.successor[parent] == node else node]
    after = tree.positions[tree.successor[node]]
    return (after - before) / (distance(after, before) + 1e-12)
