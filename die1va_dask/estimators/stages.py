"""Ways to run the stages of a fit. A method is written once, against `Stages`."""

from collections.abc import Callable, Sequence
from typing import Any

from die1va_dask.estimators.searching import Job, PendingSearch, run_search
from die1va_dask.runtime.tasks import task
from die1va_dask.scoring.scorer import Member

Lazy = Any
"""A stage's result, or the task that will give it. A method passes it on and never reads it."""


class Stages:
    """Runs each stage at once, in this thread: the whole fit is one task."""

    def add(self, stage: str, function: Callable[..., Any], *args: Any) -> Lazy:
        """`function(*args)`, where `args` may be results of earlier stages."""
        return function(*args)

    def add_searches(
        self, stage: str, training: Lazy, job: Job, searches: Sequence[PendingSearch]
    ) -> list[Lazy]:
        """What each search finds. They may run side by side."""
        return [
            self.add(stage, run_search, training, job, stage, target, start, *inputs)
            for target, start, inputs in searches
        ]

    def look_ahead(self, member: Member) -> tuple[int, ...]:
        """How many candidates of a ranking to score before reading their losses."""
        return (1,) if member.costly else member.look_ahead


class GraphStages(Stages):
    """Makes each stage, and each search, a task of a Dask graph."""

    def add(self, stage: str, function: Callable[..., Any], *args: Any) -> Lazy:
        return task(stage, function, *args)
