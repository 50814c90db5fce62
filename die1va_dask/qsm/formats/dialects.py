"""The cylinder tables that tools write, by their column names. A dialect is one row here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from die1va_dask.qsm.writing import FORMAT


@dataclass(frozen=True)
class Dialect:
    """The header of each column that is read; `|` parts other spellings. Vectors have three.

    Rows with an `id` name their parent by it. Without, parents are row numbers, as in TreeQSM.
    `child`, `growth_length` and `length_beyond` serve only to notice missing rows.
    """

    format: str
    needed: dict[str, str]
    optional: dict[str, str]
    repeats_names: bool = False  # If so, the first column of a name is the one that is read.


def _vector(field: str, header: str) -> dict[str, str]:
    return {f"{field}_{axis}": header.format(axis) for axis in "xyz"}


def _same(*fields: str) -> dict[str, str]:
    return {field: field for field in fields}


_ENDS = _vector("start", "start_{}") | _vector("end", "end_{}") | _same("radius")
_AXES = _vector("start", "start_{}") | _vector("axis", "axis_{}") | _same("radius", "length")
_PLAIN_IDS = {"id": "id", "parent": "parent|parent_id"}
_PLAIN_EXTRAS = _same("branch", "added") | {
    "order": "order|branch_order",
    "tree": "tree_id|tree",
    "unmodified_radius": "unmodified_radius|UnmodRadius|raw_radius",
}
_ARCHI = _ENDS | {"id": "cyl_ID", "parent": "parent_ID"}
_ARCHI_EXTRAS = _same("length") | {
    "branch": "axis_ID",
    "order": "branching_order|branch_order",
    "tree": "treeID",
}

# The first that fits is taken. SimpleTree's and SimpleForest's branch ids span several orders,
# so they are not read.
DIALECTS = (
    Dialect(
        "treeml",
        _AXES | {"id": "cylinderID", "parent": "parentCyID|parentCylID"},
        {"branch": "branchID", "order": "branchOrder", "added": "addedVirtual", "tree": "treeID"}
        | {"child": "childCyID|childCylID"},
    ),
    Dialect(
        "simpletree",
        _ENDS | {"id": "cylinder_ID", "parent": "cylinder_parent_ID"},
        _same("length", "growth_length") | {"order": "branch_order", "tree": "ID"},
        repeats_names=True,  # The tree's `length (m)` follows the cylinder's `length`.
    ),
    Dialect("archi", _ARCHI | {"radius": "radius_cyl"}, _ARCHI_EXTRAS | {"child": "extension_ID"}),
    Dialect("arbor", _ARCHI, _ARCHI_EXTRAS | {"length_beyond": "subtree_length"}),
    Dialect(
        "simpleforest",
        _ENDS | {"id": "ID", "parent": "parentID", "segment": "segmentID"},
        _same("length", "growth_length") | {"order": "branchOrder", "tree": "treeID"},
    ),
    Dialect("cylinder-csv", _ENDS | _PLAIN_IDS, _PLAIN_EXTRAS | _same("length")),
    Dialect("cylinder-csv", _AXES | _PLAIN_IDS, _PLAIN_EXTRAS),
    Dialect("treeqsm-text", _AXES | _same("parent"), _PLAIN_EXTRAS | _same("extension")),
    Dialect(
        "archi",  # As `aRchi2treeQSM` writes it
        _AXES | {"radius": "radius_cyl", "parent": "parent_ID"},
        _ARCHI_EXTRAS | _same("added") | {"extension": "extension_ID"},
        repeats_names=True,  # The unmodified radius is `radius_cyl` too.
    ),
    Dialect(FORMAT, _AXES | {"id": "cylinder", "parent": "parent_cylinder"}, _PLAIN_EXTRAS),
)

# TreeQSM's tables without a header, by their number of columns.
_GEOMETRY = "radius length start_x start_y start_z axis_x axis_y axis_z parent extension"
HEADERLESS = {
    14: f"{_GEOMETRY} branch order position added".split(),
    15: f"{_GEOMETRY} added unmodified_radius branch order position".split(),
    17: f"{_GEOMETRY} branch order position mad coverage added unmodified_radius".split(),
}
# TreeQSM 2.4 writes one name over three columns.
_SPANNING = {"startpoint": "start", "axisdirection": "axis"}


@lru_cache(maxsize=1024)
def _simplify(header: str) -> str:
    """Case, spaces, punctuation and a unit of metres do not matter in a column's name."""
    return re.sub(r"[(\[]m[)\]]|[\W_]", "", header.lower())


def column_names(header: list[str]) -> list[str]:
    """One simplified name for each column under the header."""
    names = []
    for name in map(_simplify, header):
        names += [_SPANNING[name] + axis for axis in "xyz"] if name in _SPANNING else [name]
    return names


@cache
def _spellings(headers: str) -> frozenset[str]:
    return frozenset(map(_simplify, headers.split("|")))


def columns_named(headers: str, names: Sequence[str]) -> list[int]:
    return [column for column, name in enumerate(names) if name in _spellings(headers)]


def closest_dialect(names: Sequence[str]) -> tuple[Dialect, list[str]]:
    """The dialect that lacks the fewest columns, and the headers of those."""
    present = set(names)

    def lacking(dialect: Dialect) -> list[str]:
        absent = (each for each in dialect.needed.values() if not _spellings(each) & present)
        return [each.partition("|")[0] for each in absent]

    dialect = min(DIALECTS, key=lambda each: len(lacking(each)))
    return dialect, lacking(dialect)
