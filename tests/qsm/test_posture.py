"""Simulated trees, tilted and turned."""

from dataclasses import replace

import pytest
from scipy.spatial.transform import Rotation

from die1va_dask.inputs.sources.qsm_files import QSMFiles
from tests.qsm import writers


def turned(qsm, about, degrees, scale=1):
    turn = Rotation.from_euler(about, degrees, degrees=True).as_matrix().T
    sizes = {"radius": qsm.radius * scale, "length": qsm.length * scale}
    return replace(qsm, start=qsm.start @ turn * scale, axis=qsm.axis @ turn, **sizes)


def measure(qsms, folder):
    records = [writers.record(qsm, tree=number) for number, qsm in enumerate(qsms)]
    writers.write_struct_array(folder / "plot.mat", records)
    measured = QSMFiles().measure([folder / "plot.mat"], slice(1))
    return len(measured.rows), " ".join(failure["cause"] for failure in measured.failures)


@pytest.mark.parametrize(
    ("about", "degrees", "cause"),
    [
        ("x", -90, "lies on its side: it grows along y"),
        ("y", -90, "lies on its side: it grows along -x"),
        ("x", 180, "is upside down"),
    ],
)
def test_another_axis_up_is_refused(about, degrees, cause, tree, tmp_path):
    count, causes = measure([turned(tree, about, degrees)], tmp_path)
    assert count == 0
    assert cause in causes


@pytest.mark.parametrize(("degrees", "scale"), [(45, 1), (68, 0.1)])
def test_leaning_trees_and_saplings_are_measured(degrees, scale, tree, tmp_path):
    assert measure([turned(tree, "x", degrees, scale)], tmp_path) == (1, "")


def test_a_plot_is_judged_as_a_whole_and_tree_by_tree(tree, tmp_path):
    lying, sapling = turned(tree, "x", 90), turned(tree, "x", 30, 0.1)
    assert measure([lying, sapling], tmp_path)[0] == 0
    assert measure([tree, tree, lying], tmp_path)[0] == 2
