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
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.notes import announce
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inventory.naming import FIRST_COLUMNS, Predictions, needed_features, predict_trees
from die1va_dask.report.wording import percent, with_interval
from die1va_dask.store.model import load_fitted
from die1va_dask.store.table_outputs import claim_table, write_table
from die1va_dask.study.columns import text_column
from die1va_dask.study.exclusion import columns_named, excluded_by_rule
from die1va_dask.study.settings import parse
from die1va_dask.tables.text import counted

_CAUSES = 3  # that are listed


def predict(
    path: Path,
    data: list[Path],
    min_probability: float,
    name_anyway: bool,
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
        dataset = load_data(
            data, options, features=needed, also=named, need_labels=False, pictures=False
        )
    announce(dataset, say)
    if excluded := excluded_by_rule(dataset, rules):
        for rule, rows in excluded.items():
            say(f"Left out {rows.sum():,} samples: {rule}")
        dataset = dataset.isel(sample=~np.any(list(excluded.values()), axis=0))
    predictions = predict_trees(
        model, dataset, min_probability, settings["workers"], name_anyway=name_anyway
    )
    columns = {name: text_column(dataset, name, "by") for name in by}
    if columns and not any(predictions.labels):
        raise InputError("--by breaks accuracy down, so it needs --labels")
    write_table(predictions.table, out)
    say("\n".join(_prediction_lines(predictions, min_probability)))
    for warning in predictions.warnings:
        say(f"Warning: {warning}")
    if model.portrait is None:
        say(
            "This model was saved without each species' typical values, so the column why compares "
            "with the median of all its trees. Fit it again to have them."
        )
    if model.provenance["formats"] and not any(dataset["format"].values):
        say("Only QSMs and scans, not a table, can be checked for their format and resolution.")
    if predictions.testable.any():
        say("\n".join(_score_lines(predictions, columns, model.roster is not None)))
    elif any(predictions.labels):
        say("Every labelled tree was trained on, so none is scored: use `die1va evaluate`.")
    say(f"\nWrote {len(predictions.table):,} trees to {out}")


def _prediction_lines(predictions: Predictions, min_probability: float) -> Iterator[str]:
    rows = predictions.table
    yield f"The model knows {', '.join(predictions.classes)}. It can name no other species."
    if trained := int(predictions.trained_on.sum()):
        yield f"It was trained on {trained:,} of these {counted(len(rows), 'tree')}."
    if kept := int((rows["named_by"] == "field").sum()):
        yield f"The column final_species keeps the field's name for {counted(kept, 'tree')}."
    others = rows[rows["named_by"] != "field"]
    if len(others):
        counts = others["species"].replace("", "(left unnamed)").value_counts()
        yield from table([["named as", "other trees" if kept else "trees"], *counts.items()])
    yield from _check_lines(others, min_probability)


def _check_lines(rows: pd.DataFrame, min_probability: float) -> Iterator[str]:
    doubted = rows[rows["check"] != ""]
    unnamed = doubted["species"] == ""
    for title, part in (("Left unnamed", doubted[unnamed]), ("Named anyway", doubted[~unnamed])):
        if len(part):
            counts = part["check"].value_counts()
            causes = [f"{count:,} × {cause}" for cause, count in counts.head(_CAUSES).items()]
            causes += [f"{counts[_CAUSES:].sum():,} others"] if len(counts) > _CAUSES else []
            yield f"{title} (column check): {'; '.join(causes)}."
    if (doubted["probability"][unnamed] >= min_probability).any() and unnamed.all():
        yield "To name such trees too, add --name-anyway."


def _score_lines(
    predictions: Predictions, columns: dict[str, np.ndarray], knows_its_trees: bool
) -> Iterator[str]:
    species, scores, *accuracies = predictions.scored()
    counts, known = scores.confusion.sum(axis=1), len(predictions.classes)
    trees = counted(counts.sum(), "new tree" if predictions.trained_on.any() else "tree")
    seen, strangers = int(counts[:known].sum()), ", ".join(species[known:])
    if not seen and (predictions.labels[predictions.trained_on] != "").any():
        yield f"\nNothing is scored: the labels of {trees} are of species it lacks ({strangers})."
        return
    yield f"\nAgainst the labels of {trees}, by their most probable species:"
    for title, result in zip(("Accuracy:         ", "Balanced accuracy:"), accuracies, strict=True):
        yield f"  {title}  {with_interval(result.value[0], result.interval[0])}"
    top = counts.argmax()
    yield f"  Commonest species:  {percent(counts[top] / counts.sum())} ({species[top]})"
    yield f"  Worst recall:       {percent(scores.worst_recall)}"
    scope = f" (only the {counted(seen, 'tree')} of species that the model knows)"
    if seen:
        yield f"  Log loss:           {scores.log_loss:.3f}{scope if seen < counts.sum() else ''}"
    if not knows_its_trees:
        yield "  Optimistic if the model was fitted on any of these trees: use `die1va evaluate`."
    if len(species) > known:
        yield f"  The model never saw {strangers}, and names them wrongly."
    if not seen:
        yield "  No label is a species of the model: if these are codes, spell them as it does."
    names = [*species[:known], *(f"{name} (never seen)" for name in species[known:])]
    yield from confusion_lines(scores.confusion, names)
    for column, cells in columns.items():
        values = cells[predictions.first_models][predictions.testable]
        parts = pd.Series(scores.right).groupby(values)
        rows = [[f"{column}: {value}", len(part), percent(part.mean())] for value, part in parts]
        yield from ("", *table([["", "trees", "accuracy"], *rows]))
