"""The pose, thinning and neighbours, against plain versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from die1va_dask.clouds.neighbours import nearest_neighbours
from die1va_dask.clouds.pose import GRAIN, posed
from die1va_dask.clouds.thinning import thin

seeds = st.integers(0, 2**32 - 1)


def clumps(rng, count):
    centres = rng.uniform(0, 10, (5, 3))
    return centres[rng.integers(0, 5, count)] + rng.normal(size=(count, 3)) * rng.uniform(0.01, 1)


@given(seeds)
def test_the_pose_undoes_a_move_a_turn_and_a_shuffle(seed):
    rng = np.random.default_rng(seed)
    points = clumps(rng, 300)
    cosine, sine = np.cos(angle := rng.uniform(0, 7)), np.sin(angle)
    order = rng.permutation(len(points))
    turned = points[order] @ [[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]
    elsewhere = turned + np.array([500_000, 6_700_000, 300])

    moved, pose = posed(elsewhere)

    np.testing.assert_allclose(moved, posed(points)[0][order], rtol=0, atol=1.01 * GRAIN)
    np.testing.assert_allclose(pose.restore_points(moved), elsewhere, rtol=0, atol=GRAIN)


@given(seeds, st.sampled_from([0.05, 0.3, 2.0]))
def test_thinning_gives_each_voxels_mean_in_any_order(seed, size):
    rng = np.random.default_rng(seed)
    points = posed(clumps(rng, 400))[0]
    cells = np.floor(points / size)[:, ::-1]
    _, owners, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)

    voxels = thin(points, size)

    np.testing.assert_array_equal(voxels.owners, owners)
    np.testing.assert_array_equal(voxels.counts, counts)
    means = [points[owners == voxel].mean(axis=0) for voxel in range(len(counts))]
    np.testing.assert_allclose(voxels.centroids, means)
    np.testing.assert_array_equal(thin(rng.permutation(points), size).centroids, voxels.centroids)


@given(seeds, st.integers(2, 400), st.integers(1, 30), st.booleans())
def test_neighbours_are_the_nearest_other_points(seed, size, count, with_ties):
    points = clumps(np.random.default_rng(seed), size)
    points = points.round() if with_ties else points
    between = cdist(points, points) + np.diag(np.full(size, np.inf))
    expected = np.sort(between, axis=1)[:, : min(count, size - 1)]

    rows, distances = nearest_neighbours(points, count)

    np.testing.assert_allclose(distances, expected, atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(between, rows, axis=1), expected, atol=1e-5)
    assert all(len(set(row)) == len(row) for row in rows)


def test_copies_of_a_point_are_each_others_neighbours():
    """So many that comparing all their pairs would take minutes."""
    points = np.vstack([np.zeros((400_000, 3)), (3, 4, 0)])
    rows, distances = nearest_neighbours(points, 3)
    assert not distances[:-1].any()
    assert distances[-1].tolist() == [5, 5, 5]
    assert (rows != np.arange(len(points))[:, None]).all()


@pytest.mark.parametrize("size", [0, 1])
def test_a_lone_point_has_no_neighbours(size):
    assert nearest_neighbours(np.zeros((size, 3)), 8).rows.shape == (size, 0)
