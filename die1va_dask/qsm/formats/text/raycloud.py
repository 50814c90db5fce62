"""Read raycloudtools tree files: a header, then one tree of nodes per line."""

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.assembly import from_identified_rows, naming_tree
from die1va_dask.qsm.model import QSM, check_count
from die1va_dask.qsm.topology import root_of
from die1va_dask.tables.sniffing import to_number

_NODE = ["x", "y", "z", "radius", "parent_id"]


def is_raycloud(lines: list[str]) -> bool:
    return any(",".join(_NODE) in _squeeze(line).lower() for line in _content(lines[:10])[:1])


def read_raycloud(text: str) -> list[QSM]:
    header, *lines = map(_squeeze, _content(text.splitlines()))
    if not lines:
        raise InputError("the tree file has a header but no trees")
    per_tree, _, per_node = header.lower().partition(",".join(_NODE))
    fields = _NODE + per_node.split(",")[1:]
    skipped, width = per_tree.count(","), len(fields)
    trees = []
    for number, line in enumerate(lines):
        with naming_tree(str(number)):
            check_count(line.count(",") // width or 1)
            cells = line.split(",")[skipped:]
            trees.append((_nodes(cells, width), dict(zip(fields, cells, strict=False))))
    names = _tree_numbers([first_node.get("section_id", "") for _, first_node in trees])
    models = []
    for name, (nodes, _) in zip(names, trees, strict=True):
        if len(nodes) > 1 or len(trees) == 1:  # A bare root node has no cylinders.
            with naming_tree(name):
                models.append(_tree(nodes, name if len(trees) > 1 else None))
    if not models:
        raise InputError("the tree file has no cylinders")
    return models


def _tree_numbers(root_sections: list[str]) -> list[str]:
    """The tool's own numbers: each root's `section_id`, or else the lines from 0."""
    numbers = np.array([to_number(section) for section in root_sections])
    if not (numbers >= 0).all() or len(set(numbers)) < len(numbers):
        numbers = np.arange(len(numbers))
    return [f"{number:.15g}" for number in numbers]


def _content(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip() and not line.lstrip('" ').startswith("#")]


def _squeeze(line: str) -> str:
    return line.replace(" ", "").strip().rstrip(",")


def _nodes(cells: list[str], width: int) -> np.ndarray:
    if not cells or len(cells) % width:
        raise InputError(f"its nodes do not all have {width} values; is the file cut short?")
    try:
        return np.array([cells[column::width] for column in range(len(_NODE))], np.float64).T
    except ValueError as error:
        raise InputError(str(error)[:100]) from None


def _tree(nodes: np.ndarray, name: str | None) -> QSM:
    """A cylinder runs from a node's parent to the node, and has the node's radius."""
    rows = np.flatnonzero(nodes[:, 4] != -1)
    if not np.isin(nodes[rows, 4], np.arange(len(nodes))).all():
        raise InputError("a node's parent is not in the tree; is the file cut short?")
    below = nodes[rows, 4].astype(int)
    columns = {
        "id": rows.astype(float),
        "parent": np.where(nodes[below, 4] == -1, -1.0, below),
        "start": nodes[below, :3],
        "end": nodes[rows, :3],
        "radius": nodes[rows, 3],
    }
    qsm = from_identified_rows(columns, "raycloudtools", name)
    # Of several stems on the root node, the heaviest becomes the root by taking the least id.
    heaviest = np.bincount(root_of(qsm.parent), qsm.radius**2 * qsm.length).argmax()
    if qsm.parent[heaviest] >= 0 or heaviest == qsm.root:
        return qsm
    columns["id"][heaviest] = -2
    columns["parent"][qsm.parent == heaviest] = -2
    return from_identified_rows(columns, "raycloudtools", name)
