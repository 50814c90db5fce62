"""The kernels behind the shape features, against sums over every pair and triple."""

from itertools import combinations

import numpy as np
import pytest

from die1va_dask.clouds import local_shape
from die1va_dask.clouds.local_shape import crowding, lump, shape_sums

SIZE = 0.25


def random_lumps(seed):
    random = np.random.default_rng(seed)
    points = random.normal(0, (0.3, 0.4, 0.6), (90, 3))
    return lump(points, random.uniform(0.5, 3, len(points)), SIZE), random


def plain_terms(directions, masses):
    """Each measure's place, value and weight."""
    for (out, _, up), mass in zip(directions, masses, strict=True):
        yield local_shape.STEEPNESS, up**2, mass
        yield local_shape.UPRIGHTNESS, up**4, mass
        yield local_shape.SPOKES, out**2, mass
        yield local_shape.RISE, out * up, mass
        yield local_shape.OVERHEAD, up, mass
        yield local_shape.OUTSIDE, out, mass
    for two in map(list, combinations(range(len(masses)), 2)):
        normal, mass = np.cross(*directions[two]), masses[two].prod()
        spread = normal @ normal
        yield local_shape.SPREAD, spread, mass
        yield local_shape.SHEET_LEVEL, normal[2] ** 2 / spread, mass * spread
        yield local_shape.SHEET_FIN, normal[1] ** 2 / spread, mass * spread
        yield local_shape.SHEET_RISE, -normal[0] * normal[2] / spread, mass * spread
    for three in map(list, combinations(range(len(masses)), 3)):
        yield local_shape.BULK, np.linalg.det(directions[three]) ** 2, masses[three].prod()


@pytest.mark.parametrize("seed", range(3))
def test_shape_sums_are_those_over_all_neighbours(seed):
    lumps, random = random_lumps(seed)
    angles = random.uniform(0, 2 * np.pi, len(lumps.keys))
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    parts = random.integers(2, size=len(angles))

    found = shape_sums(lumps, outward, parts, 2)

    right = np.zeros_like(found)
    for centre, own, (x, y), part in zip(lumps.centres, lumps.masses, outward, parts, strict=True):
        steps = (lumps.centres - centre) @ np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]]).T
        distances = np.linalg.norm(steps, axis=1)
        shell = (distances >= SIZE) & (distances < 2 * SIZE)
        right[part, local_shape.MASS] += own * lumps.masses[shell].sum(), own
        masses = lumps.masses[shell] / np.sqrt(lumps.masses[distances < 2 * SIZE].sum())
        for measure, value, weight in plain_terms(steps[shell] / distances[shell, None], masses):
            right[part, measure] += own * weight * value, own * weight
    assert (right[..., 1] > 0).all()
    np.testing.assert_allclose(found, right, rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_crowding_is_the_faded_sum_over_all_lumps(seed):
    lumps, _ = random_lumps(seed)
    distances = np.linalg.norm(lumps.centres[:, None] - lumps.centres, axis=2)
    fading = np.maximum(1 - (distances / (2 * SIZE)) ** 2, 0)
    np.testing.assert_allclose(crowding(lumps), fading @ lumps.masses)


def test_a_lump_lies_at_its_points_centre_of_mass():
    points = np.array([[0.1, 0.1, 0.1], [0.5, 0.1, 0.9], [0.5, 0.5, 1.5]])
    lumps = lump(points, np.array([3.0, 1.0, 2.0]), 1.0)
    np.testing.assert_allclose(lumps.centres, [[0.2, 0.1, 0.3], [0.5, 0.5, 1.5]])
    assert lumps.masses.tolist() == [4, 2]
