"""The commands that run a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
import xarray as xr

from die1va_dask.cli.methods import choose_methods
from die1va_dask.cli.session import computing
from die1va_dask.cli.summary import cube_lines
from die1va_dask.cli.terminal import say
from die1va_dask.errors import InputError
from die1va_dask.inputs.notes import announce
from die1va_dask.report.writing import draft_report
from die1va_dask.runtime.events import Halted, Published, emit
from die1va_dask.runtime.signals import signals_as_interrupts
from die1va_dask.store.outputs import Replacement
from die1va_dask.study.dry_run import job_lines
from die1va_dask.study.folder import RunFolder, locked_folder
from die1va_dask.study.names import EVENTS_NAME, REPORT_NAME
from die1va_dask.study.workflow import Workflow, read_workflow
from die1va_dask.study.workflow_run import load_workflow_data, plan_study, run_workflow


def evaluate(
    data: list[Path],
    names: list[str],
    assignments: list[str],
    favour: str,
    out: Path,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    methods = choose_methods(names, assignments, favour)
    _run(Workflow.of(data, settings, methods), out, overwrite, settings)


def run(
    path: Path,
    overrides: dict[str, Any],
    out: Path | None,
    dry_run: bool,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    workflow = read_workflow(path, overrides)
    if dry_run:
        with computing(settings | {"cluster": None, "scheduler": "threads"}):
            announce(dataset := load_workflow_data(workflow))
        say("\n".join(job_lines(plan_study(workflow, dataset), settings["workers"])))
    elif out is None:
        raise InputError("name a folder for the run with -o")
    else:
        _run(workflow, out, overwrite, settings)


def _run(workflow: Workflow, out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    with run_folder(out, settings) as folder:
        cube = run_workflow(workflow, folder, overwrite, summarise_and_report)
    if folder.published:
        say(f"\nReport: {out / REPORT_NAME}")
    if (cube["status"] == "failed").any():
        raise typer.Exit(1)


@contextmanager
def run_folder(out: Path, settings: dict[str, Any]) -> Iterator[RunFolder]:
    """Hold the folder, and compute with its events logged there."""
    with locked_folder(out) as folder:
        try:
            with (
                signals_as_interrupts(),
                computing(settings, out / EVENTS_NAME),
                _telling_outcome(out),
            ):
                yield folder
        except KeyboardInterrupt:
            say("\nInterrupted. Finished work is saved, and the same command resumes the run.")
            raise typer.Exit(130) from None


@contextmanager
def _telling_outcome(out: Path) -> Iterator[None]:
    """Tell the live page which pages were written, or why the command ends early."""
    earlier = _pages_in(out)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        emit(Halted(signal=str(interrupt) or "Ctrl-C"))
        raise
    except typer.Exit:
        emit(Halted())
        raise
    except Exception as error:
        emit(Halted(error=" ".join(str(error).split()) or type(error).__name__))
        raise
    if written := sorted(name for name, _ in _pages_in(out) - earlier):
        emit(Published(written))


def _pages_in(folder: Path) -> set[tuple[str, int]]:
    """Each with the time at which it was written."""
    return {(page.name, page.lstat().st_mtime_ns) for page in folder.glob("*.html")}


def summarise_and_report(cube: xr.Dataset, folder: Path, outputs: Replacement) -> None:
    say("\n".join(cube_lines(cube)))
    draft_report(cube, folder, outputs)
