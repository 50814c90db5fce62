"""Which methods cannot be told from the best, allowing for its having been picked."""

import numpy as np

LEVEL = 0.05
_DRAWS = 2000
_DRAWS_AT_ONCE = 250
_ROUNDING = 1e-9
_DEPENDENCE = 2
"""Each held-out tree trains the other folds, so a tree that misleads the model about another tends
to be misled by it in turn. At worst the two effects are one and the same, which doubles the
variance. One nearest neighbour comes close to that, and so do whole groups that are alike."""


def chances_of_luck(
    right: np.ndarray,
    best: int,
    groups: np.ndarray | None = None,
    least_errors: np.ndarray | float = 0.0,
) -> np.ndarray:
    """For each method, how often luck alone would put one of several equals so far behind another.

    These p-values allow for all pairs of methods, since any could have come out best. Those up to
    `LEVEL` count as worse than the best.

    `right` is methods by trees. With `groups`, codes from 0, a gap must also hold over whole
    groups. `least_errors` are floors for the standard errors of the gaps to the `best`.
    """
    chances = _step_down(right, best, least_errors * right.shape[1])
    if groups is None:
        return chances
    by_group = np.stack([np.bincount(groups, own) for own in right])
    return np.maximum(chances, _step_down(by_group, best, 0.0))


def _step_down(totals: np.ndarray, best: int, least_errors: np.ndarray | float) -> np.ndarray:
    """The furthest behind is tested among all methods, the next among the rest, and so on.

    `totals` counts right answers by method and unit.
    """
    gaps, errors = totals[best].sum() - totals.sum(axis=1), _errors_of_gaps(totals)
    # Only the units' scatter about their mean gap is raised, so a steady lead in few groups counts.
    steady = gaps**2 / totals.shape[1]
    scatter = np.maximum(errors[best], least_errors) ** 2 - steady
    behind = gaps / np.sqrt(steady + _DEPENDENCE * scatter)
    by_luck = _with_random_signs(totals)
    order = np.lexsort((np.arange(len(totals)) != best, behind))
    widest, chances = np.zeros(_DRAWS), np.ones(len(totals))
    for place, method in enumerate(order[1:], 1):
        nearer = order[:place]
        gaps = abs(by_luck[nearer] - by_luck[method]) / errors[method, nearer, None]
        widest = np.maximum(widest, gaps.max(axis=0))
        chances[method] = (1 + np.sum(widest >= behind[method] - _ROUNDING)) / (1 + _DRAWS)
    # None counts as worse unless all that are further behind do.
    chances[order[::-1]] = np.maximum.accumulate(chances[order[::-1]])
    return chances


def _errors_of_gaps(totals: np.ndarray) -> np.ndarray:
    """Of each pair, if the two are equally good. Infinite for two that never disagree."""
    products = totals @ totals.T
    own = products.diagonal()
    squares = own[:, None] + own - 2 * products
    return np.sqrt(np.where(squares > _ROUNDING * own.max(), squares, np.inf))


def _with_random_signs(totals: np.ndarray) -> np.ndarray:
    """Methods by draws. Between equals, a unit could as well have favoured the other method.

    All methods share a draw's signs, which keeps the likeness of those that err on the same trees.
    """
    disputed = (totals - totals[0])[:, np.ptp(totals, axis=0) > 0]  # the rest add to no gap
    rng, shape = np.random.default_rng(0), (disputed.shape[1], _DRAWS_AT_ONCE)
    batches = range(_DRAWS // _DRAWS_AT_ONCE)
    kept = np.hstack([disputed @ rng.integers(2, size=shape, dtype=bool) for _ in batches])
    return 2 * kept - disputed.sum(axis=1, keepdims=True)
