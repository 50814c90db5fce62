"""The columns that say which tree a row is, and what is known about it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import names_a_plot
from die1va_dask.inputs.labels.species import GENUS_NAMES, are_measurements, with_genus
from die1va_dask.tables.cells import MISSING_WORDS, NUMBER
from die1va_dask.tables.reading import read_table
from die1va_dask.tables.side_tables import looked_up_by
from die1va_dask.tables.table import Table, Wanted
from die1va_dask.tables.text import counted, fold, grouped, listing, option, unify

_ID_NAMES = ("tree_id", "tree", "tree_no", "tree_number", "tree_name", "id", "file", "filename")
_LABEL_NAMES = (
    "species",
    "tree_species",
    "species_name",
    "species_code",
    "taxon",
    "label",
    "class",
)
NO_NAME = set(MISSING_WORDS) - {"none"}  # which is a class in many tables


@dataclass(frozen=True)
class Roles:
    """The columns that the user named. The id and the label otherwise go by obvious names."""

    id: str | None = None
    label: str | None = None
    group: str | None = None

    def wanted(self, sheet: str | None, encoding: str | None) -> Wanted:
        chosen = tuple(filter(None, astuple(self)))
        return Wanted(
            (*chosen, *_ID_NAMES, *_LABEL_NAMES),
            sheet=sheet,
            encoding=encoding,
            ids=(self.id,) if self.id else _ID_NAMES,
            chosen=chosen,
        )

    def present_in(self, table: Table) -> "Roles":
        return Roles(*(n if n and table.find([n]) is not None else None for n in astuple(self)))

    def id_column(self, table: Table, required: bool) -> int | None:
        what = f"of tree ids: name it with {option('id')}"
        return _column(table, self.id, _ID_NAMES, required, what)

    def label_column(self, table: Table, required: bool) -> int | None:
        what = f"of species: name it with {option('label')}"
        column = _column(table, self.label, _LABEL_NAMES, required, what)
        if column is not None and self.label is None:
            _refuse_look_up(table, column)
        return column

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
    # For an id that several plots use, its trees: T5 may stand for P1_T5 and P2_T5.
    namesakes: dict[str, list[str]] = field(default_factory=dict)

    def ids(self) -> list[str]:
        """As the table writes them, without the plots that tell namesakes apart."""
        with_plot = {tree for trees in self.namesakes.values() for tree in trees}
        return [*(tree for tree in self.trees if tree not in with_plot), *self.namesakes]


def read_labels(
    path: Path,
    roles: Roles,
    sheet: str | None = None,
    encoding: str | None = None,
    features: Sequence[str] = (),
    need_species: bool = True,
) -> Labels:
    """A table that names the species of trees. Rows of one tree must not contradict each other.

    That goes for the columns that are to be `features` too, if it has them.
    """
    wanted = roles.wanted(sheet, encoding)
    chosen = (*wanted.chosen, *features)
    table = read_table(path, replace(wanted, all_text=True, features=(*features,), chosen=chosen))
    tree_column = roles.id_column(table, True)
    label_column = roles.label_column(table, need_species or roles.label is not None)
    used = tree_column, label_column, roles.group_column(table)
    plot_columns = [
        c for c, name in enumerate(table.names) if c not in used[:2] and names_a_plot(name)
    ]
    ids, namesakes = _ids_within_plots(table, names_in(table, used[0]), plot_columns)
    species = species_in(table, used[1], ids)
    refuse_measurements(table, used[1], ids, species)
    groups = agreed(table, ids, unify(names_in(table, used[2])), "group")
    fields = fields_in(table, (c for c in range(len(table.names)) if c not in used[:2]))
    for column in _feature_columns(table, features, used):
        name = table.names[column]
        fields[name] = agreed(table, ids, _comparable(fields[name]), name)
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
    return Labels(path, trees, list(fields), notes, namesakes)


def _feature_columns(
    table: Table, features: Sequence[str], roles: tuple[int | None, ...]
) -> list[int]:
    """Those of `features` that the table has. `roles` are its ids, species and groups."""
    found = [table.find([name]) for name in features]
    columns = [column for column in found if column is not None]
    for column, what in zip(roles, ("ids", "species", "groups"), strict=True):
        if column is not None and column in columns:
            raise InputError(
                f"{table.path}: column {table.names[column]!r} holds the {what}, so it cannot be "
                f"a feature: take it out of {option('use')}"
            )
    return columns


def _comparable(cells: list[str]) -> list[str]:
    """So that `Smooth` agrees with `smooth`, and `NA` with anything."""
    return unify("" if fold(cell) in NO_NAME else cell for cell in cells)


def _ids_within_plots(
    table: Table, ids: list[str], plot_columns: list[int]
) -> tuple[list[str], dict[str, list[str]]]:
    """Put the plot before each id that several plots use. Also gives `Labels.namesakes`."""
    columns = [unify(names_in(table, column)) for column in plot_columns]
    full_ids, namesakes, taken = list(ids), {}, set(ids)
    for tree, rows in grouped(range(len(ids)), ids.__getitem__).items():
        plots = [[column[row] for row in rows] for column in columns]
        differing = [cells for cells in plots if all(cells) and len(set(cells)) > 1]
        names = ["_".join((*parts, tree)) for parts in zip(*differing, strict=True)]
        if tree and names and taken.isdisjoint(names):
            namesakes[tree] = list(dict.fromkeys(names))
            for row, name in zip(rows, names, strict=True):
                full_ids[row] = name
    return full_ids, namesakes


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
    names = ["" if fold(name) in NO_NAME else name for name in table.text(column)]
    if all(re.fullmatch(r"-?\d+([.,]0)?", name) for name in names if name):
        return [re.sub(r"[.,]0$", "", name) for name in names]
    return names


def species_in(table: Table, column: int | None, ids: list[str]) -> list[str]:
    """The species of each row's tree, with its genus if that has a column of its own."""
    species = _known_names(table, column)
    genus_columns = [c for name in GENUS_NAMES for c in table.find_all(name) if c != column]
    if column is not None and genus_columns:
        genera = agreed(table, ids, _known_names(table, genus_columns[0]), "genus")
        names = with_genus(table.names[column], species, genera)
        if None in names:
            raise InputError(
                f"{table.path}: {table.quote(names.index(None), column)} has no genus: "
                f"fill in column {table.names[genus_columns[0]]!r}, or empty the cell"
            )
        species = unify(name or "" for name in names)
    return agreed(table, ids, species, "species")


def _known_names(table: Table, column: int | None) -> list[str]:
    return unify("" if fold(name) == "unknown" else name for name in names_in(table, column))


def refuse_measurements(
    table: Table, column: int | None, ids: list[str], species: list[str]
) -> None:
    """Each value of a measurement would pass for a species."""
    if column is None:
        return
    rows = [row for row, name in enumerate(species) if name]
    numeric = [row for row in rows if table.kinds[row, column] >= NUMBER]
    numbers = {ids[row]: table.values[row, column] for row in numeric}
    # A word such as "dead" may stand among the measurements.
    if 2 * len(numeric) > len(rows) and are_measurements(table.names[column], numbers.values()):
        raise InputError(
            f"{table.path}: column {table.names[column]!r} holds {len(set(numbers.values())):,} "
            "different numbers that look like a measurement, not species: name another column "
            f"with {option('label')} or, if they are codes, call this one species_code"
        )


def _refuse_look_up(table: Table, column: int) -> None:
    """A list of species may touch the main table, with no empty column to part them."""
    other = looked_up_by(table, column, list(table.texts))
    if other is not None and (table.kinds[:, column] < NUMBER).all():
        raise InputError(
            f"{table.path}: column {table.names[column]!r} looks like a list of the names in "
            f"{table.names[other]!r}: say with {option('label')} which one holds each "
            "tree's species"
        )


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
