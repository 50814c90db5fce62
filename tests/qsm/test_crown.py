import math
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, Delaunay
from scipy.spatial.distance import pdist

from die1va_dask.qsm.measures.branches import trace_skeleton
from die1va_dask.qsm.measures.crown import delaunay
from die1va_dask.qsm.measures.crown.alpha import alpha_measure
from die1va_dask.qsm.measures.crown.attributes import outline_points
from die1va_dask.qsm.measures.crown.delaunay import measure_small_simplices
from die1va_dask.qsm.measures.crown.hull import convex_hull, diameter
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.qsm.simulation import simulate_forest, write_forest

dimensions, seeds = st.sampled_from([2, 3]), st.integers(0, 999)


def plain_alpha_measure(points, alpha):
    corners = points[Delaunay(points).simplices]
    edges = corners[:, 1:] - corners[:, :1]
    measures = np.abs(np.linalg.det(edges)) / math.factorial(points.shape[1])
    edges, measures = edges[measures > 1e-14], measures[measures > 1e-14]
    centres = np.linalg.solve(edges, (edges**2).sum(axis=2, keepdims=True) / 2)[..., 0]
    return measures[np.linalg.norm(centres, axis=1) <= alpha].sum()


@given(dimensions, st.integers(5, 500), st.floats(0.2, 4), seeds)
def test_the_triangulation_equals_qhull(dimensions, count, spread, seed):
    points = np.random.default_rng(seed).normal(0, spread, (count, dimensions))
    measure = measure_small_simplices(np.pad(points, [(0, 0), (0, 3 - dimensions)]), dimensions)
    assert measure == pytest.approx(plain_alpha_measure(points, 1), rel=1e-9)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_lattice_with_repeated_points_is_filled(dimensions):
    lattice = np.indices([9] * dimensions).reshape(dimensions, -1).T / 4
    assert alpha_measure(np.tile(lattice, (2, 1)), 0.5) == pytest.approx(2**dimensions, rel=1e-4)


def test_estimates_are_within_three_percent_whatever_the_order():
    for tree in simulate_forest(2, cylinders=2000, seed=11):
        outline = outline_points(trace_skeleton(tree.qsm))
        for points, alpha in ((outline[:, :2], 0.8), (outline, 1.6)):
            estimate = alpha_measure(points, alpha)
            assert estimate == pytest.approx(plain_alpha_measure(points, alpha), rel=0.03)
            assert alpha_measure(points[::-1], alpha) == pytest.approx(estimate, rel=1e-5)


@given(dimensions, st.sampled_from([4, 40, 5000]), seeds)
def test_hulls_equal_qhull_on_all_points(dimensions, count, seed):
    points = np.random.default_rng(seed).normal(0, (1, 9, 3)[:dimensions], (count, dimensions))
    hull, plain = convex_hull(points), ConvexHull(points)
    assert hull.volume == pytest.approx(plain.volume)
    if dimensions == 2:
        widest = pdist(points[plain.vertices]).max()
        assert diameter(hull.points[hull.vertices]) == pytest.approx(widest)


def test_nearly_flat_simplices_do_not_tangle_the_triangulation(tmp_path):
    # As read from its file, this tree has simplices flat enough for rounding to matter.
    write_forest(islice(simulate_forest(406, cylinders=5000), 405, None), tmp_path)
    (qsm,) = read_qsms(tmp_path / "qsms/sim0406.mat")
    crown = derive_tables(qsm).attributes
    assert 0 < crown["CrownVolumeAlpha"] < crown["CrownVolumeConv"]


def test_a_finely_cut_stem_gives_the_same_crown_from_few_points():
    def stem_with_a_branch(count):
        z = np.arange(count) * 20 / count
        return QSM(
            radius=np.append(0.3 - z / 100, 0.05),
            length=np.append(np.full(count, 20 / count), 3),
            start=np.append(z, 5)[:, None] * (0, 0, 1),
            axis=np.vstack([np.tile((0, 0, 1), (count, 1)), (1, 0, 0.3)]),
            parent=np.append(np.arange(count) - 1, count // 4),
            branch=np.append(np.zeros(count), 1),
        )

    coarse, fine = stem_with_a_branch(1000), stem_with_a_branch(40_000)
    assert len(outline_points(trace_skeleton(fine))) < 5 * len(fine.radius)
    assert derive_tables(fine).attributes == pytest.approx(derive_tables(coarse).attributes, 0.01)


def test_a_triangulation_that_outgrows_its_rows_is_whole_or_undefined(monkeypatch):
    # Points on two skew lines need a simplex for each pair of steps.
    steps = np.linspace(-0.5, 0.5, 250)[:, None]
    points = np.vstack([steps * (1, 0, 0), steps * (0, 1, 0) + (0, 0, 1.2)])
    points = np.random.default_rng(0).permutation(
        points + 1e-7 * np.sin(np.arange(1500)).reshape(-1, 3)
    )
    assert measure_small_simplices(points, 3) == pytest.approx(1.2 / 6, rel=1e-3)
    monkeypatch.setattr(delaunay, "MAX_SIMPLICES", 30_000)
    assert np.isnan(measure_small_simplices(points, 3))
