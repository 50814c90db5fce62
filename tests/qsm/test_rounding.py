"""Simulated trees on the map, saved with too few digits."""

from dataclasses import replace

import numpy as np
import pytest

from die1va_dask.errors import InputError
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.qsm.topology import sum_to_root
from tests.qsm import writers

PLACES = [(500_100.3, 6_100_204.8, 90), (-48_213.7, 812_345.6, 3), (99_999.5, 4_194_304.2, 0)]


def widest(qsm):
    return derive_tables(qsm).attributes["CrownDiamMax"]


def six_digits(path, qsm):
    np.savetxt(path, writers.matrix(qsm), fmt="%.6g", delimiter="\t")


def single_precision(path, qsm):
    cylinder = writers.cylinder_struct(qsm) | {"start": qsm.start.astype(np.float32)}
    writers.write_mat(path, {"QSM": {"cylinder": cylinder}})


def whole_metres(path, qsm):
    writers.treeml_table(qsm, 1).round({"start_x": 0, "start_y": 0}).to_csv(path, index=False)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("write", [six_digits, single_precision, whole_metres])
def test_starts_are_rebuilt_and_stay_on_the_map(write, place, tree, tmp_path):
    write(tmp_path / "tree", replace(tree, start=tree.start + place))
    (qsm,) = read_qsms(tmp_path / "tree")
    errors = np.abs((qsm.start - qsm.position) - (tree.start - tree.position))
    assert np.quantile(errors, 0.9) < 0.01
    assert errors.max() < 0.2  # Heights cannot show where a twig leaves a level parent.
    assert widest(qsm) == pytest.approx(widest(tree), rel=0.01)
    assert qsm.position == pytest.approx(place, abs=5 if write is six_digits else 0.1)


def test_a_loosely_joined_tree_is_refused_only_if_rounded(tree, tmp_path):
    shifts = np.cross(tree.axis, np.random.default_rng(0).normal(0, 0.2, tree.axis.shape))
    drift = np.column_stack([sum_to_root(tree.parent, shift) for shift in shifts.T])
    loose = replace(tree, start=tree.start + drift + PLACES[0])
    writers.WRITERS["treeqsm"](tmp_path / "tree", loose)
    assert np.array_equal(read_qsms(tmp_path / "tree")[0].start, loose.start)
    six_digits(tmp_path / "tree", loose)
    with pytest.raises(InputError, match="coordinates are rounded"):
        read_qsms(tmp_path / "tree")


@pytest.mark.parametrize("digits", ["%.6g", "%.7g", "%.0f"])
def test_rounded_starts_and_ends_are_refused(digits, tree, tmp_path):
    frame = writers.table(replace(tree, start=tree.start + PLACES[0]))
    for column in ("start_x", "start_y", "end_x", "end_y"):
        frame[column] = np.char.mod(digits, frame[column])
    frame.to_csv(tmp_path / "tree", index=False)
    with pytest.raises(InputError, match="rounded too coarsely"):
        read_qsms(tmp_path / "tree")


def test_a_bare_stem_of_rounded_nodes_is_refused(tmp_path):
    along = np.append(0, np.random.default_rng(0).uniform(0.2, 0.4, 40).cumsum())
    nodes = [
        f"{500_100 + z / 9:.6g},6.1002e+06,{z:.6g},0.1,{row - 1}" for row, z in enumerate(along)
    ]
    (tmp_path / "tree").write_text("x,y,z,radius,parent_id\n" + ", ".join(nodes))
    with pytest.raises(InputError, match="rounded too coarsely"):
        read_qsms(tmp_path / "tree")


def test_rounded_heights_are_refused(tree, tmp_path):
    writers.WRITERS["treeqsm"](tmp_path / "tree", replace(tree, start=tree.start.round()))
    with pytest.raises(InputError, match="heights are rounded"):
        read_qsms(tmp_path / "tree")


@pytest.mark.parametrize("kind", ["treeqsm", "cylinder-csv"])
def test_a_tree_drawn_on_whole_metres_is_left_alone(kind, tmp_path):
    levels = np.arange(8)
    start = np.outer(np.append(levels, levels + 1), (0, 0, 1)) + np.array([500_000, 6_000_000, 0])
    comb = QSM(
        radius=np.full(16, 0.05),
        length=np.ones(16),
        start=start,
        axis=np.repeat([(0, 0, 1), (1, 0, 0)], 8, axis=0),
        parent=np.append(levels - 1, levels),
        branch=np.append(0 * levels, levels + 1),
        order=np.repeat([0, 1], 8),
    )
    writers.WRITERS[kind](tmp_path / "tree", comb)
    assert np.array_equal(read_qsms(tmp_path / "tree")[0].start, start)


@pytest.mark.parametrize("kind", ["treeqsm", "cylinder-csv"])
def test_long_cylinders_in_local_decimetres_are_left_alone(kind, tmp_path):
    runs = np.random.default_rng(0).normal((0.05, 0.05, 1.5), 0.05, (16, 3))
    exact = runs.cumsum(axis=0) - runs
    pole = QSM(
        radius=np.full(16, 0.1),
        length=np.linalg.norm(runs, axis=1),
        start=exact.round(1),
        axis=runs if kind == "treeqsm" else runs.cumsum(axis=0).round(1) - exact.round(1),
        parent=np.arange(16) - 1,
        branch=np.zeros(16),
        order=np.zeros(16),
    )
    if kind == "treeqsm":
        writers.WRITERS[kind](tmp_path / "tree", pole)
    else:
        writers.table(pole).round(1).to_csv(tmp_path / "tree", index=False)
    assert np.allclose(read_qsms(tmp_path / "tree")[0].start, exact, atol=0.1)


def test_a_real_tree_in_six_digits_keeps_its_crown(shared, tmp_path):
    (real,) = read_qsms(shared / "data/qsm/treeqsm-text-15/Tree_1_TreeQSM.txt")
    six_digits(tmp_path / "tree", replace(real, start=real.start + PLACES[0]))
    (qsm,) = read_qsms(tmp_path / "tree")
    assert derive_tables(qsm).attributes == pytest.approx(derive_tables(real).attributes, rel=0.05)


def test_a_crown_whose_base_hangs_on_the_lost_digits_is_refused(shared, tmp_path):
    (real,) = read_qsms(shared / "data/seidel/qsms/cylinder_s021_t1_m1.txt.gz")
    start = real.start - real.position + PLACES[0]
    start[:, :2] = start[:, :2].round(1)
    writers.WRITERS["treeqsm"](tmp_path / "tree", replace(real, start=start))
    with pytest.raises(InputError, match="rounded, which leaves its Crown"):
        read_qsms(tmp_path / "tree")
