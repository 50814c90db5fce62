import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from die1va_dask.features.catalogue import compute_features, feature_names
from die1va_dask.qsm.model import QSM, check_metres
from die1va_dask.qsm.reading import NotAModel, read_qsms
from tests.qsm import writers


def assert_same_features(one, other):
    tolerance = np.where(["Alpha" in name for name in feature_names()], 1e-3, 1e-5)
    values = compute_features(one), compute_features(other)
    close = np.isclose(*values, rtol=tolerance, atol=1e-7, equal_nan=True)
    assert [feature_names()[index] for index in np.flatnonzero(~close)] == []


def as_nodes(qsm):
    """What a file of nodes can hold: each cylinder starts where its parent ends, unlabelled."""
    end = qsm.start + qsm.length[:, None] * qsm.axis
    start = np.where(qsm.parent[:, None] < 0, qsm.start, end[qsm.parent])
    return QSM(qsm.radius, np.linalg.norm(end - start, axis=1), start, end - start, qsm.parent)


@pytest.mark.parametrize("kind", writers.WRITERS)
def test_every_format_gives_the_same_features_in_map_coordinates(kind, tree, tmp_path):
    moved = replace(tree, start=tree.start + np.array([216_726.76, 5_199_920.49, 191.3]))
    writers.WRITERS[kind](tmp_path / "no suffix", moved)
    (read,) = read_qsms(tmp_path / "no suffix")
    assert (read.format, read.name) == (kind.split()[0], None)
    assert read.position == pytest.approx(moved.position, abs=1e-6)
    assert_same_features(read, as_nodes(tree) if kind == "raycloudtools" else tree)


@pytest.mark.parametrize("write", [writers.write_struct_array, writers.write_mat73])
@pytest.mark.parametrize(
    ("origins", "apart", "names"),
    [
        ([("P", 1), ("P", 1)], 0, [None, None]),
        ([("oak-1", 1), ("oak-2", 1)], 0, [None, None]),
        ([("P", 1), ("P", 2), ("P", 2)], 0, ["1", "2", "2"]),
        ([("oak", 1), ("ash", 2)], 9, ["oak", "ash"]),
        ([("oak", 1), ("ash", 1)], 9, ["oak", "ash"]),
    ],
)
def test_only_different_trees_of_an_array_are_named(write, origins, apart, names, tree, tmp_path):
    models = [replace(tree, start=tree.start + apart * index) for index in range(len(origins))]
    write(tmp_path / "a.mat", [writers.record(m, *o) for m, o in zip(models, origins, strict=True)])
    assert [qsm.name for qsm in read_qsms(tmp_path / "a.mat")] == names


def test_trees_of_one_table_are_parted_and_keep_their_ids_as_text(tree, tmp_path):
    thick = replace(tree, radius=2 * tree.radius)
    both = pd.concat([writers.treeml_table(tree, "007"), writers.treeml_table(thick, "9a")])
    both.sample(frac=1, random_state=1).to_csv(tmp_path / "plot.csv", index=False)
    radii = {qsm.name: qsm.radius for qsm in read_qsms(tmp_path / "plot.csv")}
    assert radii == {"007": pytest.approx(tree.radius), "9a": pytest.approx(thick.radius)}


@pytest.mark.parametrize("radius", ["radius", "radius_cyl"], ids=["arbor", "archi"])
def test_a_tiny_second_tree_is_parted_though_the_ids_run_on(radius, tmp_path):
    (tmp_path / "plot.csv").write_text(
        f"treeID,startX,startY,startZ,endX,endY,endZ,cyl_ID,parent_ID,{radius}\n"
        "1,0,0,0,0,0,2,1,0,0.1\n1,0,0,2,0,0,4,2,1,0.1\n2,5,0,0,5,0,1,3,0,0.02\n"
    )
    assert {qsm.name: qsm.height for qsm in read_qsms(tmp_path / "plot.csv")} == {"1": 4, "2": 1}


@pytest.mark.parametrize("ids", [(1, 2, 3), (-6, -4, -3), (5, 5.5, 6), (7, 1e3, 1e15)])
def test_parents_are_found_however_ids_are_spaced(ids, tmp_path):
    root, branch, stem = ids
    (tmp_path / "tree.csv").write_text(
        "id,parent,start_x,start_y,start_z,end_x,end_y,end_z,radius\n"
        f"{root},,0,0,0,0,0,2,0.1\n{branch},{stem},0,0,4,1,0,5,0.02\n{stem},{root},0,0,2,0,0,4,0.1\n"
    )
    assert read_qsms(tmp_path / "tree.csv")[0].parent.tolist() == [-1, 2, 0]


def test_raycloud_trees_are_named_by_line_and_rooted_at_their_heaviest_stem(tmp_path):
    (tmp_path / "trees.txt").write_text(
        "# trees\nx,y,z,radius,parent_id\n"
        "0,0,0,0.1,-1\n"
        "0,0,0,0.1,-1, 1,0,0,0.01,0, 0,0,2,0.1,0, 0,0,5,0.05,2\n"
    )
    (qsm,) = read_qsms(tmp_path / "trees.txt")
    assert (qsm.name, list(qsm.length), list(qsm.parent)) == ("1", [2, 1, 3], [-1, -1, 0])


def test_real_files_give_their_models_cylinders_volume_and_features(shared):
    with (shared / "data/expected.csv").open() as file:
        expectations = list(csv.DictReader(file))
    assert len(expectations) > 50
    for expected in expectations:
        models = read_qsms(shared / "data" / expected["file"])
        volume = sum(1000 * np.pi * qsm.radius**2 @ qsm.length for qsm in models)
        assert len(models) == int(expected["models"])
        assert sum(len(qsm.radius) for qsm in models) == int(expected["cylinders"])
        assert volume == pytest.approx(float(expected["volume_litres"]), abs=0.011)
        for qsm in models:
            check_metres(qsm)
            features = compute_features(qsm)
            assert features.shape == (13_567,)
            assert np.isfinite(features).sum() > 2000


@pytest.mark.parametrize(
    "name",
    [
        "qsm/not-a-qsm/Field21_010818.mat",
        "qsm/pytlidar/branch_Tf18_LeafOff_t1_m1.txt",
        "qsm/pytlidar/treedata_Tf18_LeafOff_t1_m1.txt",
        "tables/OneHectarePlot.xlsx",
        "tables/wytham-ten-models.csv.gz",
        "wytham21/labels.csv",
    ],
)
def test_real_files_beside_the_models_are_not_models(name, shared):
    with pytest.raises(NotAModel):
        read_qsms(shared / "data" / name)
