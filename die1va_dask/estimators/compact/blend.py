"""How much each of the compact model's fits counts, from their opinions of held-out trees."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_USUAL_BLEND = np.array([6.0, 0.15, 0.06, 0.25])
"""The factors of the parts, as `Fits` orders them. With few trees a blend stays near these."""
PARTS = len(_USUAL_BLEND)

_MOVES = np.array(
    [
        [3.0, 3.0, 3.0, 0.0],  # trust in all fits together, which must reach 0 on pure noise
        [0.2, 0.0, 0.0, 0.0],  # each fit alone: log loss would favour the less accurate ones
        [0.0, 0.2, 0.0, 0.0],
        [0.0, 0.0, 0.5, 0.0],
        [0.0, 0.0, 0.0, 1.0],
    ]
)
"""The ways in which the factors' logs can leave the usual, each by one standard deviation."""
_FARTHEST_MOVE = 5  # such standard deviations


def best_blend(opinions: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The parts' likeliest factors. `opinions` is rows by classes by parts."""

    def blend_after(moves: np.ndarray) -> np.ndarray:
        return _USUAL_BLEND * np.exp(moves @ _MOVES)

    def loss_and_gradient(moves: np.ndarray) -> tuple[float, np.ndarray]:
        blend = blend_after(moves)
        logs = log_softmax(opinions @ blend, axis=1)
        errors = weights[:, None] * (np.exp(logs) - truth)
        loss = moves @ moves / 2 - weights @ (logs * truth).sum(axis=1)
        return loss, moves + _MOVES @ (blend * np.tensordot(errors, opinions))

    start, bounds = np.zeros(len(_MOVES)), [(-_FARTHEST_MOVE, _FARTHEST_MOVE)] * len(_MOVES)
    best = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, bounds=bounds)
    return blend_after(best.x)
