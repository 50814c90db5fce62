"""L2 logistic regression, as scikit-learn defines it.

scikit-learn's own warns when it stops early, and no warning can be silenced safely in threads.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from die1va_dask.scoring.linear.algebra import LinearRule

_STOPS = {"gtol": 1e-4, "ftol": 64 * np.finfo(float).eps, "maxls": 50}  # scikit-learn's


def fit_logistic(
    X: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    most_steps: int,
    start: LinearRule | None = None,
) -> LinearRule:
    """Minimise the weighted sum of log losses plus half the sum of the squared coefficients."""
    classes = labels.max() + 1
    truth = np.eye(classes)[labels]
    free = np.ones(classes) if classes > 2 else np.array([0.0, 1.0])  # two classes need one score

    def unpack(flat: np.ndarray) -> LinearRule:
        table = flat.reshape(-1, classes)
        return LinearRule(table[:-1], table[-1])

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        rule = unpack(flat)
        logs = log_softmax(X @ rule.weights + rule.bias, axis=1)
        loss = (rule.weights**2).sum() / 2 - weights @ (logs * truth).sum(axis=1)
        errors = weights[:, None] * (np.exp(logs) - truth)
        gradient = np.vstack([X.T @ errors + rule.weights, errors.sum(axis=0)]) * free
        return loss / weights.sum(), gradient.ravel() / weights.sum()

    start = start or unpack(np.zeros((X.shape[1] + 1) * classes))
    first = np.vstack([start.weights, start.bias]).ravel()
    options = _STOPS | {"maxiter": most_steps}
    return unpack(
        minimize(loss_and_gradient, first, method="L-BFGS-B", jac=True, options=options).x
    )
