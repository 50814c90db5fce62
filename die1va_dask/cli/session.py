"""What surrounds every command that computes: the scheduler, progress, and the live page."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from die1va_dask.cli.terminal import progress_display, say
from die1va_dask.errors import InputError
from die1va_dask.runtime.events import Ended, emit, listening, logging_to
from die1va_dask.runtime.schedulers import use_scheduler


@contextmanager
def computing(settings: dict[str, Any], log: Path | None = None) -> Iterator[None]:
    """Events go to the terminal, to `log` if there is one, and to the live page if asked."""
    if settings["workers"] is not None and settings["workers"] < 1:
        raise InputError("--workers must be at least 1")
    if settings["cluster"] and settings["scheduler"] != "threads":
        raise InputError("--cluster starts a scheduler of its own: leave out --scheduler")
    with ExitStack() as stack:
        if settings["dashboard"] and log is None:
            scratch = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            log = Path(scratch) / "events.jsonl"
        if log is not None:
            stack.enter_context(logging_to(log))
        if log is not None and settings["dashboard"]:
            from die1va_dask.report.live import serving

            say(f"Live page: {stack.enter_context(serving(log))}")
        stack.enter_context(listening(stack.enter_context(progress_display())))
        names = ("scheduler", "workers", "granularity", "cluster")
        stack.enter_context(use_scheduler(*(settings[name] for name in names)))
        try:
            yield
        except BaseException:
            emit(Ended(complete=False))
            raise
        emit(Ended(complete=True))
