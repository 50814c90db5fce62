"""Searches with a costly member: the client advances them, and their candidates are the tasks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from die1va_dask.estimators.journal import LossJournal
from die1va_dask.estimators.searching import Answerer, Job, PendingSearch, Target
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.preparation.training import Training
from die1va_dask.runtime.computing import compute_each, relay_events, worker_count
from die1va_dask.runtime.tasks import Outcome, task
from die1va_dask.scoring.scorer import Member
from die1va_dask.search.trail import Found, Request, Rerank, Score

_BATCH = 4  # candidates in a task: at 30 ms or more each, a task of over 100 ms
_MOST_BATCHES_AHEAD = 64


class RoundStages(Stages):
    """Runs each stage as a task and waits for it. Searches go in rounds, all at one pace."""

    def __init__(self, journal: LossJournal | None = None) -> None:
        self._journal = journal or LossJournal(None)
        self._seconds: dict[str, float] = {}
        self.task_failed = False
        """Whether the error that ended the fit came from one of its tasks."""

    @property
    def seconds(self) -> float:
        """Of all tasks so far, those before a resume included."""
        return sum(self._seconds.values())

    def add(self, stage: str, function: Callable[..., Any], *args: Any) -> Lazy:
        values = []
        graph = {stage: task(stage, function, *args)}
        compute_each([graph], lambda _, outcome: values.append(self._take(outcome)))
        return values[0]

    def add_searches(
        self, stage: str, training: Lazy, job: Job, searches: Sequence[PendingSearch]
    ) -> list[Lazy]:
        going = {place: start(*inputs) for place, (_, start, inputs) in enumerate(searches)}
        answers: dict[int, Any] = dict.fromkeys(going)
        found: dict[int, Found] = {}
        while answers:
            requests = {}
            for place, answer in answers.items():
                target = searches[place].target
                try:
                    requests[place] = target, going[place].send(answer)
                except StopIteration as stop:
                    found[place] = job.announce(stage, target.species, stop.value)
            answers = self._answer(stage, training, requests)
        return [found[place] for place in going]

    def look_ahead(self, member: Member) -> tuple[int, ...]:
        return (_BATCH * min(worker_count(), _MOST_BATCHES_AHEAD),)

    def _answer(
        self, stage: str, training: Lazy, requests: dict[int, tuple[Target, Request]]
    ) -> dict[int, np.ndarray]:
        """One round: a graph of every batch that the journal lacks."""
        batches = {
            place: {_name(stage, place, batch): batch for batch in _batches(request)}
            for place, (_, request) in requests.items()
        }
        graph, answers = {}, {}
        for place, own in batches.items():
            for name, batch in own.items():
                if known := self._journal.get(name):
                    answers[name], self._seconds[name] = known
                else:
                    graph[name] = task("score", _answer_batch, training, requests[place][0], batch)

        def receive(name: str, outcome: Outcome) -> None:
            answers[name] = self._take(outcome)
            *_, own = outcome.traces.values()
            self._journal.put(name, [answers[name], own.seconds])

        compute_each([graph], receive)
        return {
            place: np.concatenate([answers[name] for name in own]) for place, own in batches.items()
        }

    def _take(self, outcome: Outcome) -> Any:
        relay_events(outcome)
        self._seconds |= {key: trace.seconds for key, trace in outcome.traces.items()}
        self.task_failed = outcome.error is not None
        return outcome.result()


def _batches(request: Request) -> Iterator[Request]:
    if isinstance(request, Rerank):
        yield request
    elif isinstance(request, Score):
        for start in range(0, len(request.subsets), _BATCH):
            yield request._replace(subsets=request.subsets[start : start + _BATCH])
    else:
        for start in range(0, len(request.features), _BATCH):
            yield request._replace(features=request.features[start : start + _BATCH])


def _name(stage: str, search: int, batch: Request) -> str:
    """Tells a batch from all others of its fit, so that a resumed run finds its losses."""
    fields = [field.tolist() if isinstance(field, np.ndarray) else field for field in batch]
    return f"{stage} {search} {type(batch).__name__} {fields}"


def _answer_batch(training: Training, target: Target, batch: Request) -> list[float]:
    return Answerer(training, target)(batch).tolist()
