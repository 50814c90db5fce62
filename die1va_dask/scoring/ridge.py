"""Leave-one-out error of ridge regression on +1 and -1, for a set that grows a feature at a time.

With G = (K + penalty I)^-1 for the chosen features, a row's leave-one-out residual is (G y) / G_ii.
Adding a feature changes G by rank one, so every candidate costs one pass over the rows.
"""

import numpy as np

from die1va_dask.compiled import summing_kernel
from die1va_dask.lanes import padded
from die1va_dask.scoring.scorer import Subset


class GrowingRidge:
    """`values` is features by rows. Each `base` must extend the one before it."""

    def __init__(
        self, values: np.ndarray, signs: np.ndarray, weights: np.ndarray, penalty: float
    ) -> None:
        features, rows = values.shape
        roots = np.zeros(padded(rows), np.float32)  # whole vectors leave the loops no slow tail
        roots[:rows] = np.sqrt(weights)
        # Centring leaves the intercept unpenalised.
        shares = (weights / weights.sum()).astype(np.float32)
        self._values = np.zeros((features, len(roots)), np.float32)
        np.subtract(
            values, np.einsum("fr,r->f", values, shares)[:, None], out=self._values[:, :rows]
        )
        self._values *= roots
        self._projected = self._values.copy()  # G x
        self._rows = np.zeros((2, len(roots)), np.float32)  # G y, and the diagonal of G
        self._rows[0, :rows], self._rows[1] = (signs - shares @ signs) * roots[:rows], 1
        self._rows[1, :rows] -= shares
        self._products = np.stack(  # x G x + penalty, and x G y
            [
                np.einsum("fr,fr->f", self._values, self._values) + np.float32(penalty),
                np.einsum("fr,r->f", self._values, self._rows[0]),
            ]
        )
        self._weight, self._size = float(weights.sum()), 0

    def additions(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        """The weighted mean squared error with each feature added."""
        for feature in base[self._size :]:
            _take(self._values, self._projected, self._rows, self._products, feature)
        self._size = len(base)
        return _errors(self._projected, self._rows, self._products, features) / self._weight


@summing_kernel
def _errors(
    projected: np.ndarray, rows: np.ndarray, products: np.ndarray, features: np.ndarray
) -> np.ndarray:
    errors = np.empty(len(features))
    for place, feature in enumerate(features):
        shrink = np.float32(-1) / products[0, feature]
        slope = shrink * products[1, feature]
        squares = np.float32(0)
        for row in range(rows.shape[1]):
            value = projected[feature, row]
            residual = (rows[0, row] + value * slope) / (rows[1, row] + value * shrink * value)
            squares += residual * residual
        errors[place] = squares
    return errors


@summing_kernel
def _take(
    values: np.ndarray, projected: np.ndarray, rows: np.ndarray, products: np.ndarray, taken: int
) -> None:
    column, scale = projected[taken].copy(), np.float32(1) / products[0, taken]
    slope = products[1, taken] * scale
    for row in range(len(column)):
        rows[0, row] -= column[row] * slope
        rows[1, row] -= column[row] ** 2 * scale
    for feature in range(len(projected)):
        overlap = np.float32(0)
        for row in range(len(column)):
            overlap += values[taken, row] * projected[feature, row]
        products[0, feature] -= overlap * overlap * scale
        products[1, feature] -= overlap * slope
        step = overlap * scale
        for row in range(len(column)):
            projected[feature, row] -= column[row] * step
