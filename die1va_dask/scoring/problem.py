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

    @cached_property
    def costs(self) -> np.ndarray:
        """Each row's weight as an integer, so that a loss does not depend on the order of rows."""
        strata = self.labels * self.balanced * (self.folds.max() + 1)
        _, strata, sizes = np.unique(
            strata + self.folds * self.mean_of_folds, return_inverse=True, return_counts=True
        )
        budget = 2**42 // len(sizes)
        common = math.lcm(*sizes.tolist())
        budget -= budget % common if common < budget else 0
        return (budget // sizes * SHARES)[strata]

    @cached_property
    def total_cost(self) -> int:
        return int(self.costs.sum())


def class_weights(labels: np.ndarray, balanced: bool) -> np.ndarray:
    """A weight per class, with a mean of 1 over the rows."""
    counts = np.bincount(labels)
    if not balanced:
        return np.ones(len(counts))
    return len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)
