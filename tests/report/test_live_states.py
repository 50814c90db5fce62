"""The live page says what has become of real commands."""

import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from die1va_dask import open_results
from die1va_dask.cli.main import app
from die1va_dask.report.live import serving
from die1va_dask.runtime.events import FoldScored, Planned, emit, listening, logging_to
from die1va_dask.runtime.remote import SchedulerLost
from tests.report.samples import labelled_table, write_old_log
from tests.runtime.support import ROOT

pytestmark = pytest.mark.usefixtures("brisk_page")

FAILING = "--method", "sequential", "--set", "sequential.n_features=99"


@pytest.fixture
def table(tmp_path):
    X, y = labelled_table(["ash", "oak"], trees=15, apart=0.6)
    X.assign(species=["", "", *y[2:]]).to_csv(tmp_path / "trees.csv", index=False)
    return tmp_path / "trees.csv"


@pytest.fixture
def watched(page, tmp_path):
    """A run's folder, which `page` watches from before it exists."""
    with serving(tmp_path / "run" / "events.jsonl") as address:
        page.goto(address)
        shows(page, "Waiting for the run to start")
        yield tmp_path / "run"


def shows(page, heading, *texts):
    page.get_by_role("heading", name=heading, exact=True).wait_for()
    for text in texts:
        page.get_by_text(text).first.wait_for()


def die1va(*arguments, at_first_fold=lambda: None):
    with listening(lambda event: isinstance(event, FoldScored) and at_first_fold()):
        return CliRunner().invoke(app, list(map(str, arguments))).exit_code


def raising(error):
    def act():
        raise error

    return act


@pytest.mark.parametrize("command", ["evaluate", "inventory"])
def test_each_interruption_and_then_all_folds_and_the_report(command, page, table, watched):
    arguments = command, table, "--method", "pca", "-o", watched
    assert die1va(*arguments, at_first_fold=raising(KeyboardInterrupt)) == 130
    shows(page, "The run stopped before its end", "stopped by Ctrl-C", "same command resumes")
    assert die1va(*arguments, at_first_fold=lambda: signal.raise_signal(signal.SIGTERM)) == 130
    shows(page, "The run stopped before its end", "stopped by SIGTERM")
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert die1va(*arguments, at_first_fold=raising(SchedulerLost())) == 1
    shows(page, "The run failed", "the Dask scheduler has gone")

    assert die1va(*arguments) == 0
    shows(page, "The run has finished", f"Report: {watched / 'report.html'}", "was resumed")
    accuracy = open_results(watched)["mean_accuracy"].item()
    assert page.get_by_role("cell").all_inner_texts()[-3:] == ["pca", "5", f"{accuracy:.1%}"]
    named = page.get_by_text(f"Inventory: {watched / 'inventory.html'}").count()
    assert named == (command == "inventory")


def test_failures_of_every_method_and_of_some(page, table, watched):
    assert die1va("evaluate", table, *FAILING, "-o", watched) == 1
    shows(page, "Every method failed", "sequential failed: n_features = 99")
    assert die1va("evaluate", table, *FAILING, "--method", "pca", "-o", watched) == 1
    shows(page, "The run has finished, but 1 of 2 methods failed", "the rest failed", "Report: ")
    assert die1va("inventory", table, *FAILING, "--size", "height", "-o", watched, "--overwrite")
    shows(page, "The run failed", "sequential failed", "It wrote no report")


def test_a_kill_is_seen_by_a_watcher_and_by_the_commands_own_page(page, table, watched):
    arguments = "evaluate", table, "--method", "pca", "--repeats", 9999, "-o", watched
    command = [sys.executable, "-m", "die1va_dask", *map(str, arguments), "--dashboard"]
    own = page.context.new_page()
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            own.goto(process.stdout.readline().removeprefix("Live page: ").strip())
            for each in (page, own):
                shows(each, "The run is going", str(watched / "report.html"))
        finally:
            process.kill()
        shows(own, "This page has lost touch with the run")
        shows(page, "The run was killed", "same command resumes")


def test_a_silent_run_and_one_without_a_log(page, tmp_path):
    write_old_log(log := tmp_path / "events.jsonl", host="another", pid=1)
    with serving(log) as address:
        page.goto(address)
        shows(page, "The run has gone silent", "no sign of life")
        log.unlink()
        (tmp_path / "results.zarr").mkdir()
        shows(page, "This run keeps no log")


def test_a_connection_that_falls_silent_without_closing(page, tmp_path, monkeypatch):
    monkeypatch.setattr("die1va_dask.report.live.page._PATIENCE_MILLISECONDS", 1000)
    with logging_to(log := tmp_path / "events.jsonl"), serving(log) as address:
        emit(Planned("fit", 8))
        page.goto(address)
        shows(page, "The run is going")
        with monkeypatch.context() as silenced:
            silenced.setattr("die1va_dask.report.live.page.LivePage._send_text", lambda *_: None)
            shows(page, "This page has lost touch with the run")
        shows(page, "The run is going")


def test_watch_waits_for_a_run_that_is_just_starting(page, tmp_path, monkeypatch):
    run, said = tmp_path / "run", []

    def look_and_leave(seconds):
        page.goto(said[-1].split()[2])
        shows(page, "Waiting for the run to start", str(run))
        run.mkdir()
        (run / ".die1va-lock").touch()
        with logging_to(run / "events.jsonl"):
            shows(page, "The run is going")
        raise KeyboardInterrupt

    monkeypatch.setattr("die1va_dask.cli.viewing.say", said.append)
    monkeypatch.setattr("die1va_dask.cli.viewing.time", Mock(sleep=look_and_leave))
    assert die1va("watch", run) == 130
    assert said[0] == f"Waiting for a run to start in {run}"

    (run / "events.jsonl").unlink()  # only its lock is there, as in a run's first moment
    monkeypatch.setattr("die1va_dask.cli.viewing.time.sleep", Mock(side_effect=KeyboardInterrupt))
    assert die1va("watch", run) == 130
