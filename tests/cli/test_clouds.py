"""Every command takes point clouds. The trees and their scans are simulated."""

import gc
import shutil
import weakref
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

from die1va_dask import (
    InputError,
    compute_shape_features,
    extract_features,
    load_model,
    open_features,
    open_results,
    read_clouds,
    reconstruct,
)
from die1va_dask.clouds.scanning import scan_from_ground
from die1va_dask.clouds.scanning.forest import write_las
from die1va_dask.features import catalogue
from die1va_dask.inputs import cloud_trees, gathering
from die1va_dask.inputs.sources import cloud_files
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.report.figures import tree_figure
from die1va_dask.report.figures import trees as drawing
from die1va_dask.runtime.events import Advanced, Planned, listening

MAP = np.array([634_000.0, 4_881_000.0, 250.0])
TREES = list(simulate_forest(12, n_species=2, cylinders=150))
SPECIES = {tree.tree_id: tree.species for tree in TREES}
QUICK = {"families": ["classic"]}


@pytest.fixture(scope="module")
def scans():
    return [scan_from_ground(tree.qsm, step=0.25) + MAP for tree in TREES]


def write_plot(path, scans, numbers, field="treeID", **others):
    owners = np.repeat(numbers, list(map(len, scans))).astype(np.int32)
    order = np.random.default_rng(0).permutation(len(owners))
    Path(path).parent.mkdir(exist_ok=True)
    fields = {field: owners} | {name: change(owners) for name, change in others.items()}
    write_las(Path(path), np.concatenate(scans)[order], {n: v[order] for n, v in fields.items()})


def write_folder(folder, scans):
    Path(folder).mkdir(exist_ok=True)
    for tree, points in zip(SPECIES, scans, strict=False):
        write_las(Path(folder, f"{tree}.laz"), points)
    pd.Series(SPECIES, name="species").rename_axis("tree_id").to_csv("labels.csv")


def species_of(store):
    return dict(zip(store["tree_id"].values, store["species"].values, strict=True))


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are read whole."""
    names, find_trees = [], cloud_trees.find_trees

    def spy(path, field):
        names.append(path.name)
        return find_trees(path, field)

    monkeypatch.setattr(cloud_trees, "find_trees", spy)
    return names


def test_features_are_those_of_the_qsm_and_then_of_the_points(die1va, scans):
    write_folder("scans", scans[:2])
    store = extract_features("scans")
    [cloud] = read_clouds("scans/sim0002.laz")
    qsm = reconstruct(cloud)
    expected = [*catalogue.compute_features(qsm), *compute_shape_features(cloud.points)]
    np.testing.assert_allclose(store["features"].values[1], expected, rtol=1e-9)
    assert tuple(store["feature"].values[:13_567]) == catalogue.feature_names()
    assert store["fit"].values[1] == qsm.fit
    assert 0.01 < store["point_spacing"].values[1] < 0.1
    assert store["x"].values[1] == pytest.approx(TREES[1].qsm.position[0] + MAP[0], abs=0.3)


def test_only_what_is_asked_for_is_computed(die1va, scans, monkeypatch):
    write_folder("scans", scans[:2])
    whole, family = extract_features("scans"), catalogue.shape_feature_families()[0]
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "features_from_sighting", None)
        assert not extract_features("scans", **QUICK).attrs["failures"]
    monkeypatch.setattr(cloud_files, "model_tree", None)
    die1va("extract", "scans", "--families", family, "-o", "f.zarr")
    part = open_features("f.zarr")
    assert set(part["family"].values) == {family}
    assert "fit" not in part
    np.testing.assert_array_equal(part["features"], whole["features"].sel(feature=part["feature"]))
    assert (
        "no family 'no'" in die1va("extract", "scans", "--families", "no", "-o", "g", status=2).err
    )


@pytest.mark.parametrize("family", ["classic", "shape_size"])
def test_a_tree_with_y_up_is_refused(die1va, family):
    points = scan_from_ground(TREES[0].qsm, step=0.12)
    write_las(Path("lying.laz"), points[:, [0, 2, 1]], {"one": np.ones(len(points), "i4")})
    with pytest.raises(InputError, match="on its side"):
        extract_features("lying.laz", tree_field="one", families=[family])


def test_from_scans_to_names(die1va, scans):
    write_folder("scans", scans)
    labels = "--labels", "labels.csv"
    die1va("evaluate", "scans", *labels, "--method", "filter", "--folds", 2, "-o", "run")
    cube = open_results("run")
    assert "computed from laser scans" in Path("run/report.html").read_text("utf-8")
    assert pd.read_csv("run/tables/trees.csv")["fit"].between(0, 1).all()
    [dots] = tree_figure(cube, "sim0003").renderers
    assert dots.data_source.data["y"].max() == pytest.approx(TREES[2].qsm.height, rel=0.1)

    die1va("fit", "run/features.zarr", "--method", "pca", "-o", "model")
    die1va("predict", "model", "scans/sim0003.laz", "-o", "one.csv")
    [row] = pd.read_csv("one.csv", keep_default_na=False).to_dict("records")
    assert (row["tree_id"], row["outside_training"]) == ("sim0003", "")
    assert row["fit"] == pytest.approx(cube["fit"].values[2], abs=1e-4)

    write_las(Path("sparse.laz"), scan_from_ground(TREES[2].qsm, step=0.9))
    assert "sparser or denser" in die1va("predict", "model", "sparse.laz", "-o", "sparse.csv").out

    write_forest(TREES, "forest")
    die1va("extract", "forest/qsms", *labels, "-o", "qsms.zarr")
    assert "fit" not in open_features("qsms.zarr")
    for data in ("forest/qsms", "qsms.zarr"):
        assert "needs point clouds" in die1va("predict", "model", data, "-o", "p.csv", status=2).err
    with pytest.raises(InputError, match="needs point clouds"):
        load_model("model").predict(open_features("qsms.zarr"))
    die1va("fit", "qsms.zarr", "--method", "filter", "-o", "of-qsms")
    assert (
        "unlike the training trees in format"
        in die1va("predict", "of-qsms", "scans", "-o", "p.csv").out
    )


def test_a_density_that_tracks_species_is_a_finding(die1va, scans):
    write_folder("even", scans)
    write_folder("uneven", [points[:: 1 + 7 * (n % 2)] for n, points in enumerate(scans)])
    options = "--labels", "labels.csv", "--families", "classic", "--method", "filter"
    assert "Scan density" not in die1va("fit", "even", *options, "-o", "one").out
    out = die1va("fit", "uneven", *options, "-o", "other").out
    assert "Scan density tracks species" in out
    assert "(6 trees)" in out and "spacing alone tells much" in out
    assert "different settings" not in out


def test_a_thinned_batch_is_reported_though_each_tree_is_in_range(die1va, scans):
    write_folder("scans", [scans[0][::12], *scans[1:]])
    write_folder("thinned", [points[::4] for points in scans[1:]])
    options = "--labels", "labels.csv", "--families", "shape_size", "--method", "filter"
    die1va("fit", "scans", *options, "-o", "model")
    assert "as a whole" not in die1va("predict", "model", "scans", "-o", "same.csv").out
    out = die1va("predict", "model", "thinned", "-o", "thin.csv").out
    assert "as a whole, these scans are sparser" in out
    assert "in point_spacing" not in out


def test_excluded_shapes_are_not_computed(die1va, scans, monkeypatch):
    write_folder("scans", scans)
    command = "evaluate", "scans", "--labels", "labels.csv", "--method", "size-only", "--folds", 2
    die1va(*command, "--exclude-features", "shape_[bs]*", "-o", "some")
    store, whole = open_features("some/features.zarr"), extract_features("scans/sim0001.laz")
    lost = set(whole["family"].values) - set(store["family"].values)
    assert lost == {"shape_bark", "shape_stem", "shape_stubs"}
    expected = whole["features"].sel(feature=store["feature"])
    np.testing.assert_array_equal(store["features"][:1], expected)
    monkeypatch.setattr(catalogue, "compute_shape_features", None)
    die1va(*command, "--exclude-features", "shape_*", "-o", "none")
    assert open_features("none/features.zarr")["features"].shape == (12, 13_567)


def test_a_report_reads_only_so_many_points_again(die1va, scans, monkeypatch):
    write_folder("scans", scans[:1])
    write_plot("scans/plot.laz", scans[1:4], [1, 2, 3])
    cube = extract_features("scans", **QUICK)  # It has all that drawing needs of a cube.
    assert dict(drawing.tree_figures(cube, ["2", "sim0001"])).keys() == {"2", "sim0001"}
    monkeypatch.setattr(drawing, "_MOST_POINTS_READ", len(scans[0]))
    assert dict(drawing.tree_figures(cube, ["2", "sim0001"])).keys() == {"sim0001"}


def test_a_format_that_is_not_read_is_named(die1va):
    Path("oak.e57").write_bytes(b"ASTM-E57" + bytes(999))
    assert "convert it to LAZ" in die1va("extract", "oak.e57", "-o", "f.zarr", status=2).err


def test_doubtful_volumes_are_named(die1va, scans):
    write_folder("scans", [scans[0][::40]])
    assert "Doubt the volumes of 1 tree" in die1va("extract", "scans", "-o", "f.zarr").out


def test_a_bad_tree_costs_only_itself(die1va, scans):
    write_folder("scans", scans[:2])
    write_plot("scans/plot.laz", [scans[2], scans[3][:12], scans[4]], [1, 2, 17])
    Path("scans/cut.laz").write_bytes(Path("scans/sim0001.laz").read_bytes()[:2000])
    Path("scans/empty.ply").touch()
    np.savetxt("scans/sim0006.pts", scans[5], "%.3f", header=str(len(scans[5])), comments="")
    Path("scans/field.csv").write_text("tree_id,x,y,z,species\nsim0006,1,2,3,ash\n17,4,5,6,ash\n")
    store = extract_features("scans", "scans/field.csv", **QUICK)
    assert species_of(store) == {
        "1": "",
        "17": "ash",
        "sim0001": "",
        "sim0002": "",
        "sim0006": "ash",
    }
    causes = {Path(each["source"]).name: each["cause"] for each in store.attrs["failures"]}
    assert causes.keys() == {"cut.laz", "empty.ply", "plot.laz"}
    assert causes["plot.laz"].startswith("tree 2: it has only")


@pytest.mark.parametrize(
    ("files", "plots"),
    [
        (("plot1", "plot2"), (1, 2)),
        (("31", "32"), (31, 32)),
        (("north", "south"), ("North", "South")),
        (("HEW29_segmented", "HEW30_segmented"), ("HEW29", "HEW30")),
        (("p1/trees", "p2/trees"), ("P1", "P2")),
    ],
)
def test_plots_that_share_tree_numbers(die1va, scans, files, plots):
    write_plot(f"{files[0]}.laz", scans[:2], [1, 17])
    write_plot(f"{files[1]}.laz", scans[2:5], [1, 2, 17])
    first, second = plots
    rows = [(first, 1, "ash"), (first, 17, "elm"), (second, 1, "oak"), (second, 2, "fir")]
    rows += [(second, 17, "yew"), (first, 2, "box")]
    pd.DataFrame(rows, columns=["plot", "tree_id", "species"]).to_csv("field.csv", index=False)
    clouds, expected = [f"{file}.laz" for file in files], ["ash", "elm", "oak", "fir", "yew"]
    assert extract_features(clouds, "field.csv", **QUICK)["species"].values.tolist() == expected
    die1va("reconstruct", *clouds, "-o", "out")
    assert sorted(extract_features("out", "field.csv", **QUICK)["species"].values) == sorted(
        expected
    )


def test_labels_may_name_a_tree_with_its_file(die1va, scans):
    write_plot("stand.laz", scans[:2], [1, 17])
    Path("field.csv").write_text("tree_id,species\nstand_1,ash\nstand_17,elm\n")
    store = extract_features("stand.laz", "field.csv", **QUICK)
    assert species_of(store) == {"stand_1": "ash", "stand_17": "elm"}


def test_the_tree_field_is_part_of_what_a_store_keeps(die1va, scans, reads):
    write_plot("plot.laz", scans[:3], [1, 2, 3], "crown", other=lambda numbers: numbers + 10)
    options = "--families", "classic", "-o", "f.zarr"
    assert "--tree-field" in die1va("extract", "plot.laz", *options, status=2).err
    die1va("extract", "plot.laz", "--tree-field", "crown", *options)
    reads.clear()
    die1va("extract", "plot.laz", *options)
    assert not reads
    assert (
        "would lose"
        in die1va("extract", "plot.laz", "--tree-field", "other", *options, status=2).err
    )
    die1va("extract", "plot.laz", "--tree-field", "other", "--overwrite", *options)
    assert open_features("f.zarr")["tree_id"].values.tolist() == ["11", "12", "13"]


def test_a_workflow_takes_a_plot(die1va, scans):
    write_plot("plot.laz", scans, range(1, 13), "crown")
    pd.DataFrame({"id": range(1, 13), "species": SPECIES.values()}).to_csv("field.csv", index=False)
    Path("study.toml").write_text(
        'data = "plot.laz"\nlabels = "field.csv"\ntree_field = "crown"\nfamilies = ["classic"]\n'
        'folds = 2\n[[method]]\nname = "filter"\n'
    )
    die1va("run", "study.toml", "-o", "run")
    cube = open_results("run")
    assert cube["true_species"].values.tolist() == list(SPECIES.values())
    [dots] = tree_figure(cube, "12").renderers
    assert dots.data_source.data["y"].max() == pytest.approx(TREES[11].qsm.height, rel=0.1)


@pytest.mark.parametrize("held_points", [1000, 10**7])
def test_a_plot_is_read_once_with_a_task_for_each_tree(
    die1va, scans, reads, monkeypatch, held_points
):
    monkeypatch.setattr(cloud_trees, "_MOST_HELD_POINTS", held_points)
    write_plot("plot.laz", scans[:4], [1, 2, 3, 4])
    events = []
    with listening(events.append):
        store = extract_features("plot.laz", **QUICK)
    assert reads == ["plot.laz"]
    trees = [Planned("tree", 4), *[Advanced("tree")] * 4]
    assert events == [Planned("extract", 1), *trees, Advanced("extract")]
    with dask.config.set(scheduler="sync"):
        assert extract_features("plot.laz", **QUICK).identical(store)


def test_processes_give_the_same_features(die1va, scans):
    write_folder("scans", scans[:1])
    write_plot("scans/plot.laz", scans[1:4], [1, 2, 3])
    die1va("extract", "scans", "-o", "threads.zarr")
    die1va("extract", "scans", "--scheduler", "processes", "--workers", 2, "-o", "processes.zarr")
    xr.testing.assert_identical(open_features("processes.zarr"), open_features("threads.zarr"))


@pytest.mark.parametrize("plots_that_fit", [0.5, 1.5])
def test_large_plots_are_not_held_together(die1va, scans, monkeypatch, plots_that_fit):
    monkeypatch.setattr(cloud_trees, "_MOST_HELD_POINTS", plots_that_fit * sum(map(len, scans[:2])))
    for name in "abc":
        write_plot(f"plots/{name}.laz", scans[:2], [1, 2])
    chunks, held, find_trees = [], [], cloud_trees.find_trees

    def spy(path, field):
        held.append(sum(chunk() is not None for chunk in chunks))
        trees = find_trees(path, field)
        chunks.append(weakref.ref(trees[0].pieces[0].base))
        return trees

    monkeypatch.setattr(cloud_trees, "find_trees", spy)
    gc.disable()
    try:
        assert extract_features("plots", **QUICK).sizes["sample"] == 6
    finally:
        gc.enable()
    assert held == [0, 0, 0]


def test_an_interrupted_plot_resumes_at_its_tree(die1va, scans, reads, monkeypatch):
    monkeypatch.setattr(cloud_trees, "_MOST_HELD_POINTS", 1000)
    write_plot("plots/a.laz", [scans[0], scans[1], scans[2][:9]], [1, 2, 3])
    write_plot("plots/b.laz", scans[3:7], [1, 2, 3, 4])
    whole, take_piece, taken = (
        extract_features("plots", **QUICK),
        gathering.Gathering.take_piece,
        [],
    )

    def interrupt(self, measured):
        if len(taken) == 5:
            raise KeyboardInterrupt
        taken.append(take_piece(self, measured))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gathering.Gathering, "take_piece", interrupt)
        extract_features("plots", store="f.zarr", **QUICK)
    reads.clear()
    events = []
    with listening(events.append):
        resumed = extract_features("plots", store="f.zarr", **QUICK)
    assert reads == ["b.laz"]
    assert Planned("tree", 4, 2) in events
    assert resumed.compute().identical(whole)


def test_text_clouds_and_tables_are_told_apart(die1va, scans):
    cloud = pd.DataFrame(scans[0], columns=[*"xyz"]).assign(label=lambda own: own.index % 2)
    cloud.to_csv("cloud.csv", index=False)
    cloud.assign(curvature=0.5).to_csv("odd.csv", index=False)
    for name in ("cloud.csv", "odd.csv"):
        assert "point clouds need their species" in die1va("fit", name, "-o", "m", status=2).err

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((200, 4)) * [90, 90, 4, 1], columns=[*"xyz", "taper"])
    table["taper"] += table.index % 2
    for column in ("species", "class"):
        table.assign(**{column: table.index % 2}).to_csv("table.csv", index=False)
        die1va("fit", "table.csv", "--method", "filter", "--overwrite", "-o", "model")
    table.to_csv("new.csv", index=False)
    die1va("predict", "model", "new.csv", "-o", "named.csv")
    assert len(pd.read_csv("named.csv")) == 200


def test_a_mixed_folder_loses_nothing_quietly(die1va, scans):
    write_folder("data", scans[:3])
    die1va("reconstruct", "data", "-o", "data/ours")
    store = extract_features("data", **QUICK)
    assert store.attrs["origin"] == "cloud"
    assert "Passed over 5 files" in store.notes[0]

    write_forest(TREES[:3], "data/theirs")
    shutil.rmtree("data/ours")
    store = extract_features("data", **QUICK)
    assert store.attrs["origin"] == "qsm"
    assert "passed over 3 point clouds" in store.notes[0]

    write_folder("data", scans[:7])
    with pytest.raises(InputError, match=r"mix 7 point clouds.*3 QSMs"):
        extract_features("data")


def test_clouds_behind_a_stray_matlab_file_are_pointed_out(die1va, scans):
    write_folder("scans", scans[:2])
    savemat("scans/notes.mat", {"plot": 1})
    with pytest.raises(InputError, match=r"no cylinders.*passed over 2 point clouds"):
        extract_features("scans")
