"""The `predict` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from die1va_dask.cli.session import computing
from die1va_dask.cli.summary import confusion_lines, table
from die1va_dask.cli.terminal import say
from die1va_dask.errors import InputError
from die1va_dask.inputs.fields.seen import unseen_warning
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.notes import announce
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inventory.naming import (
    FIRST_COLUMNS,
    Predictions,
    known_categories,
    needed_features,
    new_categories,
    predict_trees,
    unusual_spacing,
)
from die1va_dask.report.wording import percent, with_interval
from die1va_dask.store.model import load_fitted
from die1va_dask.store.table_outputs import claim_table, write_table
from die1va_dask.study.columns import text_column
from die1va_dask.study.exclusion import columns_named, excluded_by_rule
from die1va_dask.study.settings import parse
from die1va_dask.tables.text import counted


def predict(
    path: Path,
    data: list[Path],
    min_probability: float,
    out: Path,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    options = parse(InputOptions, settings)
    claim_table(out, FIRST_COLUMNS, overwrite, [path, *options.input_paths(data)])
    model = load_fitted(path)
    rules, by = settings["exclude"] or (), settings["by"] or ()
    needed, named = needed_features(model), [*columns_named(rules), *by]
    with computing(settings):
        dataset = load_data(data, options, features=needed, also=named, need_labels=False)
    announce(dataset, say)
    if excluded := excluded_by_rule(dataset, rules):
        for rule, rows in excluded.items():
            say(f"Left out {rows.sum():,} samples: {rule}")
        dataset = dataset.isel(sample=~np.any(list(excluded.values()), axis=0))
    predictions = predict_trees(model, dataset, min_probability, settings["workers"])
    columns = {name: text_column(dataset, name, "by") for name in by}
    if columns and not any(predictions.labels):
        raise InputError("--by breaks accuracy down, so it needs --labels")
    write_table(predictions.table, out)
    say("\n".join(_prediction_lines(predictions, model.provenance)))
    for column, cells in new_categories(model, dataset).items():
        if any(cells):
            trees = dataset["tree_id"].values.tolist()
            say(f"Warning: {unseen_warning(column, cells, trees, known_categories(model))}")
    if model.portrait is None:
        say(
            "This model was saved without each species' typical values, so the column why compares "
            "with the median of all its trees. Fit it again to have them."
        )
    if spacings := unusual_spacing(model, predictions.table):
        say(_spacing_warning(*spacings))
    if model.provenance["formats"] and not any(dataset["format"].values):
        say("Only QSMs and scans, not a table, can be checked for being unlike the training trees.")
    if any(predictions.labels):
        say("\n".join(_score_lines(predictions, columns)))
    say(f"\nWrote {len(predictions.table):,} trees to {out}")


def _prediction_lines(predictions: Predictions, provenance: dict[str, Any]) -> Iterator[str]:
    rows = predictions.table
    yield f"The model knows {', '.join(predictions.classes)}. It can name no other species."
    counts = rows["species"].replace("", "(left unnamed)").value_counts()
    yield from table([["named as", "trees"], *counts.items()])
    if gappy := rows["many_undefined"].sum():
        yield f"Warning: {gappy:,} trees have many undefined features (column many_undefined)."
    for way, count in rows["outside_training"].str.split("; ").explode().value_counts().items():
        if way == "format":
            known = f"not {' or '.join(provenance['formats'])}"
        elif way == "point_spacing":
            low, high = provenance["ranges"][way]
            known = f"sparser or denser scans than {low:.2g} to {high:.2g} m between points"
        elif way in provenance["ranges"]:
            known = "outside {:.3g} to {:.3g}".format(*provenance["ranges"][way])
        else:
            continue
        yield (
            f"Warning: {count:,} of {len(rows):,} trees are unlike the training trees in {way} "
            f"({known}). Their probabilities cannot be trusted (column outside_training)."
        )


def _spacing_warning(spacing: float, usual: float) -> str:
    return (
        f"Warning: as a whole, these scans are {'sparser' if spacing > usual else 'denser'} than "
        f"the training scans: {spacing:.2g} m between points, against {usual:.2g} m. Expect more "
        "mistakes than `evaluate` showed, or thin the denser scans to match."
    )


def _score_lines(predictions: Predictions, columns: dict[str, np.ndarray]) -> Iterator[str]:
    species, scores, *accuracies = predictions.scored()
    counts, known = scores.confusion.sum(axis=1), len(predictions.classes)
    yield f"\nAgainst the labels of {counts.sum():,} trees, by their most probable species:"
    for title, result in zip(("Accuracy:         ", "Balanced accuracy:"), accuracies, strict=True):
        yield f"  {title}  {with_interval(result.value[0], result.interval[0])}"
    top = counts.argmax()
    yield f"  Commonest species:  {percent(counts[top] / counts.sum())} ({species[top]})"
    yield f"  Worst recall:       {percent(scores.worst_recall)}"
    seen = int(counts[:known].sum())
    scope = f" (only the {counted(seen, 'tree')} of species that the model knows)"
    if seen:
        yield f"  Log loss:           {scores.log_loss:.3f}{scope if seen < counts.sum() else ''}"
    yield "  Optimistic if the model was fitted on any of these trees: use `die1va evaluate` then."
    if len(species) > known:
        yield f"  The model never saw {', '.join(species[known:])}, and names them wrongly."
    if not seen:
        yield "  No label is a species of the model: if these are codes, spell them as it does."
    names = [*species[:known], *(f"{name} (never seen)" for name in species[known:])]
    yield from confusion_lines(scores.confusion, names)
    for column, cells in columns.items():
        values = cells[predictions.first_models][predictions.labels != ""]
        parts = pd.Series(scores.right).groupby(values)
        rows = [[f"{column}: {value}", len(part), percent(part.mean())] for value, part in parts]
        yield from ("", *table([["", "trees", "accuracy"], *rows]))
