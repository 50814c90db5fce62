"""Printing, and progress: bars on a terminal, plain occasional lines in a batch log."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from die1va_dask.runtime.events import Advanced, ClusterStarted, Event, Listener, Notice, Planned

_LINE_SECONDS = 15.0
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Users' text is printed as it is, but for what could command a terminal."""
    print(_CONTROL.sub("?", text), flush=True)


def _say_news(event: Event) -> None:
    match event:
        case Notice(text):
            say(text)
        case ClusterStarted(dashboard):
            say(f"Dask's dashboard: {dashboard}")
        case Planned(stage, total, done) if done:
            say(f"Resuming: {done:,} of {total:,} {stage}s are done already.")


@contextmanager
def progress_display() -> Iterator[Listener]:
    if not sys.stdout.isatty():
        yield _Lines()
        return
    from rich import progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        refresh_per_second=4,
    )
    tasks: dict[str, Any] = {}

    def show(event: Event) -> None:
        _say_news(event)
        if isinstance(event, Planned) and event.stage in tasks:  # the trees of the next plots
            bars.reset(tasks[event.stage], total=event.total, completed=event.done)
        elif isinstance(event, Planned):
            tasks[event.stage] = bars.add_task(event.stage, total=event.total, completed=event.done)
        elif isinstance(event, Advanced):
            bars.advance(tasks[event.stage], event.count)

    with bars:
        yield show


class _Lines:
    def __init__(self) -> None:
        self._counts: dict[str, list[int]] = {}
        self._last = time.monotonic()

    def __call__(self, event: Event) -> None:
        _say_news(event)
        if isinstance(event, Planned):
            self._counts[event.stage] = [event.done, event.total]
        elif isinstance(event, Advanced):
            counts = self._counts[event.stage]
            counts[0] += event.count
            if counts[0] == counts[1] or time.monotonic() - self._last > _LINE_SECONDS:
                self._last = time.monotonic()
                print(f"{event.stage}: {counts[0]:,} of {counts[1]:,}", file=sys.stderr, flush=True)
