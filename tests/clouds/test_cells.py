"""Cells, their groups and the spacing of points, against plain versions."""

import lazrs
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree, distance

from die1va_dask import read_clouds
from die1va_dask.clouds import strays
from die1va_dask.clouds.scanning import scan_from_ground
from die1va_dask.clouds.scanning.forest import write_las
from die1va_dask.clouds.spacing import point_spacing
from die1va_dask.clouds.voxels import occupied_cells, touching_groups
from die1va_dask.qsm.simulation import simulate_forest

MAP = np.array([634_000.0, 4_881_000.0, 250.0])


@pytest.fixture(scope="module")
def scan():
    [tree] = simulate_forest(1, cylinders=300)
    return scan_from_ground(tree.qsm, step=0.12) + MAP


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_those_of_touching_cells(seed):
    points = np.random.default_rng(seed).uniform(0, 12, (200, 3)) + MAP
    places, sizes, owners = occupied_cells(points, 1.0)
    assert np.ptp(points - places[owners], axis=0).max() < 1
    assert sizes.tolist() == np.bincount(owners).tolist()
    _, expected = connected_components(distance.cdist(places, places, "chebyshev") <= 1)
    assert touching_groups(places).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_the_quick_look_for_strays_changes_nothing(scan, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    points = np.concatenate([scan[::20], scan[:: len(scan) // 5] + rng.normal(0, seed / 2, 3)])
    quick = strays.without_strays(points)
    monkeypatch.setattr(strays, "_all_are_near", lambda *_: False)
    np.testing.assert_array_equal(quick, strays.without_strays(points))


def test_spacing_is_the_median_distance_to_the_nearest_point(scan):
    for points in (scan, scan[::30]):
        exact = np.median(KDTree(points).query(points, 2)[0][:, 1])
        assert point_spacing(points) == pytest.approx(exact, rel=0.15)


def test_spacing_ignores_copies_and_the_number_of_trees(scan):
    spacing = pytest.approx(point_spacing(scan), rel=0.15)
    assert point_spacing(np.concatenate([scan, scan])) == spacing
    assert point_spacing(np.concatenate([scan, scan + 40])) == spacing


def test_laz_is_decoded_on_one_thread(scan, tmp_path, monkeypatch):
    write_las(tmp_path / "a.laz", scan)
    monkeypatch.delattr(lazrs, "ParLasZipDecompressor")
    assert len(read_clouds(tmp_path / "a.laz")[0].points) == len(scan)
