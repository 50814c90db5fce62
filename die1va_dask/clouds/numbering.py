"""Find the field that numbers a plot's trees, and part the points by it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.formats.chunks import Chunk
from die1va_dask.errors import InputError

NO_TREE = -1  # Stands for every mark of no tree except 0, which some tools give to a tree
_NO_DATA = (2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32)  # Types' largest values, also as float32
_LARGEST_NUMBER = 2**53  # Beyond it, a float is no whole number but a mark for no data.
_SAMPLE_STEP = 7  # Every so many points tell enough about where a number's points lie.
_LEAST_MEAN_POINTS = 3  # With fewer to a number, the field numbers points.
# The share of the horizontal variance that lies between trees. Mixed-up classes have almost none.
_LEAST_SEPARATION = 0.01
_SAPLINGS_SHARE = 0.1  # Of the largest tree's points. Trees with more would have shown.
_LUCK_OF_FEW = 7  # Two groups of scattered points lie this much farther apart one time in 1,000.


class Plot(NamedTuple):
    """All points of a file, in the chunks in which they were read."""

    chunks: list[np.ndarray]
    numbers: list[np.ndarray] | None  # For each chunk; None if no field numbers trees


def gather(chunks: Iterable[Chunk], tree_field: str | None) -> Plot:
    points: list[np.ndarray] = []
    fields: dict[str, list[np.ndarray | None]] = {}
    for chunk in chunks:
        if len(chunk.points):
            points.append(chunk.points)
            for name, values in chunk.fields.items():
                fields.setdefault(name, []).append(_whole_numbers(values))
    if not points:
        raise InputError("it has no points other than ground and noise")
    usable = {}
    for name, parts in fields.items():
        numbers = [part for part in parts if part is not None]
        if len(numbers) == len(points) and _numbers_trees(points, numbers):
            usable[name] = numbers
    if tree_field is not None and not usable:
        raise InputError(
            f"its field {tree_field} does not number trees: "
            "each needs a whole number above 0, and a place of its own"
        )
    if not usable:
        return Plot(points, None)
    first, *others = usable.values()
    if not all(_name_same_trees(first, other) for other in others):
        raise InputError(
            f"its fields {' and '.join(usable)} number the trees differently; "
            "choose one with --tree-field"
        )
    return Plot(points, first)


def _whole_numbers(values: np.ndarray) -> np.ndarray | None:
    """In the smallest type that holds them, or None if some have fractions."""
    if values.ndim != 1:
        return None
    values = values.astype(np.float64)
    marks_none = ~(values >= 0) | (values > _LARGEST_NUMBER) | np.isin(values, _NO_DATA)
    # lidR marks a missing number with the smallest float.
    marks_none |= (values > 0) & (values <= np.finfo(np.float64).tiny)
    values[marks_none] = NO_TREE
    if (values != np.rint(values)).any():
        return None
    return values.astype(np.min_scalar_type(-int(max(values.max(), 0)) - 1))


def _numbers_trees(chunks: list[np.ndarray], numbers: list[np.ndarray]) -> bool:
    """Whether the numbers part the points into groups that stand in different places."""
    names, sizes = _count_points(numbers)
    names, sizes = names[names > 0], sizes[names > 0]
    if len(sizes) < 2:
        return len(sizes) == 1
    if sizes.mean() < _LEAST_MEAN_POINTS:
        return False
    step = _SAMPLE_STEP * len(chunks) if len(chunks) > 1 else 1
    # With one sampled point to a tree, as from the air, any numbers would seem to be by chance.
    step = min(step, int(sizes.mean()) // _LEAST_MEAN_POINTS)
    owners = np.concatenate([part[::step] for part in numbers])
    places = np.concatenate([part[::step, :2] for part in chunks])[owners > 0]
    owners = owners[owners > 0]
    if len(np.unique(owners)) > 1 and _stand_apart(places, owners, luck=1):
        return True
    largest, others = names[sizes.argmax()], sizes.sum() - sizes.max()
    if others > _SAPLINGS_SHARE * sizes.max():
        return False
    # Saplings have too few points to show beside a large tree, so it is thinned to match them.
    masks = [(part > 0) & (part != largest) for part in numbers]
    few = places[owners == largest][:: max(np.count_nonzero(owners == largest) // others, 1)]
    places = np.concatenate([few, *(part[m, :2] for part, m in zip(chunks, masks, strict=True))])
    owners = np.concatenate([np.full(len(few), largest), *map(np.compress, masks, numbers)])
    return _stand_apart(places, owners, luck=_LUCK_OF_FEW)


def _stand_apart(places: np.ndarray, owners: np.ndarray, luck: float) -> bool:
    """By more than `luck` times what chance would give."""
    _, owners, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    # Ranks, so that a far stray point weighs no more than any other
    ranks = np.column_stack([np.searchsorted(np.sort(axis), axis) for axis in places.T])
    ranks = ranks - ranks.mean(axis=0)
    between = sum((np.bincount(owners, axis) ** 2 / sizes).sum() for axis in ranks.T)
    by_chance = (len(sizes) - 1) / len(owners)
    return bool(between >= (_LEAST_SEPARATION + luck * by_chance) * (ranks**2).sum())


def _name_same_trees(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    """Whether two fields differ only in the numbers that they give the trees."""
    pairs: set[tuple[int, int]] = set()
    for one, other in zip(first, second, strict=True):
        one, other = np.maximum(one, 0), np.maximum(other, 0)
        _, places, owners = np.unique(one, return_index=True, return_inverse=True)
        if (other != other[places][owners]).any() or ((one > 0) != (other > 0)).any():
            return False
        pairs.update(zip(one[places].tolist(), other[places].tolist(), strict=True))
    return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))


def _count_points(numbers: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in use, in order, and how many points have each."""
    names, sizes = zip(*(np.unique(part, return_counts=True) for part in numbers), strict=True)
    in_use, places = np.unique(np.concatenate(names), return_inverse=True)
    return in_use, np.bincount(places, np.concatenate(sizes)).astype(np.int64)


def part_by_number(
    chunks: list[np.ndarray], numbers: list[np.ndarray]
) -> dict[int, list[np.ndarray]]:
    """Each number's points, in the file's order, as slices of the chunks.

    Each chunk is sorted in place, so that a plot is never held twice.
    """
    trees: dict[int, list[np.ndarray]] = {}
    for points, owners in zip(chunks, numbers, strict=True):
        order = np.argsort(owners, kind="stable")
        points[:] = points.take(order, axis=0)
        present, starts = np.unique(owners[order], return_index=True)
        for number, piece in zip(present.tolist(), np.split(points, starts[1:]), strict=True):
            trees.setdefault(number, []).append(piece)
    return dict(sorted(trees.items()))
