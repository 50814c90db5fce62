"""The `describe` command."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from die1va_dask.cli.summary import table
from die1va_dask.cli.terminal import say
from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.compact.points import FOLDS
from die1va_dask.inventory.description import FIRST_COLUMNS, LEVELS, points_table, traits_table
from die1va_dask.models.reading.points import Points
from die1va_dask.models.reading.portrait import number
from die1va_dask.report.wording import percent
from die1va_dask.store.model import load_model
from die1va_dask.store.table_outputs import claim_table, write_table
from die1va_dask.tables.text import counted

_WIDTH = 96
_MEASURES = {
    "resolution": "resolution, the typical cylinder length (m)",
    "height": "height (m)",
    "point_spacing": "point spacing (m)",
}


def describe(path: Path, top: int, out: Path | None, traits_only: bool, overwrite: bool) -> None:
    if out is not None:
        claim_table(out, FIRST_COLUMNS, overwrite, [path])
    model = load_model(path)
    traits, points = traits_table(model), getattr(model, "points_", None)
    for line in (*_training_lines(model), "", *_trait_lines(model, traits, top)):
        say(line)
    if points is not None:
        say("\n" + textwrap.fill(_points_sentence(points), _WIDTH))
    if points is None or traits_only:
        what, rows = f"all {counted(len(traits), 'trait')}", traits
    else:
        what, rows = "the table of points", points_table(model, points)
    if out is None:
        say(f"\nAdd -o FILE.csv to write {what}.")
    else:
        write_table(rows, out)
        say(f"\nWrote {what} to {out}")


def _training_lines(model: StagedClassifier) -> Iterator[str]:
    yield textwrap.fill(f"Method: {' '.join(repr(model).split())}", _WIDTH)
    yield f"It reads {len(model.used_features_):,} of {counted(model.n_features_in_, 'feature')}."
    if formats := model.provenance_["formats"]:
        yield f"Formats of the training trees: {', '.join(formats)}"
    for name, (low, high) in model.provenance_["ranges"].items():
        yield f"Their {_MEASURES.get(name, name)}: {number(low)} to {number(high)}"
    if hasattr(model, "portrait_"):
        trees = model.portrait_.trees
        yield f"It was fitted on {counted(int(trees.sum()), 'tree')}:"
        yield from table([["species", "trees"], *zip(model.classes_, trees, strict=True)])
    else:
        yield f"Species: {', '.join(map(str, model.classes_))}"


def _trait_lines(model: StagedClassifier, traits: pd.DataFrame, top: int) -> Iterator[str]:
    shown, has_portrait = traits.head(top), hasattr(model, "portrait_")
    how = (
        "by their share of what tells the training trees apart. Typical is a species' median, and "
        "eight in ten of its trees that have a value lie from low to high."
        if has_portrait
        else "by how many voters read them. The model was saved without its number of trees, "
        "importances, near-copies and each species' ranges: fit it again to have them."
    )
    yield textwrap.fill(f"{len(shown):,} of {counted(len(traits), 'trait')}, {how}", _WIDTH)
    for rank, trait in enumerate(shown.to_dict("records"), 1):
        unit = f" ({trait['unit']})" if trait["unit"] else ""
        title = f"{rank}. {trait['meaning']}{unit}"
        # A user's own column has its name as its meaning.
        facts = [] if trait["meaning"] == trait["trait"] else [str(trait["trait"])]
        yield "\n" + textwrap.fill(title, _WIDTH, subsequent_indent="   ")
        if not has_portrait:
            yield "   " + ", ".join([*facts, counted(trait["voters"], "voter")])
            continue
        if copies := trait["features"] - 1:
            facts.append(f"with {copies:,} like it")
        yield "   " + ", ".join([*facts, f"importance {percent(trait['importance'])}"])
        ranges = [
            [species, *(number(trait[f"{level}_{species}"]) for level in LEVELS)]
            for species in model.classes_
        ]
        yield from (f"   {line}" for line in table([["", *LEVELS], *ranges]))


def _points_sentence(points: Points) -> str:
    if not points.tested_trees:
        return (
            "The accuracy of its table of points is not known. `die1va fit` measures it, if there "
            "are trees and groups enough to hold some out."
        )
    return (
        f"Its table of points names {percent(points.accuracy)} of held-out trees rightly (balanced "
        f"accuracy {percent(points.balanced_accuracy)}; {counted(points.tested_trees, 'tree')} in "
        f"up to {FOLDS} folds, each with its own features and table). The table is simpler than "
        "the model, so `predict` names some trees otherwise."
    )
