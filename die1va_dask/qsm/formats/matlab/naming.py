"""Tell which of the models in a MATLAB file are of one tree, and name the trees."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from die1va_dask.qsm.model import QSM

SAME_PLACE = 0.2  # Metres between the feet of two models of one tree
SAME_HEIGHT = 0.05  # As a share. Twice this is needed to part models that claim to be one tree.


class Origin(NamedTuple):
    """What TreeQSM was told about a tree. Left at their defaults, these are `tree` and 1."""

    run_name: str
    tree_number: str


def name_trees(models: list[QSM], origins: list[Origin], blur: float) -> list[QSM]:
    """Name the trees if there are several. `blur` is the precision of their places."""
    if len(models) == 1:
        return models
    first_models: list[int] = []  # Of each tree
    tree_of_model: list[int] = []
    for index, earlier in enumerate(_earlier_models(models, origins, blur)):
        if earlier is None:
            tree_of_model.append(len(first_models))
            first_models.append(index)
        else:
            tree_of_model.append(tree_of_model[earlier])
    if len(first_models) == 1:
        return models
    names = _distinct_names([origins[index] for index in first_models])
    return [replace(qsm, name=names[tree]) for qsm, tree in zip(models, tree_of_model, strict=True)]


def _earlier_models(models: list[QSM], origins: list[Origin], blur: float) -> Iterator[int | None]:
    """For each model, the first one before it that is of the same tree.

    A run's name may count models or be left at its default, so place and height decide.
    """
    run, number = (np.unique(each, return_inverse=True)[1] for each in zip(*origins, strict=True))
    x, y, _ = np.transpose([qsm.position for qsm in models])
    radius = np.array([qsm.radius[qsm.root] for qsm in models])
    height = np.array([qsm.height for qsm in models])
    for one in range(len(models)):
        others = np.flatnonzero(number[:one] == number[one])
        same_run = run[others] == run[one]
        # The feet of two trees cannot overlap.
        reach = np.maximum(SAME_PLACE, same_run * (radius[one] + radius[others]))
        near = np.hypot(x[one] - x[others], y[one] - y[others]) < reach + blur
        tolerance = np.where(same_run, 2 * SAME_HEIGHT, SAME_HEIGHT)
        same = others[near & (np.abs(height[one] - height[others]) <= tolerance * height[others])]
        yield int(same[0]) if len(same) else None


def _distinct_names(origins: list[Origin]) -> list[str]:
    """The run names, the tree numbers or both: the first that tells the most trees apart.

    Trees that still share a name get letters. Numbers could be taken for the ids of other trees.
    """
    names = max(
        [origin.run_name for origin in origins],
        [origin.tree_number for origin in origins],
        ["_".join(filter(None, origin)) for origin in origins],
        key=lambda names: len(set(names) - {""}),
    )
    uses = Counter(names)
    letters = ("".join(word) for size in count(1) for word in product(ascii_lowercase, repeat=size))
    return [
        name if name and uses[name] == 1 else f"{name or 'tree'}_{next(letters)}" for name in names
    ]
