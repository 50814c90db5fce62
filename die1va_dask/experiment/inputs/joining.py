"""Giving each sample its tree, and each tree its row of the labels table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.experiment.inputs.matching import Ids, has_letters, match_names
from die1va_dask.experiment.inputs.naming import Name, compile_pattern, id_by_pattern, name_trees
from die1va_dask.store.features import FEATURE_STORE, field_arrays
from die1va_dask.store.tables.labels import Label, Labels
from die1va_dask.store.tables.text import counted, grouped, listing

# Models of one tree agree far more closely than this.
_SAME_PLACE_METRES = 1.0
_SAME_HEIGHT_RATIO = 1.25

_UNLABELLED = Label("", "", {})


def identify_models(models: xr.Dataset, labels: Labels | None, pattern: str | None) -> xr.Dataset:
    """QSM samples with their tree ids, which come from the names of their files, and labels."""
    samples = list(zip(models["source"].values, models["name_in_file"].values, strict=True))
    entries = list(dict.fromkeys(samples))
    names = name_trees(entries)
    ids = Ids(labels.trees if labels else ())
    notes = []
    if pattern is None:
        matched = match_names(names, ids)
        given = _one_id_per_tree(names, matched)
        notes += _number_notes(names, matched)
    else:
        cut = [id_by_pattern(compile_pattern(pattern), *entry) for entry in entries]
        missed = [name.file for name, text in zip(names, cut, strict=True) if not text]
        if missed:
            notes.append(f"--id-pattern {pattern} finds no id in {listing(missed)}")
        if len(missed) == len(names):
            raise InputError(notes[0])
        matched = [ids.find(text) if text else None for text in cut]
        given = [m or text or name.own for m, text, name in zip(matched, cut, names, strict=True)]

    row_of = {entry: row for row, entry in enumerate(entries)}
    rows = [row_of[sample] for sample in samples]
    trees = [given[row] for row in rows]
    files = [names[row].file for row in rows]
    notes += _check_same_trees(models, trees, files)
    notes.append(f"{counted(len(trees), 'model')} of {counted(len(set(trees)), 'tree')}")
    return _labelled(models, trees, [matched[row] for row in rows], labels, files, notes)


def label_rows(table: xr.Dataset, labels: Labels) -> xr.Dataset:
    """Rows of a feature table with the labels of their ids."""
    ids = Ids(labels.trees)
    trees = list(table["tree_id"].values)
    matched = [ids.find(tree) for tree in trees]
    takers: dict[str, str] = {}
    for tree, found in zip(trees, matched, strict=True):
        if found and takers.setdefault(found, tree) != tree:
            raise InputError(
                f"the ids {takers[found]!r} and {tree!r} both match {found!r} in {labels.path}: "
                "spell them alike if they are one tree, or rename one"
            )
    return _labelled(table, trees, matched, labels, trees, [])


def _one_id_per_tree(names: Sequence[Name], matched: Sequence[str | None]) -> list[str]:
    """Labels that list files, such as oak_t1_m1 and oak_t1_m2, must not split a tree's models."""
    trees = [found or name.own for name, found in zip(names, matched, strict=True)]
    for rows in grouped(range(len(names)), lambda row: names[row].own).values():
        models_of_one = len({names[row].full for row in rows}) == 1
        if models_of_one and len({trees[row] for row in rows}) > 1:
            for row in rows:
                trees[row] = names[row].own
    return trees


def _number_notes(names: Sequence[Name], matched: Sequence[str | None]) -> list[str]:
    """Tree 10 of another survey's table would match the file Tf10 just as well."""
    pairs = {
        f"{name.own} as {found}": None
        for name, found in zip(names, matched, strict=True)
        if found and not has_letters(found) and has_letters(name.own)
    }
    note = f"Matched by number alone, so check that they are the same trees ({len(pairs):,})"
    return [f"{note}: {listing(pairs, 3)}"] if pairs else []


def _check_same_trees(models: xr.Dataset, trees: list[str], files: list[str]) -> list[str]:
    """Refuse files that share an id although their trees stand apart or differ in height."""
    frame = pd.DataFrame({name: models[name].values for name in ("x", "y", "height")})
    per_file = frame.assign(tree=trees, file=files).groupby(["tree", "file"], sort=False).median()
    shared = per_file[per_file.index.get_level_values("tree").duplicated(keep=False)]
    for tree, found in shared.groupby("tree"):
        x, y, height = found.to_numpy().T
        distance = np.hypot(x[:, None] - x, y[:, None] - y)
        different = (distance > _SAME_PLACE_METRES) | (
            height[:, None] > _SAME_HEIGHT_RATIO * height
        )
        for one, other in np.argwhere(different)[:1]:
            raise InputError(
                f"{found.index[one][1]} and {found.index[other][1]} both have the id {tree!r} but "
                f"are different trees ({distance[one, other]:,.1f} m apart, {height[one]:.1f} and "
                f"{height[other]:.1f} m tall): give them their own ids, by renaming or --id-pattern"
            )
    pooled = shared.index.get_level_values("tree").unique()
    return [f"Trees with models in several files: {listing(pooled)}"] if len(pooled) else []


def _labelled(
    dataset: xr.Dataset,
    trees: list[str],
    matched: list[str | None],
    labels: Labels | None,
    shown: list[str],
    notes: list[str],
) -> xr.Dataset:
    """`shown` is how messages name each sample."""
    rows = [labels.trees[found] if labels and found else _UNLABELLED for found in matched]
    fields = {}
    if "fields" in dataset:
        fields = dict(zip(dataset["field"].values, dataset["fields"].values.T, strict=True))
    groups = [row.group for row in rows]
    if labels:
        fields |= {name: [row.fields.get(name, "") for row in rows] for name in labels.field_names}
        notes = [*notes, *labels.notes, *_match_notes(trees, matched, labels, shown)]
    if "group" in dataset and not any(groups):
        groups = list(dataset["group"].values)
    arrays = {
        "tree_id": trees,
        "species": [row.species for row in rows],
        "group": groups,
        **field_arrays(fields, len(trees)),
    }
    added = FEATURE_STORE.build(arrays, {**dataset.attrs, "notes": [*dataset.notes, *notes]})
    kept = dataset.drop_vars(list(arrays), errors="ignore")
    return kept.assign_coords(added.coords).assign(added.data_vars).assign_attrs(added.attrs)


def _match_notes(
    trees: Sequence[str], matched: Sequence[str | None], labels: Labels, shown: Sequence[str]
) -> list[str]:
    found = dict.fromkeys(filter(None, matched))
    table = labels.path.name
    count = len({tree for tree, match in zip(trees, matched, strict=True) if match})
    notes = [f"{count:,} of {counted(len(set(trees)), 'tree')} matched an id in {table}"]
    lists = {
        f"Not in {table}": {name: None for name, m in zip(shown, matched, strict=True) if not m},
        f"In {table} without a species": [t for t in found if not labels.trees[t].species],
        f"Ids in {table} that matched no tree": [t for t in labels.trees if t not in found],
    }
    return notes + [
        f"{what} ({len(items):,}): {listing(items)}" for what, items in lists.items() if items
    ]
