"""What every reader gives: chunks of points, with the fields that say whose they are."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from die1va_dask.errors import InputError

CHUNK_POINTS = 500_000  # A few tens of MB, whatever the format
_GROUND_AND_NOISE = (2, 7, 18)  # The LAS classes for ground, low noise and high noise
_FARTHEST = 1e9  # Metres. No map reaches this far.
_LOST_BLOCK = bytes(1024)  # An interrupted copy leaves zeros; real records have no such run.
_GLIMPSES = 16  # Evenly spaced bytes within the length of such a block
_TREE_NUMBER = re.compile(r"tree(id|no$|nr|num|label|index|$)|idtree|instance|^itc")
_ABOUT_A_TREE = re.compile(
    "score|conf|prob|class|semantic|species|type|height|count|size|leaf|branch"
)


class Chunk(NamedTuple):
    points: np.ndarray
    fields: dict[str, np.ndarray]  # Those that may number the trees


class Outline(NamedTuple):
    """What the start of a file says."""

    fields: list[str]
    points: int  # 0 if it does not say


class Fields(NamedTuple):
    """The fields to read besides the coordinates."""

    trees: list[str]
    classes: str | None

    @property
    def names(self) -> list[str]:
        return self.trees + ([self.classes] if self.classes else [])


def choose_fields(names: Sequence[str], tree_field: str | None) -> Fields:
    classes = next((name for name in names if _plain(name) == "classification"), None)
    if tree_field is None:
        trees = [name for name in names if may_number_trees(name)]
    elif tree_field in names:
        trees = [tree_field]
    else:
        trees = [name for name in names if _plain(name) == _plain(tree_field)]
        if not trees:
            raise InputError(f"it has no field {tree_field!r}, only {', '.join(names)}")
    if len(set(trees)) < len(trees):
        raise InputError(f"several fields are named {max(trees, key=trees.count)}; rename one")
    return Fields(trees, classes)


def _plain(name: str) -> str:
    """Without case, punctuation, or the prefix that CloudCompare adds."""
    return re.sub(r"^(scalar_)+|[\W_]", "", name.lower())


def may_number_trees(name: str) -> bool:
    plain = _plain(name)
    return bool(_TREE_NUMBER.search(plain)) and not _ABOUT_A_TREE.search(plain)


def make_chunk(points: np.ndarray, values: Mapping[str, np.ndarray], fields: Fields) -> Chunk:
    """Without ground, noise, and the rays that met nothing, which have no coordinates at all."""
    kept = np.ones(len(points), dtype=bool)
    if not -_FARTHEST < points.min(initial=0) <= points.max(initial=0) < _FARTHEST:
        kept = ~np.isnan(points).all(axis=1)
        for point in points[kept & ~(np.abs(points) < _FARTHEST).all(axis=1)][:1]:
            raise InputError(
                f"a coordinate is missing or impossible in the point {tuple(point.tolist())}; "
                "the file is damaged or cut"
            )
    if fields.classes:
        kept &= ~np.isin(values[fields.classes], _GROUND_AND_NOISE)
    if not kept.all():
        points = points.compress(kept, axis=0)
    return Chunk(points, {name: values[name][kept] for name in fields.trees})


def check_count(found: int, declared: int) -> None:
    if found < declared:
        raise InputError(f"it holds {found:,} of its {declared:,} points; the file is cut short")


def check_no_lost_block(records: bytes) -> None:
    # Searching all the bytes is slow, and few files have zeros even at all the glimpses.
    glimpses = records[:: len(_LOST_BLOCK) // _GLIMPSES]
    if bytes(_GLIMPSES) in glimpses and _LOST_BLOCK in records:
        raise InputError("some of its points are overwritten with zeros; the file is damaged")
