"""Which methods cannot be told from the best, allowing for its having been picked."""

import numpy as np

LEVEL = 0.05
_DRAWS = 2000
_DRAWS_AT_ONCE = 250
_ROUNDING = 1e-9
_DEPENDENCE = 1.5
"""Each held-out tree trains the other folds, so errors are not independent. With one nearest
neighbour, about half of the trees are each other's neighbours and err in pairs, which raises the
variance by half."""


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
    gaps = right[best].sum() - right.sum(axis=1)
    errors = _errors_of_gaps(right)
    cautious = np.maximum(errors[best], least_errors * right.shape[1]) * np.sqrt(_DEPENDENCE)
    chances = _step_down(right, errors, gaps / cautious, best)
    if groups is None:
        return chances
    totals = np.stack([np.bincount(groups, own) for own in right])
    errors = _errors_of_gaps(totals)
    return np.maximum(chances, _step_down(totals, errors, gaps / errors[best], best))


def _step_down(totals: np.ndarray, errors: np.ndarray, behind: np.ndarray, best: int) -> np.ndarray:
    """The furthest behind is tested among all methods, the next among the rest, and so on.

    `totals` counts right answers by method and unit, and `behind` is in standard errors.
    """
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
    rng, shape = np.random.default_rng(0), (totals.shape[1], _DRAWS_AT_ONCE)
    batches = range(_DRAWS // _DRAWS_AT_ONCE)
    return np.hstack([totals @ rng.choice([-1.0, 1.0], shape) for _ in batches])
