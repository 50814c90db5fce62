"""The commands that show a run."""

import time
from pathlib import Path

from die1va_dask.cli.terminal import say
from die1va_dask.errors import InputError
from die1va_dask.store.results import CUBE_NAME, open_results
from die1va_dask.study.names import EVENTS_NAME, is_run


def report(run: Path) -> None:
    from die1va_dask.report.writing import write_report

    folder = run.parent if run.name == CUBE_NAME else run
    if is_run(folder) and not (folder / CUBE_NAME).exists():
        raise InputError(f"{folder} has no results yet")
    say(f"\nReport: {write_report(open_results(folder), folder)}")


def watch(run: Path, port: int) -> None:
    from die1va_dask.report.live import serving

    if not _is_unused(run) and not is_run(run):
        raise InputError(f"{run} is not the folder of a run")
    if not is_run(run):
        say(f"Waiting for a run to start in {run.absolute()}")
    with serving(run / EVENTS_NAME, port) as address:
        say(f"Live page: {address} (Ctrl-C to stop)")
        while True:
            time.sleep(1)


def _is_unused(folder: Path) -> bool:
    """As before a run's first steps, which leave only hidden files."""
    if not folder.is_dir():
        return not folder.exists()
    return all(entry.name.startswith(".") for entry in folder.iterdir())
