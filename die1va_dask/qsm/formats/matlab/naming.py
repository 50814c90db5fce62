"""Tell which of the models in a MATLAB file are of one tree, and name the trees."""

from collections import Counter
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
    first_models: list[int] = []  # Of each tree
    tree_of_model: list[int] = []
    for index, (model, origin) in enumerate(zip(models, origins, strict=True)):
        same = (
            tree
            for earlier, tree in enumerate(tree_of_model)
            if _same_tree(model, origin, models[earlier], origins[earlier], blur)
        )
        tree_of_model.append(next(same, len(first_models)))
        if tree_of_model[-1] == len(first_models):
            first_models.append(index)
    if len(first_models) == 1:
        return models
    names = _distinct_names([origins[index] for index in first_models])
    return [replace(qsm, name=names[tree]) for qsm, tree in zip(models, tree_of_model, strict=True)]


def _same_tree(one: QSM, origin: Origin, other: QSM, other_origin: Origin, blur: float) -> bool:
    """A run's name may count models or be left at its default, so place and height decide."""
    if origin.tree_number != other_origin.tree_number:
        return False
    reach, tolerance = SAME_PLACE, SAME_HEIGHT
    if origin.run_name == other_origin.run_name:
        # The feet of two trees cannot overlap.
        reach = max(reach, one.radius[one.root] + other.radius[other.root])
        tolerance *= 2
    apart = np.hypot(*(one.position - other.position)[:2])
    return bool(apart < reach + blur and abs(one.height - other.height) <= tolerance * other.height)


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
