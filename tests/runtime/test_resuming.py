"""A run that ends early, in any way, is finished by the same command."""

import shutil
import sys
from itertools import count

import dask
import pytest
from sklearn.naive_bayes import GaussianNB

from die1va_dask import open_results
from die1va_dask.estimators.journal import LossJournal
from die1va_dask.inputs.generated import Generated
from die1va_dask.inputs.sources import qsm_files
from die1va_dask.runtime.events import Advanced, Planned, listening
from die1va_dask.runtime.schedulers import use_scheduler
from tests.runtime.support import KILLED, assert_same, command, recorded, run, write_workflow


def records(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("fits/*/*.npz")}


def resume(workflow, folder, expected):
    """Finish the run, and check that this computes just the fits that were unfinished."""
    earlier = records(folder)
    with use_scheduler(workers=1), recorded(Planned | Advanced) as events:
        assert_same(run(workflow, folder), expected)
    fits = expected.attrs["fits"]
    assert events == [Planned("fit", fits, len(earlier))] + [Advanced("fit")] * (
        fits - len(earlier)
    )
    assert earlier.items() <= records(folder).items()
    assert_same(open_results(folder), expected)
    assert not list(folder.glob("fits/*/*.journal"))


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


@pytest.mark.parametrize(("when", "finished"), [(("Planned", 1), 0), (("Advanced", 5), 5)])
def test_a_killed_run_resumes(when, finished, workflow, expected, tmp_path):
    killed = command("run", workflow, "-o", tmp_path, when=when, do="kill")
    assert killed.returncode == KILLED
    assert len(records(tmp_path)) >= finished
    resume(workflow, tmp_path, expected)


@pytest.mark.parametrize("ending", ["kill", "SIGINT"])
def test_a_costly_search_resumes_from_its_losses(ending, workflow, expected, tmp_path, monkeypatch):
    folder, forgetful = tmp_path / "run", tmp_path / "forgetful"
    ended = command("run", workflow, "-o", folder, when=("Searched.*seed.*bayes", 2), do=ending)
    if ending == "SIGINT":
        assert (ended.returncode, "Traceback" in ended.stderr) == (130, False)
        assert "the same command resumes" in ended.stdout
        assert open_results(folder).attrs["fits_done"] == len(records(folder))
    shutil.copytree(folder, forgetful, ignore=shutil.ignore_patterns("*.journal"))
    fits = count_calls(monkeypatch, GaussianNB, "fit")
    resume(workflow, folder, expected)
    with_journals = len(fits)
    resume(workflow, forgetful, expected)
    assert with_journals < len(fits) - with_journals


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_full_disk_gives_one_line_and_the_run_resumes(workflow, expected, tmp_path):
    folder = shutil.copytree(workflow.parent / "run", tmp_path / "run")
    lost = sorted(records(folder))[:2]
    for record in lost:
        record.unlink()
    (full := lost[0].with_suffix(".draft")).symlink_to("/dev/full")
    stopped = command("run", workflow, "-o", folder)
    assert stopped.returncode == 1
    assert [line for line in stopped.stderr.splitlines() if not line.startswith("fit:")] == [
        f"Error: cannot write {folder}: No space left on device. Make room, and the same command "
        "resumes the run."
    ]
    full.unlink()
    resume(workflow, folder, expected)


def test_records_that_a_power_cut_damaged_are_computed_again(workflow, expected, tmp_path):
    folder = shutil.copytree(workflow.parent / "run", tmp_path / "run")
    empty, zeros, cut, *_ = sorted(records(folder))
    empty.write_bytes(b"")
    zeros.write_bytes(bytes(zeros.stat().st_size))
    cut.write_bytes(cut.read_bytes()[:500])
    with use_scheduler(), recorded(Advanced) as advanced:
        assert_same(run(workflow, folder), expected)
    assert len(advanced) == 3


def test_a_journal_survives_a_line_that_was_cut(tmp_path):
    journal = LossJournal(path := tmp_path / "journal")
    journal.put("whole", [0.1, float("inf")])
    journal.put("cut", [0.25])
    path.write_bytes(path.read_bytes()[:-3])
    LossJournal(path).put("later", [0.5])
    found = map(LossJournal(path).get, ["whole", "cut", "later"])
    assert list(found) == [[0.1, float("inf")], None, [0.5]]


def test_an_interrupted_extraction_resumes_unless_the_files_changed(tmp_path, monkeypatch):
    Generated(generate="forest", samples=12, species=2, cylinders=60).write(tmp_path / "trees")
    workflow = write_workflow(
        tmp_path,
        'data = "trees/qsms"\nlabels = "trees/labels.csv"\nfolds = 2\nmin_trees = 2\n',
        '[[method]]\nname = "size-only"\n',
    )
    folder, tasks = tmp_path / "run", count(1)

    def interrupt(event):
        if isinstance(event, Advanced) and next(tasks) == 2:
            raise KeyboardInterrupt

    one_by_one = dask.config.set(scheduler="synchronous")
    with one_by_one, listening(interrupt), pytest.raises(KeyboardInterrupt):
        run(workflow, folder)
    changed = shutil.copytree(folder, tmp_path / "changed")
    measured = count_calls(monkeypatch, qsm_files, "compute_features")
    with use_scheduler(workers=1):
        cube = run(workflow, folder)
        assert len(measured) == 6  # of four tasks with three trees each, two were done
        assert_same(run(workflow, folder), cube)
        assert len(measured) == 6
        min((tmp_path / "trees" / "qsms").iterdir()).touch()
        assert_same(run(workflow, changed), cube)
        assert len(measured) == 6 + 6 + 1
    assert not list(folder.glob(".*/"))
