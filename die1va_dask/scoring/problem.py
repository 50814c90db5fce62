"""What a scorer is asked to separate, and what each mistake costs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

SHARES = 720_720  # divisible by 1 to 16, so that a tie's share of a cost is a whole number


@dataclass(frozen=True)
class Problem:
    labels: np.ndarray
    """Classes from 0. In a one-vs-all problem the species is 1."""
    folds: np.ndarray
    balanced: bool = False
    mean_of_folds: bool = False
    """Weigh folds equally, as scikit-learn's scores do, instead of rows."""
    tested: np.ndarray | None = None
    """A mask of the rows whose mistakes count, in whole folds. None for all."""

    @cached_property
    def costs(self) -> np.ndarray:
        """Each row's weight as an integer, so that a loss does not depend on the order of rows."""
        tested = slice(None) if self.tested is None else self.tested
        strata = self.labels * self.balanced * (self.folds.max() + 1)
        strata = (strata + self.folds * self.mean_of_folds)[tested]
        _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        budget = 2**42 // len(sizes)
        common = math.lcm(*sizes.tolist())
        budget -= budget % common if common < budget else 0
        costs = np.zeros(len(self.labels), np.int64)
        costs[tested] = (budget // sizes * SHARES)[strata]
        return costs

    @cached_property
    def total_cost(self) -> int:
        return int(self.costs.sum())


def class_weights(labels: np.ndarray, balanced: bool) -> np.ndarray:
    """A weight per class, with a mean of 1 over the rows."""
    counts = np.bincount(labels)
    if not balanced:
        return np.ones(len(counts))
    return len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)
