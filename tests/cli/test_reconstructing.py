"""`die1va reconstruct`. The trees and their scans are simulated."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from die1va_dask import extract_features
from die1va_dask.clouds.scanning import scan_from_ground
from die1va_dask.clouds.scanning.forest import write_las
from die1va_dask.features.catalogue import feature_names
from die1va_dask.inventory.qsm_folder import folder, reconstructing
from die1va_dask.inventory.qsm_folder.names import choose_stems
from die1va_dask.qsm.simulation import simulate_forest

MAP = np.array([634_000.0, 4_881_000.0, 250.0])
MODELS = [tree.qsm for tree in simulate_forest(4, cylinders=150)]
COMMAND = "reconstruct", "scans", "-o", "out"


@pytest.fixture(scope="module")
def scans():
    return [scan_from_ground(qsm, step=0.2) + MAP for qsm in MODELS]


def write_plot(scans, numbers):
    owners = np.repeat(numbers, list(map(len, scans))).astype(np.int32)
    write_las(Path("scans/plot.laz"), np.concatenate(scans), {"treeID": owners})


@pytest.fixture
def built(die1va, scans, monkeypatch):
    """Writes a tree and a plot with a fragment. Gets an entry for each tree that is built."""
    Path("scans").mkdir()
    write_las(Path("scans/oak.laz"), scans[0])
    write_plot([scans[1], scans[2], scans[3][:9]], [2, 17, 30])
    calls, reconstruct = [], reconstructing.reconstruct
    monkeypatch.setattr(
        reconstructing, "reconstruct", lambda points: calls.append(1) or reconstruct(points)
    )
    return calls


def files(place="out/qsms"):
    return {path.name: path.read_bytes() for path in Path(place).rglob("*.csv")}


def test_the_files_give_the_features_of_their_clouds(die1va, built, scans):
    assert "tree 30: it has only" in die1va(*COMMAND).out
    assert files().keys() == {"oak.csv", "plot_tree2.csv", "plot_tree17.csv"}
    direct = extract_features("scans", features=feature_names())
    through_files = extract_features("out").isel(sample=[0, 2, 1])
    np.testing.assert_allclose(through_files["features"], direct["features"], rtol=1e-6, atol=1e-9)
    np.testing.assert_array_equal(through_files["y"], direct["y"])
    assert set(through_files["format"].values) == set(direct["format"].values) == {"die1va"}

    trees = pd.read_csv("out/trees.csv")
    assert trees["tree_id"].tolist() == ["oak", "plot_tree2", "plot_tree17"]
    np.testing.assert_allclose(
        trees["height_m"], [np.ptp(each[:, 2]) for each in scans[:3]], rtol=0.05
    )
    np.testing.assert_allclose(
        trees["x"], [qsm.position[0] + MAP[0] for qsm in MODELS[:3]], atol=0.3
    )
    cylinders = pd.read_csv(Path("out", trees["qsm"][0]))
    volume = np.pi * (cylinders["radius"] ** 2 * cylinders["length"]).sum()
    assert trees["volume_m3"][0] == pytest.approx(volume, rel=1e-3)
    [failure] = pd.read_csv("out/failures.csv").to_dict("records")
    assert failure["cause"].startswith("tree 30")


def test_only_what_is_missing_or_changed_is_done(die1va, built, scans):
    die1va(*COMMAND)
    before = files("out")
    die1va(*COMMAND)
    assert len(built) == 3
    Path("out/qsms/plot_tree2.csv").unlink()
    die1va(*COMMAND)
    assert len(built) == 4
    assert files("out") == before
    write_las(Path("scans/oak.laz"), scans[3])
    die1va("reconstruct", "scans/oak.laz", "-o", "out")
    assert len(built) == 5
    assert {name for name, text in files("out").items() if text != before[name]} == {
        "oak.csv",
        "trees.csv",
    }
    assert len(pd.read_csv("out/trees.csv")) == 3


def test_an_interrupted_run_resumes(die1va, built, monkeypatch):
    take_piece = folder.QSMFolder.take_piece

    def interrupt(self, measured):
        if len(files()) == 2:
            raise KeyboardInterrupt
        take_piece(self, measured)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder.QSMFolder, "take_piece", interrupt)
        reconstructing.reconstruct_files("scans", Path("out"))
    with Path("out/.die1va-qsms").open("a") as ledger:
        ledger.write('\n["Written", "cut sho')
    assert "1 of 3 trees are done" in die1va(*COMMAND).out
    die1va("reconstruct", "scans", "-o", "whole")
    assert files("out") == files("whole")


def test_nothing_of_the_users_is_lost(die1va, built, scans):
    die1va(*COMMAND)
    stale = files()["plot_tree17.csv"]
    for name in ("qsms/oak.csv", "trees.csv", "qsms/plot_tree5.csv"):
        Path("out", name).write_text("mine")
    write_las(Path("scans/oak.laz"), scans[3])
    write_plot(scans[1:3], [2, 5])
    assert "Moved 4 files" in die1va(*COMMAND).out
    mine = dict.fromkeys(["oak.csv", "trees.csv", "plot_tree5.csv"], b"mine")
    assert files("out/.earlier") == mine | {"plot_tree17.csv": stale}
    assert extract_features("out", features=["TreeHeight"]).sizes["sample"] == 3


def test_overwriting_keeps_only_the_clouds_that_are_given(die1va, built):
    die1va(*COMMAND)
    Path("out/qsms/plot_tree2.csv").write_text("mine")
    die1va("reconstruct", "scans/oak.laz", "--overwrite", "-o", "out")
    assert files().keys() == {"oak.csv"}
    assert files("out/.earlier") == {"plot_tree2.csv": b"mine"}
    assert pd.read_csv("out/failures.csv").empty


def test_a_slip_costs_no_earlier_work(die1va, built):
    die1va(*COMMAND)
    before = files("out")
    assert "no field" in die1va(*COMMAND, "--tree-field", "typo", "--overwrite", status=2).err
    assert files().items() <= before.items()
    assert len(files()) == 3
    die1va(*COMMAND)
    assert files("out") == before


def test_moved_clouds_keep_their_files(die1va, built):
    die1va(*COMMAND)
    before = files()
    shutil.move("scans", "elsewhere")
    die1va("reconstruct", "elsewhere", "-o", "out")
    assert files() == before
    assert pd.read_csv("out/trees.csv")["source"].str.contains("elsewhere").tolist() == [True] * 3


def test_other_folders_and_inputs_are_refused(die1va, built):
    Path("out").mkdir()
    Path("out/thesis.txt").write_text("mine")
    assert "not a folder of QSMs" in die1va(*COMMAND, "--overwrite", status=2).err
    assert "is an input" in die1va("reconstruct", "scans", "-o", "scans", status=2).err
    assert "no point cloud" in die1va("reconstruct", "out", "-o", "new", status=2).err
    Path("empty.laz").touch()
    assert "is empty" in die1va("reconstruct", "empty.laz", "-o", "new", status=2).err


def test_names_neither_collide_nor_leave_the_folder():
    names = ["a/oak.las", "b/oak.las", "Ash.las", "ash.ply", "ash.ply.gz", "plot.laz"]
    names += ["plot_tree1.laz", "...laz", "x?y.laz", "é" * 120 + ".laz"]
    stems = choose_stems([f"/scans/{name}" for name in names], {"/old/plot_tree9.laz": "elm"})
    assert list(stems.values()) == [
        *("a/oak", "b/oak", "Ash", "ash_ply", "ash_plyx", "plot"),
        *("plot_tree1_laz", "__", "x_y", "é" * 90),
    ]
    assert choose_stems(["/new/elm.laz"], {"/old/x.laz": "elm_tree3"}) == {
        "/new/elm.laz": "elm_laz"
    }


def test_no_qsm_is_named_like_a_device_of_windows():
    stems = choose_stems(["/s/aux.laz", "/s/COM1/nul.2.laz", "/s/conifer.laz"], {})
    assert list(stems.values()) == ["aux_", "COM1_/nul_.2", "conifer"]
