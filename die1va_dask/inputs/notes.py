"""Telling the user what became of their files and columns."""

from collections.abc import Callable

import xarray as xr

from die1va_dask.runtime.events import Notice, emit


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
