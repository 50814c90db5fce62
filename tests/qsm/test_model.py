from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from die1va_dask.errors import InputError
from die1va_dask.qsm.measures.branches import tabulate_branches, trace_skeleton
from die1va_dask.qsm.model import MAX_CYLINDERS, QSM, check_metres
from die1va_dask.qsm.simulation import Architecture, grow_tree
from die1va_dask.qsm.topology import root_of, sum_over_subtree, sum_to_root


def fork(**changes):
    """A trunk that forks into a thin upright child and a thick level one."""
    columns = {
        "radius": [0.2, 0.05, 0.1],
        "length": [2, 3, 1],
        "start": [[5, 6, 1], [5, 6, 3], [5, 6, 3]],
        "axis": [[0, 0, 2], [0, 0, 1], [0, 1, 0]],
        "parent": [-1, 0, 0],
    }
    return QSM(**columns | changes)


def test_measures():
    assert (fork().resolution, fork().height, list(fork().position)) == (2, 5, [5, 6, 1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"radius": []}, "no cylinders"),
        ({"radius": np.broadcast_to(1, MAX_CYLINDERS + 1)}, "limit"),
        ({"radius": [1, -1, 1]}, "cylinder 2 has a negative radius"),
        ({"length": [1, 1, np.inf]}, "cylinder 3 .* non-finite length"),
        ({"length": [1, 1]}, "shape"),
        ({"axis": np.zeros((3, 3))}, "zero axis"),
        ({"parent": [-1, 0, 3]}, "parent outside"),
        ({"parent": [-1, 0, 0.5]}, "fraction"),
        ({"parent": [-1, 2, 1]}, "cycle"),
        ({"parent": [0, 0, 1]}, "cycle"),
    ],
)
def test_invalid_tables_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        fork(**changes)


@pytest.mark.parametrize(
    ("changes", "branch", "angle"),
    [
        ({}, [0, 1, 0], 0),
        ({"extension": [1, -1, -1]}, [0, 0, 1], 90),
        ({"extension": [1, -1, -1], "branch": [8, 3, 8]}, [0, 1, 0], 0),
        ({"parent": [-1, 0, -1]}, [0, 0, 1], np.nan),
    ],
)
def test_labels_then_extensions_then_volume_decide_the_branches(changes, branch, angle):
    skeleton = trace_skeleton(fork(**changes))
    assert (list(skeleton.branch), list(skeleton.order)) == (branch, [0, 1])
    np.testing.assert_allclose(tabulate_branches(skeleton).angle, [np.nan, angle])


@given(st.integers(1, 70), st.integers(0, 999))
def test_sums_along_a_forest_equal_walking_it(count, seed):
    rng = np.random.default_rng(seed)
    rows, values = rng.permutation(count), rng.random(count)
    parent = np.empty(count, int)
    parent[rows] = [
        rows[i - step] if i >= step else -1 for i, step in enumerate(rng.zipf(3, count))
    ]
    lines = []
    for row in range(count):
        lines.append([row])
        while parent[lines[-1][-1]] >= 0:
            lines[-1].append(parent[lines[-1][-1]])
    below = [sum(values[line[0]] for line in lines if row in line) for row in range(count)]
    assert list(root_of(parent)) == [line[-1] for line in lines]
    assert sum_to_root(parent, values) == pytest.approx([values[line].sum() for line in lines])
    assert sum_over_subtree(parent, values) == pytest.approx(below)


@pytest.mark.parametrize("height", [0.4, 1.2, 8, 30, 110])
def test_other_units_are_caught_in_saplings_and_giants(height):
    tree = grow_tree(Architecture(), height, cylinders=400)
    check_metres(tree)
    for fields in ("radius length start", "radius", "length", "length start"):
        for factor in (100, 1000):
            with pytest.raises(InputError, match="not in metres"):
                scaled = {field: getattr(tree, field) * factor for field in fields.split()}
                check_metres(replace(tree, **scaled))
