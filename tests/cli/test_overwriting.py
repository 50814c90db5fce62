"""What commands do to outputs that are there already, and to the user's files among them."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from die1va_dask import evaluate, open_features, open_results
from die1va_dask.inputs.generated import waveform
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.report import writing
from die1va_dask.runtime.events import Advanced, Planned, listening
from tests.runtime.support import assert_same, recorded

EVALUATE = "evaluate", "table.csv", "--method", "filter", "--folds", 2, "-o", "run"


@pytest.fixture
def first(die1va):
    X, y = waveform(60, 0)
    pd.DataFrame(X).add_prefix("v").assign(species=y).to_csv("table.csv", index=False)
    die1va(*EVALUATE)
    return open_results("run")


@pytest.fixture
def plot(die1va):
    write_forest(simulate_forest(14, n_species=2, cylinders=60), "plot")
    return "plot/qsms", "--labels", "plot/labels.csv", "--method", "size-only", "--folds", 2


def contents(folder, *patterns):
    files = (file for each in patterns or ["**/*"] for file in Path(folder).glob(each))
    return {file: file.read_bytes() for file in files if file.is_file() and "lock" not in file.name}


def test_an_input_where_the_run_writes_is_refused(first, die1va):
    shutil.copy("table.csv", "run/tables/mine.csv")
    before = contents("run")
    command = "evaluate", "run/tables/mine.csv", "-o", "run", "--overwrite"
    assert "is an input" in die1va(*command, status=2).err
    assert contents("run") == before


def test_overwriting_removes_only_what_we_wrote(first, die1va):
    [fits] = Path("run/fits").iterdir()
    own = ["run/a.txt", "run/tables/mine.csv", "run/results.zarr/a.txt", f"{fits}/0_0 (1).npz"]
    for name in own:
        Path(name).write_text(name)
    die1va(*EVALUATE, "--seed", 1, "--overwrite")
    assert open_results("run").attrs["seed"] == 1
    assert [Path(name).read_text() for name in own] == own
    assert [file.name for file in fits.iterdir()] == ["0_0 (1).npz"]


def test_a_model_is_replaced_around_the_users_notes(first, die1va):
    die1va("fit", "table.csv", "--method", "filter", "-o", "model")
    Path("model/notes.txt").write_text("mine")
    die1va("fit", "table.csv", "--method", "pca", "-o", "model", "--overwrite")
    assert Path("model/notes.txt").read_text() == "mine"


def test_old_results_stay_until_the_new_are_whole(first, die1va, monkeypatch):
    results = "results.zarr/**/*", "tables/*", "report.html"
    before, again = contents("run", *results), (*EVALUATE, "--seed", 1, "--overwrite")

    def interrupt(event):
        if isinstance(event, Advanced):
            raise KeyboardInterrupt

    def fill_the_disk(frame, path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os._exit", sys.exit)
    with listening(interrupt):
        die1va(*again, status=130)
    assert contents("run", *results) == before
    with monkeypatch.context() as patch, recorded(Advanced) as advanced:
        patch.setattr(writing, "write_csv", fill_the_disk)
        assert "Make room" in die1va(*again, status=1).err
    assert contents("run", *results) == before and len(advanced) == 2
    die1va(*again)
    die1va(*EVALUATE[:-1], "fresh", "--seed", 1)
    assert_same(open_results("run"), open_results("fresh"))
    assert len(list(Path("run/fits").iterdir())) == 1


def test_a_refused_command_leaves_the_folder_untouched_and_a_resume_keeps_the_log(plot, die1va):
    command = "evaluate", *plot, "-o", "run"
    die1va(*command)
    before = contents("run")
    assert "with seed 0" in die1va(*command, "--seed", 1, status=2).err
    assert contents("run") == before
    shutil.move(last := max(Path("plot/qsms").iterdir()), "aside")
    assert "on other data" in die1va(*command, status=2).err
    assert contents("run") == before
    shutil.move("aside", last)
    die1va(*command)
    assert Path("run/events.jsonl").read_bytes().startswith(before[Path("run/events.jsonl")])


def test_fits_of_other_folds_are_not_reused_when_the_settings_are_lost(first, die1va):
    Path("run/run.json").unlink()
    assert "run.json is lost" in die1va(*EVALUATE, "--seed", 1, status=2).err
    assert "3 of 3 fits are done already" in die1va(*EVALUATE).out
    assert_same(open_results("run"), first)


def test_files_that_could_not_be_read_are_read_again(plot, die1va):
    broken = min(Path("plot/qsms").iterdir())
    whole = broken.read_bytes()
    broken.write_bytes(whole[:300])
    die1va("evaluate", *plot, "-o", "run")
    assert open_results("run").attrs["trees"] == 13
    broken.write_bytes(whole)
    die1va("evaluate", *plot, "-o", "run", "--overwrite")
    assert open_results("run").attrs["trees"] == 14
    assert open_features("run/features.zarr").attrs["failures"] == []


def test_what_file_managers_leave_is_ignored(first, die1va):
    [fits] = Path("run/fits").iterdir()
    for folder in (fits, fits.parent, "run/results.zarr", "run/results.zarr/accuracy", "run"):
        for name in (".DS_Store", "._0_0.npz", "0_0 (1).npz"):
            Path(folder, name).write_text("litter")
    assert "3 of 3 fits are done already" in die1va(*EVALUATE).out
    assert_same(open_results("run"), first)
    Path("new").mkdir()
    Path("new/.DS_Store").touch()
    die1va(*EVALUATE[:-1], "new")


def test_a_run_inside_the_folder_of_qsms_is_not_read_as_input(plot, die1va):
    for _ in range(2):
        assert "Passed over" not in die1va("evaluate", *plot, "-o", "plot/qsms/run").out


def test_a_report_loses_none_of_the_users_tables(first):
    Path("own/tables").mkdir(parents=True)
    for name in ("trees", "strata"):
        Path(f"own/tables/{name}.csv").write_text(name)
    for _ in range(2):
        writing.write_report(first, "own")
    assert Path("own/tables/strata.csv").read_text() == "strata"
    [kept] = Path("own/tables").glob("*earlier*")
    assert (kept.name, kept.read_text()) == ("trees (earlier).csv", "trees")


def test_leave_to_overwrite_does_not_pass_to_another_study(first, die1va, monkeypatch):
    def interrupt(event):
        if isinstance(event, Planned):
            raise KeyboardInterrupt

    monkeypatch.setattr("os._exit", sys.exit)
    other = "evaluate", "table.csv", "--folds", 2, "-o", "run", "--method"
    with listening(interrupt):
        die1va(*other, "pca", "--overwrite", status=130)
    shutil.rmtree("run/fits")
    assert "holds a run of filter" in die1va(*other, "hfs", status=2).err
    assert_same(open_results("run"), first)


def test_a_run_that_python_extends_keeps_no_stale_report(first):
    table = pd.read_csv("table.csv")
    arguments = table.drop(columns="species"), table["species"], ["filter"]
    writing.write_report(evaluate(*arguments, folds=2, output="own"), "own")
    Path("own/tables/strata.csv").write_text("mine")
    evaluate(*arguments, folds=2, output="own")
    assert Path("own/report.html").exists()
    evaluate(*arguments, folds=2, repeats=2, output="own")
    assert list(contents("own", "*.html", "tables/*").values()) == [b"mine"]


def test_outputs_take_the_format_of_their_suffix(plot, die1va):
    die1va("extract", *plot[:3], "-o", "f.csv")
    die1va("extract", *plot[:3], "-o", "f.zarr")
    table, store = pd.read_csv("f.csv"), open_features("f.zarr")
    assert list(table["tree_id"]) == list(store["tree_id"].values)
    heights = store["features"].sel(feature="TreeHeight").values
    assert table["TreeHeight"].to_numpy() == pytest.approx(heights, rel=1e-14)
    die1va("fit", "f.zarr", "--method", "filter", "-o", "model")
    die1va("predict", "model", "f.csv", "-o", "p.xlsx")
    die1va("predict", "model", "f.zarr", "-o", "p.parquet")
    from_table, from_store = (
        pd.read_excel("p.xlsx", engine="openpyxl"),
        pd.read_parquet("p.parquet"),
    )
    assert list(from_table["probability"]) == list(from_store["probability"])


@pytest.mark.parametrize("own_file", [False, True])
def test_features_go_with_the_results_that_they_gave(first, plot, die1va, own_file):
    die1va("evaluate", *plot, "-o", "run", "--overwrite")
    for data in (plot[:3], ["run/features.zarr"]):
        die1va("evaluate", *data, *plot[3:], "--seed", 1, "-o", "plot/../run", "--overwrite")
        assert open_features("run/features.zarr").sizes["sample"] == 14
    if own_file:
        Path("run/features.zarr/notes.txt").write_text("mine")
    assert "Report:" in die1va(*EVALUATE, "--overwrite").out
    assert Path("run/features.zarr").exists() == own_file
    assert not list(Path("run").glob(".features*"))
