"""Telling the user what became of their files and columns."""

from collections.abc import Callable

import xarray as xr

from die1va_dask.runtime.events import Notice, emit


def announce(dataset: xr.Dataset, tell: Callable[[str], None] = lambda t: emit(Notice(t))) -> None:
    for note in dataset.attrs.get("notes", ()):
        tell(note)
    for failure in dataset.attrs.get("failures", ()):
        source, cause = failure["source"], failure["cause"]
        tell(f"Left out {source}: {cause.removeprefix(f'{source}: ')}")
