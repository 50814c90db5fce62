"""What a run's folder accepts, and what can be read from it."""

import threading

import pytest
from sklearn.dummy import DummyClassifier

from die1va_dask import InputError, evaluate, open_results
from die1va_dask.inputs.generated import waveform
from die1va_dask.runtime.events import Advanced, Notice
from die1va_dask.runtime.schedulers import use_scheduler
from die1va_dask.store.schema import Schema
from die1va_dask.study import progress
from die1va_dask.study.folder import locked_folder
from tests.runtime.support import (
    COSTLY,
    DESIGN,
    PUBLISHED,
    assert_same,
    command,
    recorded,
    run,
    sockets_can_be_listed,
    wait_for,
    write_workflow,
)

FILTER = '[[method]]\nname = "filter"\nn_features = 3\n'


@pytest.fixture(autouse=True)
def on_threads():
    with use_scheduler(workers=2):
        yield


def test_more_repetitions_and_methods_compute_only_those(tmp_path):
    run(write_workflow(tmp_path, DESIGN, PUBLISHED), tmp_path / "grown")
    larger = write_workflow(tmp_path, DESIGN, "repeats = 2\n", FILTER, PUBLISHED)
    with recorded(Advanced) as advanced:
        grown = run(larger, tmp_path / "grown")
    assert len(advanced) == 12 - 3
    assert_same(grown, run(larger, tmp_path / "fresh"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("samples = 60", "samples = 60, seed = 1", "on other data"),
        ("folds = 2", "folds = 3", "with folds 2"),
        ("folds = 2", "folds = 2\nseed = 1", "with seed 0"),
        ("folds = 2", 'folds = 2\nexclude_features = "v10"', "on other data"),
        ("repeats = 2", "repeats = 1", "of 2 repetitions"),
        ("n_features = 3", "n_features = 4", "of filter, which this one lacks or sets otherwise"),
    ],
)
def test_changed_data_or_settings_never_mix(old, new, cause, tmp_path):
    text, folder = f"{DESIGN}repeats = 2\n{FILTER}", tmp_path / "run"
    first = run(write_workflow(tmp_path, text), folder)
    changed = write_workflow(tmp_path, text.replace(old, new))
    with pytest.raises(InputError, match=cause):
        run(changed, folder)
    assert_same(open_results(folder), first)
    with recorded(Advanced) as advanced:
        replaced = run(changed, folder, overwrite=True)
    assert len(advanced) == replaced.attrs["fits"]


def test_two_runs_cannot_write_one_folder(workflow, tmp_path):
    with locked_folder(tmp_path / "run"):
        second = command("run", workflow, "-o", tmp_path / "run")
    assert second.returncode == 2
    assert second.stderr == f"Error: another run is writing {tmp_path / 'run'}\n"


def test_a_folder_of_other_files_is_left_alone(workflow, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="is not a run"):
        run(workflow, tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    """The command with no options, on a study of which one method cannot work."""
    folder = tmp_path_factory.mktemp("default")
    failing = COSTLY + "classifier_params = { priors = [0.2, 0.3, 0.5] }\n"
    workflow = write_workflow(folder, DESIGN, failing, PUBLISHED)
    done = command("run", workflow, "-o", folder / "run", when=("Advanced", 1), do="sockets")
    return done, open_results(folder / "run")


def test_a_default_run_listens_nowhere(default_run):
    if not sockets_can_be_listed():
        pytest.skip("this system does not list sockets")
    assert "listening:" in default_run[0].stdout.splitlines()


def test_a_failing_method_is_marked_and_the_others_finish(default_run, expected):
    done, cube = default_run
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert cube["status"].values.tolist() == ["failed", "complete"]
    assert "priors" in cube["error"].values[0]
    assert (cube["probability"].values[1] == expected["probability"].values[0]).all()


def test_a_coarse_granularity_with_a_costly_member_is_warned_of(tmp_path):
    with use_scheduler(granularity="fold"), recorded(Notice) as notices:
        run(write_workflow(tmp_path, DESIGN, COSTLY), tmp_path / "run")
    assert any("an interruption loses" in notice.text for notice in notices)


def test_finished_fits_can_be_read_while_another_is_computing(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_SNAPSHOT_SECONDS", 0.2)
    monkeypatch.setattr(progress, "_SNAPSHOT_SHARE", 1.0)
    seen = []

    def both_folds():
        cube = open_results(tmp_path) if (tmp_path / "results.zarr").exists() else None
        return cube if cube and cube.attrs["fits_done"] == 2 else None

    class Reader(DummyClassifier):
        def fit(self, X, y):
            if len(y) == 60:  # the last fit, which ends only when the others can be read
                seen.append(wait_for(both_folds))
            return super().fit(X, y)

    final = evaluate(*waveform(60, 0), {"reader": Reader()}, folds=2, output=tmp_path)
    assert seen[0]["status"].values.tolist() == ["partial"]
    assert seen[0]["accuracy"].equals(final["accuracy"])


def test_a_cube_that_is_replaced_during_a_read_is_read_again(tmp_path, monkeypatch):
    run(write_workflow(tmp_path, DESIGN, FILTER), tmp_path / "run")
    larger = write_workflow(tmp_path, DESIGN, "repeats = 2\n", FILTER)
    opened, once, later = Schema.open, threading.Lock(), []

    def open_then_replace(schema, path):
        lazy = opened(schema, path)
        if once.acquire(blocking=False):
            later.append(run(larger, tmp_path / "run"))
        return lazy

    monkeypatch.setattr(Schema, "open", open_then_replace)
    assert_same(open_results(tmp_path / "run"), later[0])
