"""Telling the user what became of their files and columns."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from die1va_dask.runtime.events import Notice, emit
from die1va_dask.tables.text import counted, listing

DOUBTFUL_FIT = 0.5
"""Below this, most of a model's volume was inferred and not measured."""


def volume_doubts(trees: np.ndarray, fits: np.ndarray) -> str:
    """A sentence that names the trees with the worst fits first, or none if all fit well."""
    doubtful = [trees[row] for row in np.argsort(fits, kind="stable") if fits[row] < DOUBTFUL_FIT]
    if not doubtful:
        return ""
    names = dict.fromkeys(doubtful)
    return (
        f"Doubt the volumes of {counted(len(names), 'tree')}, whose points show the thickness of "
        f"under {DOUBTFUL_FIT:.0%} of their wood (see fit): {listing(names)}"
    )


def announce(
    dataset: xr.Dataset,
    tell: Callable[[str], None] = lambda text: emit(Notice(text)),
    *,
    findings_follow: bool = False,
) -> None:
    """If `findings_follow`, it is left to them to name the columns that were taken for ids."""
    reasons = dataset.attrs.get("identifier_columns", {}).values() if findings_follow else ()
    said_later = tuple(f"Not features ({reason}" for reason in reasons)
    for note in dataset.attrs.get("notes", ()):
        if not note.startswith(said_later):
            tell(note)
    for failure in dataset.attrs.get("failures", ()):
        source, cause = failure["source"], failure["cause"]
        tell(f"Left out {source}: {cause.removeprefix(f'{source}: ')}")
    if "fit" in dataset and (
        text := volume_doubts(dataset["tree_id"].values, dataset["fit"].values)
    ):
        tell(text)
