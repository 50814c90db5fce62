"""Grow one simulated tree of branching cylinders from an architecture."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from die1va_dask.qsm.model import QSM

_UP = np.array([0.0, 0.0, 1.0])
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_HIGHEST_ORDER = 4
_THINNEST = 0.002


@dataclass(frozen=True)
class Architecture:
    """A simulated tree's form, whatever its size.

    Parameters
    ----------
    slenderness : float, default=70.0
        The height over the stem's diameter at its foot.
    taper : float, default=0.8
        A radius follows the remaining length to this power, so 1 makes a cone.
    crown_base : float, default=0.4
        The height at which the branches begin, over the tree's.
    crown_width : float, default=0.25
        About the length of the longest branch, over the tree's height.
    widest_at : float, default=0.3
        About where the longest branch is, from the crown's base (0) to its top (1).
    branch_angle : float, default=55.0
        The mean angle between a branch and its parent, in degrees.
    branch_thickness : float, default=0.45
        A branch's radius at its base, over its parent's there.
    stem_branches : float, default=18.0
        The mean number of branches on the stem.
    side_branches : float, default=4.0
        The mean number on the longest of those. Shorter branches have fewer.
    side_length : float, default=0.4
        A side branch's length over its parent's.
    uplift : float, default=0.3
        How strongly branches bend upwards. Below 0 they droop.
    crookedness : float, default=0.25
        How much branches, and less so the stem, wind from side to side.

    Examples
    --------
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> qsm = grow_tree(Architecture(crown_base=0.7), height=20)
    >>> lowest_branch = qsm.start[qsm.order == 1, 2].min()
    >>> print(13.5 < lowest_branch < 16)
    True
    """

    slenderness: float = 70.0  # Height over the stem's diameter at its foot
    taper: float = 0.8  # Radius follows the remaining length to this power.
    crown_base: float = 0.4  # Height of the lowest branch over the tree's
    crown_width: float = 0.25  # Length of the longest branch over the tree's height
    widest_at: float = 0.3  # Where the longest branch is, from the crown's base (0) to its top (1)
    branch_angle: float = 55.0  # Degrees from the parent
    branch_thickness: float = 0.45  # Radius at the base over the parent's there
    stem_branches: float = 18.0  # First-order branches
    side_branches: float = 4.0  # On the longest first-order branch; fewer on shorter ones
    side_length: float = 0.4  # A side branch's length over its parent's
    uplift: float = 0.3  # How strongly branches bend upwards; negative ones droop
    crookedness: float = 0.25


class _Axes(NamedTuple):
    """The branches of one order as smooth curves, before they are cut into cylinders."""

    length: np.ndarray
    bearer: np.ndarray  # The parent, among the branches of the order below
    along: np.ndarray  # Where on the parent, from 0 to 1


def grow_tree(
    architecture: Architecture,
    height: float,
    *,
    cylinders: int = 1000,
    position: tuple[float, float, float] = (0.0, 0.0, 0.0),
    seed: int | np.random.Generator = 0,
) -> QSM:
    """Grow one simulated tree.

    Parameters
    ----------
    architecture : Architecture
        Its form.
    height : float
        About how tall it is, in metres.
    cylinders : int, default=1000
        About how many cylinders it is cut into. Every branch takes at least one.
    position : tuple of float, default=(0.0, 0.0, 0.0)
        The x, y and z of its foot.
    seed : int or numpy.random.Generator, default=0
        One seed gives the same branches at any height and any number of cylinders.

    Returns
    -------
    QSM
        With its branches and their orders, and the ``format`` "simulated".

    Examples
    --------
    >>> from die1va_dask.qsm.simulation import Architecture, grow_tree
    >>> qsm = grow_tree(Architecture(), height=20, position=(5, 8, 0))
    >>> round(qsm.height), qsm.position.tolist()
    (20, [5.0, 8.0, 0.0])
    """
    rng = np.random.default_rng(seed)
    orders = _plan_axes(architecture, rng)
    step = sum(axes.length.sum() for axes in orders) / cylinders
    parts: list[dict[str, np.ndarray]] = []
    done = branches = 0
    first = pieces = np.zeros(1, int)
    for order, axes in enumerate(orders):
        count = len(axes.length)
        if order == 0:
            origin, heading = np.zeros((1, 3)), _UP[None]
            girth, bearer = np.array([0.5 / architecture.slenderness]), np.array([-1])
        else:
            below = parts[-1]
            row = first[axes.bearer] + (axes.along * pieces[axes.bearer]).astype(int)
            part_way = axes.along * pieces[axes.bearer] % 1 * below["length"][row]
            origin = below["start"][row] + part_way[:, None] * below["axis"][row]
            heading = _branch_off(below["axis"][row], architecture.branch_angle, rng)
            girth = below["radius"][row] * architecture.branch_thickness
            girth *= rng.uniform(0.7, 1.3, count)
            bearer = row + done - len(below["length"])

        pieces = np.maximum(1, np.rint(axes.length / step)).astype(int)
        first = pieces.cumsum() - pieces
        owner = np.repeat(np.arange(count), pieces)
        along = (np.arange(len(owner)) - first[owner] + 0.5) / pieces[owner]
        axis = _bend(heading, owner, along, architecture, order, rng)
        length = (axes.length / pieces)[owner]
        travelled = np.cumsum(length[:, None] * axis, axis=0) - length[:, None] * axis
        parent = done + np.arange(len(owner)) - 1
        parent[first] = bearer
        parts.append(
            {
                "radius": girth[owner] * (1 - 0.95 * along) ** architecture.taper,
                "length": length,
                "start": (origin - travelled[first])[owner] + travelled,
                "axis": axis,
                "parent": parent,
                "branch": branches + owner,
                "order": np.full(len(owner), order),
            }
        )
        done, branches = done + len(owner), branches + count

    tree = {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
    return QSM(
        radius=np.maximum(tree["radius"] * height, _THINNEST) * rng.lognormal(0, 0.05, done),
        length=tree["length"] * height,
        start=tree["start"] * height + position,
        axis=tree["axis"],
        parent=tree["parent"],
        branch=tree["branch"],
        order=tree["order"],
        format="simulated",
    )


def _plan_axes(form: Architecture, rng: np.random.Generator) -> list[_Axes]:
    """How many branches there are, how long and where, for a stem of length 1."""
    count = max(3, rng.poisson(form.stem_branches))
    in_crown = np.sort(rng.uniform(0, 1, count))
    profile = np.maximum(0.15, 1 - 1.6 * (in_crown - form.widest_at) ** 2 - 0.3 * in_crown)
    length = form.crown_width * profile * rng.lognormal(0, 0.2, count)
    along = form.crown_base + (0.97 - form.crown_base) * in_crown
    orders = [
        _Axes(np.ones(1), np.zeros(1, int), np.zeros(1)),
        _Axes(length, np.zeros(count, int), along),
    ]
    while len(orders) <= _HIGHEST_ORDER:
        counts = rng.poisson(form.side_branches * (length / form.crown_width) ** 0.7)
        bearer = np.repeat(np.arange(len(length)), counts)
        along = rng.uniform(0.2, 0.95, len(bearer))
        length = length[bearer] * form.side_length * (1.3 - 0.6 * along)
        length *= rng.lognormal(0, 0.25, len(bearer))
        orders.append(_Axes(length, bearer, along))
    return orders


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _branch_off(parent_axis: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    """Directions that spiral about their parents, at about `angle` degrees from them."""
    count = len(parent_axis)
    tilt = np.radians(rng.normal(angle, 12, (count, 1)))
    turn = _GOLDEN_ANGLE * np.arange(count)[:, None] + rng.normal(0, 0.5, (count, 1))
    turn += rng.uniform(0, 2 * np.pi)
    across = _unit(np.cross(parent_axis, (0.8, 0.6, 0.01)))
    outward = np.cos(turn) * across + np.sin(turn) * np.cross(parent_axis, across)
    return np.cos(tilt) * parent_axis + np.sin(tilt) * outward


def _bend(
    heading: np.ndarray,
    owner: np.ndarray,
    along: np.ndarray,
    form: Architecture,
    order: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each cylinder's axis: its branch's heading, lifted, and swaying in slow waves."""
    sway = rng.normal(0, form.crookedness * (0.2 if order == 0 else 1), heading.shape)
    waves = rng.uniform(3, 12, heading.shape)
    t = along[:, None]
    lift = form.uplift * t * _UP if order else 0
    return _unit(heading[owner] + lift + sway[owner] * np.sin(waves[owner] * t))
