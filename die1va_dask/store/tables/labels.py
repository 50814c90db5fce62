"""The columns that say which tree a row is, and what is known about it."""

import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

from die1va_dask.errors import InputError
from die1va_dask.store.tables.cells import MISSING_WORDS
from die1va_dask.store.tables.reading import read_table
from die1va_dask.store.tables.table import Table, Wanted
from die1va_dask.store.tables.text import counted, fold, listing, unify

_ID_NAMES = ("tree_id", "tree", "tree_no", "tree_number", "tree_name", "id", "file", "filename")
_LABEL_NAMES = ("species", "tree_species", "species_name", "species_code", "label", "class")
_NO_NAME = set(MISSING_WORDS) - {"none"}  # which is a class in many tables


@dataclass(frozen=True)
class Roles:
    """The columns that the user named. The id and the label otherwise go by obvious names."""

    id: str | None = None
    label: str | None = None
    group: str | None = None

    def names(self) -> tuple[str, ...]:
        return (*filter(None, astuple(self)), *_ID_NAMES, *_LABEL_NAMES)

    def present_in(self, table: Table) -> "Roles":
        return Roles(*(n if n and table.find([n]) is not None else None for n in astuple(self)))

    def id_column(self, table: Table, required: bool) -> int | None:
        return _column(table, self.id, _ID_NAMES, required, "of tree ids (name it with --id)")

    def label_column(self, table: Table, required: bool) -> int | None:
        return _column(
            table, self.label, _LABEL_NAMES, required, "of species (name it with --label)"
        )

    def group_column(self, table: Table) -> int | None:
        return table.require([self.group], repr(self.group)) if self.group else None


@dataclass(frozen=True)
class Label:
    """What a labels table says about one tree."""

    species: str
    group: str
    fields: dict[str, str]


@dataclass(frozen=True)
class Labels:
    path: Path
    trees: dict[str, Label]
    field_names: list[str]
    notes: list[str]


def read_labels(path: Path, roles: Roles, sheet: str | None = None) -> Labels:
    """A table that names the species of trees. Rows of one tree must not contradict each other."""
    table = read_table(path, Wanted(roles.names(), all_text=True, sheet=sheet))
    used = roles.id_column(table, True), roles.label_column(table, True), roles.group_column(table)
    ids = names_in(table, used[0])
    species = agreed(table, ids, species_in(table, used[1]), "species")
    groups = agreed(table, ids, unify(names_in(table, used[2])), "group")
    fields = fields_in(table, (c for c in range(len(table.names)) if c not in used[:2]))
    trees: dict[str, Label] = {}
    for row, tree in enumerate(ids):
        if any(map(str.isalnum, tree)) and tree not in trees:
            values = {name: cells[row] for name, cells in fields.items()}
            trees[tree] = Label(species[row], groups[row], values)
    notes = [*table.notes, roles_note(table, len(trees), used[0], used[1])]
    if lost := [
        n for n, tree, s in zip(table.rows, ids, species, strict=True) if s and tree not in trees
    ]:
        notes.append(f"{path.name}: passed over row {listing(lost)}, with a species but no id")
    return Labels(path, trees, list(fields), notes)


def roles_note(table: Table, trees: int, id_column: int | None, label_column: int | None) -> str:
    note = f"{table.path.name}: {counted(len(table.rows), 'row')} of {counted(trees, 'tree')}"
    for what, column in (("ids", id_column), ("species", label_column)):
        if column is not None:
            note += f"; {what} from {table.names[column]!r}"
    return note


def names_in(table: Table, column: int | None) -> list[str]:
    """A column of ids or codes. pandas writes 12 as 12.0 throughout a column that has gaps."""
    if column is None:
        return [""] * len(table.rows)
    names = ["" if fold(name) in _NO_NAME else name for name in table.text(column)]
    if all(re.fullmatch(r"-?\d+([.,]0)?", name) for name in names if name):
        return [re.sub(r"[.,]0$", "", name) for name in names]
    return names


def species_in(table: Table, column: int | None) -> list[str]:
    return unify("" if fold(name) == "unknown" else name for name in names_in(table, column))


def fields_in(table: Table, columns: Iterable[int]) -> dict[str, list[str]]:
    """The text of the named ones among `columns`. A repeated name gains its column's number."""
    fields: dict[str, list[str]] = {}
    for column in columns:
        if name := table.names[column]:
            fields[f"{name} ({column + 1})" if name in fields else name] = table.text(column)
    return fields


def agreed(table: Table, ids: list[str], values: list[str], what: str) -> list[str]:
    """Each row's value, taken from another row of its tree where it is empty."""
    first: dict[str, int] = {}
    for row, (tree, value) in enumerate(zip(ids, values, strict=True)):
        if tree and value and values[first.setdefault(tree, row)] != value:
            raise InputError(
                f"{table.path}: tree {tree!r} has {what} {values[first[tree]]!r} in row "
                f"{table.rows[first[tree]]} but {value!r} in row {table.rows[row]}: "
                "correct one, or give different trees different ids"
            )
    return [values[first.get(tree, row)] for row, tree in enumerate(ids)]


def _column(
    table: Table, given: str | None, obvious: tuple[str, ...], required: bool, what: str
) -> int | None:
    if not required:
        return table.find([given] if given else obvious)
    return table.require([given], repr(given)) if given else table.require(obvious, what)
