"""Leave-one-out error of judging each row by the rows near it. It sees a species of any shape."""

import numpy as np

from die1va_dask.compiled import summing_kernel
from die1va_dask.scoring.scorer import Subset

_LONGEST_REACH = 1.0  # features that correlate leave rows nearer than their number suggests


class NearbyRows:
    """`values` is features by rows, as normal scores. The rows `tested` are judged, by all."""

    def __init__(self, values: np.ndarray, own: np.ndarray, tested: np.ndarray) -> None:
        self._values = np.ascontiguousarray(values, np.float32)
        self._own = own.astype(np.float32)
        self._tested = tested

    def additions(self, base: Subset, features: np.ndarray, limit: float = np.inf) -> np.ndarray:
        """The mean squared error with each feature added."""
        reach = squared_reach(len(self._own), len(base) + 1)
        chosen = np.array(base, np.int64)
        return _errors(self._values, self._own, self._tested, chosen, features, reach)

    def losses(self, subsets: list[Subset], limit: float = np.inf) -> np.ndarray:
        return np.array([self.additions(each[:-1], np.array(each[-1:]))[0] for each in subsets])


def squared_reach(rows: int, size: int) -> float:
    """About twice the squared distance within which a row has `sqrt(rows) / 2` others.

    So sets of every size are judged by as many neighbours, and their errors can be compared.
    """
    share = 0.5 / np.sqrt(rows)
    return min(float(4 * size * share ** (2 / size)), _LONGEST_REACH)


@summing_kernel
def _errors(
    values: np.ndarray,
    own: np.ndarray,
    tested: np.ndarray,
    base: np.ndarray,
    features: np.ndarray,
    reach: float,
) -> np.ndarray:
    """A row counts as `(1 + distance**2 / reach) ** -4`, so even a far row has neighbours."""
    rows, scale = len(own), np.float32(1 / reach)
    errors, spans = np.zeros(len(features)), np.empty(rows, np.float32)
    for row in tested:
        spans[:] = 1
        for feature in base:
            here = values[feature, row]
            for other in range(rows):
                spans[other] += scale * (values[feature, other] - here) ** 2
        spans[row] = np.inf
        for place, feature in enumerate(features):
            here = values[feature, row]
            total = for_species = np.float32(0)
            for other in range(rows):
                gap = values[feature, other] - here
                weight = np.float32(1) / (spans[other] + scale * gap * gap)
                weight *= weight
                weight *= weight
                total += weight
                for_species += weight * own[other]
            errors[place] += (for_species / (total + 1e-36) - own[row]) ** 2
    return errors / len(tested)
