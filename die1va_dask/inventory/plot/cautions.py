"""What a reader of the totals must be told."""

from collections.abc import Iterator

import pandas as pd

from die1va_dask.analysis.composition.forests import Forests
from die1va_dask.inputs.labels.joining import notes_of_unmatched_ids
from die1va_dask.inputs.notes import volume_doubts
from die1va_dask.inventory.plot.result import NOT_NAMED
from die1va_dask.inventory.plot.stand import Stand
from die1va_dask.tables.text import counted, listing


def cautions(stand: Stand, trees: pd.DataFrame, rare: list[str], forests: Forests) -> Iterator[str]:
    if failures := stand.dataset.attrs.get("failures"):
        yield (
            f"The totals lack {counted(len(failures), 'scan or model')} that could not be used: "
            f"{listing(failure['source'] for failure in failures)}."
        )
    for note in notes_of_unmatched_ids(stand.dataset):
        yield f"The totals lack the field's trees that have no scan or row. {note}."
    if len(copies := trees[trees["same_as"] != ""]):
        yield (
            f"The totals count {counted(len(copies), 'tree')} that may only repeat another "
            f"(column same_as): {listing(copies['tree_id'])}. Give the models of a tree one id."
        )
    yield from stand.warnings
    for measure, total in (("dbh", "basal area"), ("volume", "volume")):
        if 0 < len(lacking := trees["tree_id"][trees[measure].isna()]) < len(trees):
            yield (
                f"The {total} lacks {counted(len(lacking), 'tree')} with no {measure}: "
                f"{listing(lacking)}."
            )
    if "fit" in stand.dataset:
        ids, fits = stand.dataset["tree_id"].values, stand.dataset["fit"].values
        if doubts := volume_doubts(ids, fits):
            yield f"{doubts}."
    if rare and len(forests.chances):
        yield (
            f"Too few trees to train on: {listing(rare)}. These species keep their field counts. "
            f"The model misnames their other trees, and the totals put those in {NOT_NAMED}."
        )
    if forests.uneven_labels:
        yield (
            "The field names may not be a fair sample of the species. The totals and the expected "
            "accuracy allow for that, but each tree's probability does not."
        )
