"""How much work one task covers."""

from dataclasses import dataclass
from typing import Literal

import dask

from die1va_dask.errors import InputError

GRANULARITY = "die1va.granularity"
"""The Dask setting that holds a `Granularity`."""

Granularity = Literal["auto", "fold", "search", "candidates"]

LONGEST_TASK_SECONDS = 20.0
"""A fit that takes longer is split, so that a killed run loses little."""

_SPLITTING_SECONDS = 0.1  # of the one scheduler's time, for the 40 or so tasks of a split fit


@dataclass(frozen=True)
class Split:
    """Which parts of a fit become tasks of their own, and for how many workers."""

    searches: bool = False
    candidates: bool = False
    workers: int = 1
    idle: bool = False
    """Whether it was split only because workers would otherwise have nothing to do."""


def choose_split(*, costly: bool, fits: int, fit_seconds: float, workers: int) -> Split:
    """The granularity that is set or, for `auto`, the coarsest that keeps every worker busy."""
    granularity = dask.config.get(GRANULARITY, "auto")
    if granularity not in Granularity.__args__:  # type: ignore[attr-defined]
        raise InputError(f"granularity must be auto, fold, search or candidates: {granularity!r}")
    idle = False
    if granularity == "auto":
        whole_fits = fit_seconds * -(-fits // workers)
        idle = workers > 1 and fits < 4 * workers and fits * _SPLITTING_SECONDS < whole_fits
        if costly:
            granularity = "candidates"
        elif idle or fit_seconds > LONGEST_TASK_SECONDS:
            granularity = "search"
        else:
            granularity = "fold"
    return Split(granularity != "fold", granularity == "candidates", workers, idle)
