"""Each tool numbers trees, cylinders and orders in its own way. The trees are simulated."""

from dataclasses import replace

import numpy as np
import pytest

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import compute_features
from die1va_dask.qsm.measures.branches import trace_skeleton
from die1va_dask.qsm.reading import read_qsms
from tests.qsm import writers
from tests.qsm.test_formats import as_nodes, assert_same_features


@pytest.fixture
def read_frame(tmp_path):
    def read(frame, **options):
        frame.to_csv(tmp_path / "tree.csv", index=False, **options)
        (qsm,) = read_qsms(tmp_path / "tree.csv")
        return qsm

    return read


@pytest.mark.parametrize(
    ("sections", "names"),
    [((0, 1, 2), "0 1 2"), ((7, 3, 12), "7 3 12"), ((0, 0, 0), "0 1 2"), ((-1, 4, 5), "0 1 2")],
)
def test_raycloud_trees_take_their_roots_section_or_else_their_line(sections, names, tmp_path):
    lines = [f"9.5, 0,0,0,0.1,-1,1,{section}, 0,0,2,0.1,0,1,99\n" for section in sections]
    header = "height, x,y,z,radius,parent_id,weight,section_id\n"
    (tmp_path / "trees.txt").write_text(header + "".join(lines))
    assert [qsm.name for qsm in read_qsms(tmp_path / "trees.txt")] == names.split()


@pytest.mark.parametrize("stem_order", [1, 2])
@pytest.mark.parametrize("kind", ["treeqsm", "treeqsm-text 15", "cylinder-csv", "archi", "treeml"])
def test_the_stems_order_is_the_roots(kind, stem_order, tree, tmp_path):
    shifted = replace(tree)
    object.__setattr__(shifted, "order", tree.order + stem_order - (kind == "archi"))
    writers.WRITERS[kind](tmp_path / "tree", shifted)
    assert list(read_qsms(tmp_path / "tree")[0].order) == list(tree.order)


def test_archis_export_for_treeqsm(tree, tmp_path):
    header = (
        "radius_cyl length startX startY startZ axisX axisY axisZ parent_ID extension_ID added "
        "radius_cyl axis_ID branching_order position_in_branch"
    )
    rows = writers.matrix(tree, "added other branch BranchOrder other")
    rows[:, 13] += 1
    np.savetxt(tmp_path / "tree", rows, header=header, comments="")
    assert_same_features(*read_qsms(tmp_path / "tree"), tree)


def test_rtwigs_ids_in_place_of_extensions(tree, read_frame, tmp_path):
    own_numbers = 1 + np.arange(len(tree.radius))
    cylinder = writers.cylinder_struct(tree) | {"extension": own_numbers}
    writers.write_mat(tmp_path / "tree.mat", {"cylinder": cylinder})
    assert_same_features(*read_qsms(tmp_path / "tree.mat"), tree)
    frame = writers.table(tree, own_numbers, 0).rename(columns={"id": "extension"})
    frame[["axis_x", "axis_y", "axis_z"]] = tree.axis
    frame = frame.drop(columns=["end_x", "end_y", "end_z"]).assign(length=tree.length)
    assert_same_features(read_frame(frame.sample(frac=1, random_state=0)), tree)


def arbor_table(tree):
    nodes = replace(as_nodes(tree), branch=tree.branch, order=tree.order)
    frame = writers.table(nodes, 2 + np.arange(len(tree.radius)), no_parent=1).round(6)
    names = {"id": "cyl_ID", "parent": "parent_ID", "branch": "axis_ID", "order": "branch_order"}
    return frame.rename(columns=names)


@pytest.mark.parametrize("renumber", [lambda ids: ids, lambda ids: ids - 1, lambda ids: 500 - ids])
def test_arbors_cylinders_are_linked_by_place(renumber, tree, read_frame):
    frame = arbor_table(tree)
    frame["parent_ID"] = renumber(frame["parent_ID"])
    assert list(read_frame(frame).parent) == list(tree.parent)
    with pytest.raises(InputError, match="are rows missing"):
        read_frame(frame.drop(index=3))


@pytest.mark.parametrize("column", ["extension_ID", "subtree_length", "growthLength", "childCyID"])
def test_a_table_cut_between_rows_is_refused(column, tree, read_frame):
    successor = trace_skeleton(tree).successor
    frame = arbor_table(tree).replace({"parent_ID": {1: 0}})
    if column == "extension_ID":
        frame = frame.rename(columns={"radius": "radius_cyl"})
        frame[column] = np.where(successor < 0, 0, successor + 2)
    elif column == "subtree_length":
        frame[column] = np.where(successor < 0, 0, tree.length[successor])
    elif column == "growthLength":
        frame = writers.table(tree).assign(segmentID=0, length=tree.length)
        frame = frame.rename(columns={"parent": "parentID"})
        frame[column] = tree.length + np.where(successor < 0, 0, tree.length[successor])
    else:
        frame = writers.treeml_table(tree, 1).assign(childCyID=successor + 1)
    assert len(read_frame(frame).radius) == len(tree.radius)
    with pytest.raises(InputError, match="are rows missing"):
        read_frame(frame[:3])


def test_treeqsm_text_without_a_late_row_is_refused(tree, tmp_path):
    rows = writers.matrix(tree)
    continued = np.flatnonzero(rows[:, 9])
    np.savetxt(tmp_path / "tree", np.delete(rows, continued[-2] + 1, axis=0))
    with pytest.raises(InputError, match=r"sorted or removed|rows missing|cycle"):
        read_qsms(tmp_path / "tree")


@pytest.mark.parametrize(
    ("origin", "shift", "scale", "names"),
    [
        (("tree", 1), 9, 1, ["tree_a", "tree_b", "tree_a"]),
        (("tree", 1), 0, 1.3, ["tree_a", "tree_b", "tree_a"]),
        (("tree", 1), 0.1, 1.06, [None, None, None]),
    ],
)
def test_place_and_height_part_trees_of_one_name(origin, shift, scale, names, tree, tmp_path):
    other = replace(tree, start=tree.start * scale + (shift, 0, 0), length=tree.length * scale)
    records = [writers.record(qsm, *origin) for qsm in (tree, other, tree)]
    writers.write_struct_array(tmp_path / "a.mat", records)
    assert [qsm.name for qsm in read_qsms(tmp_path / "a.mat")] == names


def test_a_model_saved_again_under_another_variable_is_read_once(tree, tmp_path):
    best, thicker = writers.record(tree), writers.record(replace(tree, radius=1.1 * tree.radius))
    writers.write_mat(tmp_path / "a.mat", {"All": np.array([thicker, best]), "Best": best})
    radii = [qsm.radius[0] / tree.radius[0] for qsm in read_qsms(tmp_path / "a.mat")]
    assert radii == pytest.approx([1.1, 1])


@pytest.mark.parametrize("with_fitted_radius", [False, True])
def test_unmarked_bridges_are_found(with_fitted_radius, tree, read_frame):
    rng = np.random.default_rng(0)
    skeleton = trace_skeleton(tree)
    first = skeleton.first[1:][skeleton.successor[skeleton.first[1:]] >= 0]
    bridges = first[::2]
    # As in TreeQSM: every cylinder is off sideways, but a bridge leaves its parent's axis.
    start = tree.start.copy()
    for row, parent in list(enumerate(tree.parent))[1:]:
        start[row] += start[parent] - tree.start[parent]
        if row not in bridges:
            start[row] += np.cross(tree.axis[row], rng.normal(0, 0.01, 3))
    frame = writers.table(replace(tree, start=start))
    if with_fitted_radius:
        fitted = rng.random(len(start))
        fitted[bridges] = fitted[skeleton.successor[bridges]]
        frame["raw_radius"] = fitted
    assert list(np.flatnonzero(read_frame(frame).added)) == sorted(bridges)
    assert read_frame(writers.table(tree)).added is None


def test_real_exports_give_their_tree(shared):
    (export,) = read_qsms(shared / "faults/writers/rtwig_standardised.csv.gz")
    (source,) = read_qsms(shared / "data/qsm/treeqsm-2.4/qsm.mat")
    assert compute_features(export) == pytest.approx(
        compute_features(source), rel=0.05, abs=1e-7, nan_ok=True
    )
