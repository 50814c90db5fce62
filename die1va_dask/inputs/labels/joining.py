"""Giving each sample its tree, and each tree its row of the labels table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import names_a_plot
from die1va_dask.inputs.labels.matching import FEW_MODELS, Ids, Matches, match_names
from die1va_dask.inputs.labels.naming import (
    GIVE_ID_PATTERN,
    Name,
    compile_pattern,
    id_by_pattern,
    key_of,
    name_trees,
)
from die1va_dask.inputs.labels.plots import Plots
from die1va_dask.inputs.labels.reading import Label, Labels
from die1va_dask.inputs.labels.surveys import refuse_another_survey
from die1va_dask.store.features import FEATURE_STORE, field_arrays
from die1va_dask.tables.text import counted, grouped, listing, option

# Models of one tree agree far more closely than this.
_SAME_PLACE_METRES = 1.0
_SAME_HEIGHT_RATIO = 1.25
_ONE_TREE_HEIGHT_RATIO = 1.1  # the trees of even a plantation differ by more

_UNLABELLED = Label("", "", {})
_UNMATCHED = "that matched no tree"


def identify_models(models: xr.Dataset, labels: Labels | None, pattern: str | None) -> xr.Dataset:
    """QSM samples with their tree ids, which come from the names of their files, and labels."""
    samples = list(zip(models["source"].values, models["name_in_file"].values, strict=True))
    entries = list(dict.fromkeys(samples))
    names = name_trees(entries)
    row_of = {entry: row for row, entry in enumerate(entries)}
    rows = [row_of[sample] for sample in samples]
    notes = []
    if pattern is None:
        matches = match_names(names, Ids(labels.ids() if labels else ()), Plots(labels))
        matched = matches.trees
        given = _one_id_per_tree(names, matched)
        if labels:
            sites = _sites(models).groupby(rows).median()
            refuse_another_survey(names, sites["height"].to_numpy(), matches, labels)
            _refuse_model_numbers(names, sites, matches)
            notes += _plot_notes(matches.in_other_plots, matched, labels)
            if unsure := dict.fromkeys(matches.plot_unconfirmed):
                notes.append(
                    f"Labelled, though their names do not hold the plot that {labels.path.name} "
                    f"gives; check that they are of it ({len(unsure):,}): {listing(unsure, 3)}"
                )
        if pairs := {f"{names[r].own} as {matched[r]}": None for r in matches.by_number_alone}:
            notes.append(f"Matched by number alone ({len(pairs):,}): {listing(pairs, 3)}")
    else:
        cut = [id_by_pattern(compile_pattern(pattern), *entry) for entry in entries]
        missed = [name.file for name, text in zip(names, cut, strict=True) if not text]
        if missed:
            notes.append(f"The id pattern {pattern} finds no id in {listing(missed)}")
        if len(missed) == len(names):
            raise InputError(notes[0])
        matched, given = _match_cut_ids(names, cut, labels)

    trees = [given[row] for row in rows]
    files = [names[row].file for row in rows]
    notes += _check_same_trees(models, trees, files)
    notes.append(f"{counted(len(trees), 'model')} of {counted(len(set(trees)), 'tree')}")
    shown = [names[row].shown for row in rows]
    return _labelled(models, trees, [matched[row] for row in rows], labels, shown, notes)


def label_rows(table: xr.Dataset, labels: Labels) -> xr.Dataset:
    """Rows of a feature table with the labels of their ids."""
    ids, plots = Ids([*labels.trees, *labels.namesakes]), Plots(labels)
    trees = list(table["tree_id"].values)
    matched = [ids.find(tree) for tree in trees]
    takers: dict[str, str] = {}
    for tree, found in zip(trees, matched, strict=True):
        if found and takers.setdefault(found, tree) != tree:
            raise InputError(
                f"the ids {takers[found]!r} and {tree!r} both match {found!r} in {labels.path}: "
                "spell them alike if they are one tree, or rename one"
            )
    columns = [c for c, name in enumerate(table["field"].values) if names_a_plot(name)]
    headers, cells = table["field"].values[columns], table["fields"].values[:, columns]
    in_other_plots = []
    chosen: dict[str, str | None] = {}
    for row, (tree, found) in enumerate(zip(trees, matched, strict=True)):
        if found:
            matched[row] = plots.tree_of_row(found, dict(zip(headers, cells[row], strict=True)))
            if not matched[row]:
                in_other_plots.append(tree)
        if chosen.setdefault(tree, matched[row]) != matched[row]:
            raise InputError(
                f"rows in different plots have the id {tree!r}: give each tree an id of its own"
            )
    notes = _plot_notes(in_other_plots, matched, labels)
    return _labelled(table, trees, matched, labels, trees, notes)


def notes_of_unmatched_ids(dataset: xr.Dataset) -> list[str]:
    """What was said, as its labels were joined, of the trees that the data lack."""
    return [note for note in dataset.attrs.get("notes", ()) if f" {_UNMATCHED} (" in note]


def _match_cut_ids(
    names: Sequence[Name], cut: Sequence[str], labels: Labels | None
) -> tuple[list[str | None], list[str]]:
    """The labelled tree, if any, and the id of each name, given what a pattern cut from it."""
    ids, plots = Ids([*labels.trees, *labels.namesakes] if labels else ()), Plots(labels)
    matched, given = [], []
    for name, text in zip(names, cut, strict=True):
        found = ids.find(text) if text else None
        if found and labels and found in labels.namesakes:
            words = key_of("/".join((*name.folders, name.full)))
            found, text = plots.tree(found, (), words, name.file), ""
        matched.append(found)
        given.append(found or text or name.own)
    return matched, given


def _one_id_per_tree(names: Sequence[Name], matched: Sequence[str | None]) -> list[str]:
    """Labels that list files, such as oak_t1_m1 and oak_t1_m2, must not split a tree's models."""
    trees = [found or name.own for name, found in zip(names, matched, strict=True)]
    for rows in grouped(range(len(names)), lambda row: names[row].own).values():
        models_of_one = len({names[row].full for row in rows}) == 1
        if models_of_one and len({trees[row] for row in rows}) > 1:
            for row in rows:
                trees[row] = names[row].own
    return trees


def _plot_notes(strangers: list[str], matched: Sequence[str | None], labels: Labels) -> list[str]:
    """Name those left unlabelled because their id belongs to a tree in another plot."""
    if not strangers:
        return []
    if not any(matched):
        raise InputError(
            f"the ids of {listing(strangers, 3)} belong to trees of other plots in {labels.path}: "
            "give the table of their own plot, or correct its plots"
        )
    what = f"Not labelled, as {labels.path.name} has their ids in other plots"
    return [f"{what} ({len(strangers):,}): {listing(strangers)}"]


def _sites(models: xr.Dataset) -> pd.DataFrame:
    """Where each model stands, and how tall it is."""
    return pd.DataFrame({name: models[name].values for name in ("x", "y", "height")})


def _refuse_model_numbers(names: Sequence[Name], sites: pd.DataFrame, matches: Matches) -> None:
    """oak_6_1 and oak_6_2 may be models or stems of tree 6, and not the trees 1 and 2."""
    for rows in matches.after_a_number:
        low, high = sites.iloc[rows].min(), sites.iloc[rows].max()
        one_tree = (
            len({matches.trees[row] for row in rows}) > 1
            and (high - low)[["x", "y"]].max() < _SAME_PLACE_METRES
            and high["height"] < _ONE_TREE_HEIGHT_RATIO * low["height"]
        )
        last_numbers = {key_of(matches.trees[row] or "")[-1] for row in rows}
        if one_tree or last_numbers <= set(map(str, range(FEW_MODELS + 1))):
            raise InputError(
                f"the {matches.trees[rows[0]]} in {names[rows[0]].file} may number a model or a "
                f"stem, not a tree: {GIVE_ID_PATTERN}"
            )


def _check_same_trees(models: xr.Dataset, trees: list[str], files: list[str]) -> list[str]:
    """Refuse files that share an id although their trees stand apart or differ in height."""
    sites = _sites(models).assign(tree=trees, file=files)
    per_file = sites.groupby(["tree", "file"], sort=False).median()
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
                f"{height[other]:.1f} m tall): give them their own ids, by renaming or "
                f"{option('id_pattern')}, or give the labels a column plot"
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
        f"Ids in {table} {_UNMATCHED}": [t for t in labels.trees if t not in found],
    }
    return notes + [
        f"{what} ({len(items):,}): {listing(items)}" for what, items in lists.items() if items
    ]
