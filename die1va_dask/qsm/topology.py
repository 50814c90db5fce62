"""Sums along a forest given as parent rows (-1 for none), in any row order.

Each round doubles the distance covered, so even one long chain takes few array operations.
"""

from collections.abc import Iterator

import numpy as np

from die1va_dask.errors import InputError


def _ancestors(parent: np.ndarray) -> Iterator[np.ndarray]:
    """Each row's ancestor 1, 2, 4, ... steps up. An extra last row stands for "none"."""
    none = len(parent)
    ancestor = np.append(np.where(parent < 0, none, parent), none)
    for _ in range(none.bit_length() + 1):
        if ancestor.min() == none:
            return
        yield ancestor
        ancestor = ancestor[ancestor]
    raise InputError(f"the parents form a cycle through cylinder {ancestor.min() + 1}")


def check_acyclic(parent: np.ndarray) -> None:
    if (parent >= np.arange(len(parent))).any():  # A cycle needs a parent that comes no earlier.
        for _ in _ancestors(parent):
            pass


def sum_to_root(parent: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum of its value and those of all its ancestors."""
    total = np.append(values, 0)
    for ancestor in _ancestors(parent):
        total += total[ancestor]
    return total[:-1]


def sum_over_subtree(parent: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum of its value and those of all its descendants."""
    total = np.append(values, 0.0)
    for ancestor in _ancestors(parent):
        total += np.bincount(ancestor, total)
    return total[:-1]


def root_of(parent: np.ndarray) -> np.ndarray:
    """For each row, the parentless row that it descends from."""
    return sum_to_root(parent, np.where(parent < 0, np.arange(len(parent)), 0))
