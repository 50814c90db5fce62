"""A table of measurements as a feature Dataset."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import field_feature
from die1va_dask.inputs.columns import ratios
from die1va_dask.inputs.columns.identifiers import identifier_columns
from die1va_dask.inputs.fields.naming import Use, find_header
from die1va_dask.inputs.labels.reading import (
    Roles,
    agreed,
    fields_in,
    names_in,
    refuse_measurements,
    roles_note,
    species_in,
)
from die1va_dask.store.features import FEATURE_STORE, field_arrays
from die1va_dask.tables.cells import NUMBER, TEXT
from die1va_dask.tables.layout import check_widths
from die1va_dask.tables.numbers import numeric_columns
from die1va_dask.tables.reading import read_matlab, read_table, reader_for
from die1va_dask.tables.table import NotATable, Table
from die1va_dask.tables.text import counted, listing, unify

# What pandas and R call a column that had no name when they read it.
_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")
_COUNTERS = {"x", "x.1", "index", "row", "no", "no.", "nr", "#"}
_MOST_SPARE_COLUMNS = 100  # a wide table's spare measurements are not worth carrying as text


def read_feature_table(
    path: Path,
    roles: Roles,
    *,
    ignore: Sequence[str] = (),
    use: Sequence[Use] = (),
    add_ratios: bool = False,
    features: Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    need_labels: bool = True,
    labelled_elsewhere: bool = False,
) -> xr.Dataset:
    """Its numeric columns as features or, given `features`, exactly those.

    Row numbers, ids, plots and coordinates are features only if `use` or `features` names them.
    Categories that `use` names stay in `fields`. It may name the other table's columns too.
    If it is `labelled_elsewhere`, it needs ids, and `roles` are the other table's column names.
    """
    if reader_for(path) is read_matlab:
        roles = Roles(roles.id, roles.label or "Y", roles.group)
    wanted, in_use = roles.wanted(sheet, encoding), [each.column for each in use]
    table = read_table(
        path,
        replace(
            wanted,
            names=(*wanted.names, *ignore, *in_use),
            features=(*(features or ()), *in_use),
            chosen=(*wanted.chosen, *(features or ()), *in_use),
        ),
    )
    if labelled_elsewhere:
        roles = roles.present_in(table)
    label = roles.label_column(table, need_labels and not labelled_elsewhere)
    tree = roles.id_column(table, labelled_elsewhere or roles.id is not None)
    group = roles.group_column(table)
    table = _without_remarks(table, tree, label)
    check_widths(table, table.widths < max(c for c, name in enumerate(table.names) if name) + 1)

    unnamed = _unnamed_columns(table)
    if features is None:
        ignored = table.require_all(ignore, "to ignore")
        insisted, categories = _columns_to_use(
            table, use, labelled_elsewhere, {label, tree, group, *ignored}
        )
        unnamed -= insisted
        identifiers = _identifiers(table, label, {tree, group, *ignored, *insisted, *unnamed})
        left_out = {column: f"{reason}; see --use" for column, reason in identifiers.items()}
        left_out |= dict.fromkeys(ignored, "ignored")
        taken = {label, tree, group, *unnamed, *left_out, *categories}
        recipes = _own_features(table, taken, add_ratios, may_be_none=bool(use))
    else:
        identifiers, left_out, recipes = {}, {}, _model_features(table, features)
        categories = set()
    used = {column for recipe in recipes.values() for column in recipe}
    others = [c for c in range(len(table.names)) if c not in used and c not in (label, tree)]
    if features is not None and len(others) > _MOST_SPARE_COLUMNS:
        others = [c for c in others if c in table.texts or _is_in_use(table.names[c], in_use)]

    ids = _tree_ids(table, tree, unnamed)
    count = len(ids)
    species = species_in(table, label, ids)
    if need_labels:
        refuse_measurements(table, label, ids, species)
    notes = [*table.notes, roles_note(table, len(set(ids)), tree, label)]
    if features is None:
        notes += _column_notes(
            table, recipes, set(others) - {group, *categories}, left_out, unnamed
        )
    arrays = {
        "features": ratios.compute(table.values, list(recipes.values())),
        "feature": list(recipes),
        "family": ["column" if len(recipe) == 1 else "ratio" for recipe in recipes.values()],
        "tree_id": ids,
        "species": species,
        "group": agreed(table, ids, unify(names_in(table, group)), "group"),
        "source": [f"{path.absolute()}, row {row}" for row in table.rows],
        "model": np.zeros(count, int),
        **{name: [""] * count for name in ("name_in_file", "format")},
        **{name: np.full(count, np.nan) for name in ("resolution", "height", "x", "y")},
        **field_arrays(fields_in(table, (c for c in others if c not in unnamed)), count),
    }
    attrs = {
        "origin": "table",
        "notes": notes,
        "failures": [],
        "id_column": "" if tree is None else table.names[tree],
        "identifier_columns": {table.names[c]: reason for c, reason in identifiers.items()},
    }
    return FEATURE_STORE.build(arrays, attrs)


def _without_remarks(table: Table, tree: int | None, label: int | None) -> Table:
    """Rows with one piece of text and nothing else, unless that is a tree's id or species."""
    remarks = (np.count_nonzero(table.kinds, axis=1) == 1) & (table.kinds == TEXT).any(axis=1)
    for row in np.flatnonzero(remarks).tolist():
        column = int(table.kinds[row].argmax())
        one_word = len(table.cell(row, column).split()) == 1
        if column in (tree, label) and one_word and table.widths[row] > 1:
            remarks[row] = False
    if remarks.all():
        raise NotATable(f"{table.path} has no column of numbers")
    return table.without(remarks, f"passed over the remark in row {listing(table.rows[remarks])}")


def _unnamed_columns(table: Table) -> set[int]:
    """Columns without a name of their own, and row numbers under a name such as `X`."""
    return {
        column
        for column, name in enumerate(table.names)
        if not name
        or _PLACEHOLDER.fullmatch(name)
        or (name.casefold() in _COUNTERS and _counts_rows(table.values[:, column]))
    }


def _counts_rows(values: np.ndarray) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all() and len(values) > 2)


def _columns_to_use(
    table: Table, use: Sequence[Use], may_lack: bool, taken: set[int | None]
) -> tuple[set[int], set[int]]:
    """The table's columns that `use` names, and those of them that hold categories."""
    columns, categories = set(), set()
    for name, as_categories in use:
        if may_lack and not table.find_all(name):
            continue
        for column in table.require_all([name], "to use"):
            if column in taken:
                raise InputError(
                    f"{table.path}: column {table.names[column]!r} is ignored, or holds the ids, "
                    "species or groups: take it out of --use"
                )
            columns.add(column)
            # One that mixes numbers and text is judged, and perhaps refused, as field data.
            kinds = table.kinds[:, column]
            if as_categories or (kinds == TEXT).any() or not (kinds >= NUMBER).any():
                table.find([name])  # refuses a repeated header
                categories.add(column)
    return columns, categories


def _is_in_use(header: str, in_use: Sequence[str]) -> bool:
    """Whether it is one of these field columns, or was exported from one."""
    exported = field_feature(header)
    return bool(in_use and find_header(exported.column if exported else header, in_use))


def _identifiers(table: Table, label: int | None, exempt: set[int | None]) -> dict[int, str]:
    """The columns with numbers that measure nothing, and the reason for each."""
    # A label called y is no partner for a measure called x.
    names = ["" if column == label else name for column, name in enumerate(table.names)]
    return {
        column: reason
        for column, reason in identifier_columns(names, table.values).items()
        if column not in exempt and column != label and (table.kinds[:, column] >= NUMBER).any()
    }


def _own_features(
    table: Table, taken: set[int | None], add_ratios: bool, may_be_none: bool
) -> dict[str, ratios.Recipe]:
    free = np.array([column not in taken for column in range(len(table.names))])
    columns = np.flatnonzero(numeric_columns(table, free)).tolist()
    names = [table.names[column] for column in columns]
    if not names and not may_be_none:
        raise NotATable(
            f"{table.path} has no column of numbers to use as a feature "
            "(ids, plots and coordinates count only if --use names them)"
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.path} has several columns named {listing(repeated)}: rename them")
    if not add_ratios:
        return {name: (column,) for name, column in zip(names, columns, strict=True)}
    recipes = ratios.with_ratios(names, len(table.rows))
    return {name: tuple(columns[part] for part in recipe) for name, recipe in recipes.items()}


def _model_features(table: Table, features: Sequence[str]) -> dict[str, ratios.Recipe]:
    recipes = ratios.find_recipes(table.names, features)
    if lacking := [feature for feature in features if feature not in recipes]:
        raise NotATable(
            f"{table.path} lacks {counted(len(lacking), 'feature')} that the model uses, "
            f"or names a column twice: {listing(lacking)}"
        )
    used = np.zeros(len(table.names), bool)
    used[[column for recipe in recipes.values() for column in recipe]] = True
    numeric_columns(table, used)
    for row, column in np.argwhere((table.kinds == TEXT) & used)[:1]:
        raise InputError(f"{table.path}: {table.quote(row, column)} is not a number")
    return recipes


def _tree_ids(table: Table, column: int | None, unnamed: set[int]) -> list[str]:
    """Without an id column: the row names of R or pandas if they are text, or else row numbers."""
    if column is None:
        if 0 in unnamed and (table.kinds[:, 0] == TEXT).any() and all(names := names_in(table, 0)):
            return names
        return [f"row {count}" for count in range(1, len(table.rows) + 1)]
    ids = names_in(table, column)
    if not all(ids):
        rows = (number for number, tree in zip(table.rows, ids, strict=True) if not tree)
        raise InputError(
            f"{table.path}: column {table.names[column]!r} has no id in row {listing(rows)}"
        )
    return ids


def _column_notes(
    table: Table,
    recipes: dict[str, ratios.Recipe],
    others: set[int],
    left_out: dict[int, str],
    unnamed: set[int],
) -> list[str]:
    plain = [name for name, recipe in recipes.items() if len(recipe) == 1]
    shown = listing(plain, 70 if len(plain) <= 70 else 10)
    notes = [f"Features from {counted(len(plain), 'column')}: {shown}"] if plain else []
    if len(recipes) > len(plain):
        notes.append(f"Added {counted(len(recipes) - len(plain), 'ratio')} of those columns")
    reasons: dict[str, list[str]] = {}
    for column in sorted(others):
        kinds, name = table.kinds[:, column], table.names[column]
        has_text = (kinds == TEXT).any()
        if column in left_out:
            reasons.setdefault(left_out[column], []).append(name)
        elif column not in unnamed:
            reasons.setdefault("text" if has_text else "empty", []).append(name)
        elif has_text or (kinds >= NUMBER).any():
            reasons.setdefault("unnamed or row numbers", []).append(name or f"column {column + 1}")
    return notes + [f"Not features ({why}): {listing(names, 20)}" for why, names in reasons.items()]
