"""How much work one task covers."""

from typing import Literal, get_args

import dask

from die1va_dask.errors import InputError

GRANULARITY = "die1va.granularity"
"""The Dask setting that holds a `Granularity`, or "auto"."""
Granularity = Literal["fold", "search", "candidates"]

_LONGEST_TASK_SECONDS = 20.0  # a longer one holds up the end of a study, and dies with its worker
_SPLITTING_SECONDS = 0.1  # of the one scheduler's time, for the 40 or so tasks of a split fit


def choose_granularity(*, costly: bool, fits: int, fit_seconds: float, workers: int) -> Granularity:
    """The one that is set or, for "auto", the coarsest that keeps every worker busy."""
    wanted = dask.config.get(GRANULARITY, "auto")
    if wanted not in ("auto", *get_args(Granularity)):
        raise InputError(f"granularity must be auto, fold, search or candidates: {wanted!r}")
    if wanted in ("auto", "candidates") and costly:
        return "candidates"
    if wanted != "auto":
        return "fold" if wanted == "fold" else "search"
    as_whole_fits = fit_seconds * -(-fits // workers)
    workers_idle = workers > 1 and fits < 4 * workers and fits * _SPLITTING_SECONDS < as_whole_fits
    return "search" if workers_idle or fit_seconds > _LONGEST_TASK_SECONDS else "fold"
