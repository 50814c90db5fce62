"""Each feature's effect on one rule: how far its lead falls at the feature's other value.

Values are features by rows. `pull` is outputs by rows: how much each output adds to the lead.
Straight terms give the effect exactly, and Gaussian bumps by their slope halfway.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from die1va_dask.models.baseline_rules import ForestRule, PairwiseRule
from die1va_dask.models.compact import CompactRule, terms_of
from die1va_dask.models.projections import ProjectedRule, TreeRule
from die1va_dask.models.reading.forest_effects import of_forest
from die1va_dask.models.reading.neighbour_effects import of_neighbours
from die1va_dask.scoring.bumps import BumpRule
from die1va_dask.scoring.foreign import ForeignRule
from die1va_dask.scoring.linear.algebra import LinearRule
from die1va_dask.scoring.neighbours.member import NeighbourRule
from die1va_dask.scoring.scorer import Rule
from die1va_dask.scoring.smooth import SmoothRule

_FAINTEST_EXPONENT = -30.0  # fainter bumps would reach float32's slow, subnormal range


def is_readable(rule: Rule) -> bool:
    """Whether `rule_effects` knows its kind."""
    if isinstance(rule, ProjectedRule):
        return is_readable(rule.rule)
    if isinstance(rule, ForeignRule):
        from sklearn.ensemble import RandomForestClassifier

        knows_every_class = np.bincount(rule.labels).all()
        return type(rule.classifier) is RandomForestClassifier and bool(knows_every_class)
    return type(rule) in _BY_RULE


def rule_effects(rule: Rule, own: np.ndarray, other: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Features by rows."""
    return _BY_RULE[type(rule)](rule, own, other, pull)


def _of_gaussians(
    own: np.ndarray, other: np.ndarray, centres: np.ndarray, gammas: Any, heights: np.ndarray
) -> np.ndarray:
    """The slopes halfway. `heights` is centres by rows."""
    centres, heights = centres.astype(own.dtype), heights.astype(own.dtype, copy=False)
    gammas = np.broadcast_to(gammas, len(own)).astype(own.dtype)
    middle, stretched = (own + other) / 2, centres * gammas
    bumps = (2 * stretched) @ middle
    bumps -= gammas @ np.square(middle)
    bumps -= (stretched * centres).sum(axis=1)[:, None]
    np.exp(np.maximum(bumps, _FAINTEST_EXPONENT, out=bumps), out=bumps)
    bumps *= heights
    middle *= bumps.sum(axis=0)
    middle *= -2 * gammas[:, None]
    middle += (2 * stretched.T) @ bumps
    return middle


def _of_bumps(rule: BumpRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray) -> np.ndarray:
    size, bent = len(own), rule.bent
    weights = rule.weights.T @ pull
    found = weights[:size]
    if len(rule.landmarks):
        heights = weights[size + len(bent) + 1 :]
        found += _of_gaussians(own, other, rule.centres(), rule.gammas, heights)
    found *= own - other
    if len(bent):
        found[bent] += weights[size : size + len(bent)] * (abs(own[bent]) - abs(other[bent]))
    return found


def _of_smooth(
    rule: SmoothRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    weights, bumps = rule.weights[:, None] * pull / 2, len(rule.landmarks)
    curved = _of_gaussians(own, other, rule.landmarks, rule.gamma, weights[:bumps])
    return (weights[bumps:-1] + curved) * (own - other)


def _of_linear(
    rule: LinearRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    return (rule.weights @ pull) * (own - other)


def _of_machines(
    rule: PairwiseRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """The machine of the two species decides, and moves both their scores."""
    first, second = np.triu_indices(rule.classes, 1)
    heights = rule.weights @ (2 * rule.sharpness * pull[first] * abs(pull[second]))
    return _of_gaussians(own, other, rule.points, rule.gamma, heights) * (own - other)


def _of_compact(
    rule: CompactRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    terms, others = (terms_of(side.T, rule.bends).T for side in (own, other))
    places = rule.axes.T @ terms, rule.axes.T @ others
    curved = rule.axes @ _of_gaussians(*places, rule.centres, 1.0, rule.heights @ pull)
    by_term = (rule.slopes @ pull + curved) * (terms - others)
    found = by_term[: len(own)]
    for (place, _), effect in zip(rule.bends, by_term[len(own) :], strict=True):
        found[place] += effect
    return found


def _of_tree(rule: TreeRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """The split at which a row parts from its other values decides."""
    weights = rule.weights.astype(own.dtype)
    own_left, other_left = (weights @ side + rule.bias[:, None] > 0 for side in (own, other))
    rows, nodes = np.arange(own.shape[1]), np.zeros(own.shape[1], int)
    for node in np.flatnonzero(rule.children[:, 0] >= 0):
        together = (nodes == node) & (own_left[node] == other_left[node])
        nodes[together] = np.where(own_left[node, together], *rule.children[node])
    towards_own = np.where(own_left[nodes, rows], 1, -1).astype(own.dtype)
    return weights.T[:, nodes] * towards_own * (own - other)  # a leaf's weights are 0


def _of_projected(
    rule: ProjectedRule, own: np.ndarray, other: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """Each axis's effect is shared among the features, by how far they move a row along it."""
    axes = rule.axes.astype(own.dtype)
    own_places, other_places = axes.T @ own, axes.T @ other
    moves = own_places - other_places
    by_axis = rule_effects(rule.rule, own_places, other_places, pull)
    slopes = np.divide(by_axis, moves, out=np.zeros_like(moves), where=moves != 0)
    return (axes @ slopes) * (own - other)


_BY_RULE: dict[type, Callable[..., np.ndarray]] = {
    BumpRule: _of_bumps,
    SmoothRule: _of_smooth,
    LinearRule: _of_linear,
    PairwiseRule: _of_machines,
    CompactRule: _of_compact,
    TreeRule: _of_tree,
    ProjectedRule: _of_projected,
    ForestRule: of_forest,
    ForeignRule: lambda rule, *contrast: of_forest(ForestRule.of(rule.fitted), *contrast),
    NeighbourRule: of_neighbours,
}
