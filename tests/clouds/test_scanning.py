"""The simulated scanner, against brute force and against geometry."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from die1va_dask.clouds.scanning import Foliage, scan_from_air, scan_from_ground
from die1va_dask.clouds.scanning.aiming import Rays, Windows, aim_from_above, aim_from_point
from die1va_dask.clouds.scanning.casting import cast
from die1va_dask.clouds.scanning.scene import Solids, build_scene
from die1va_dask.errors import InputError
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.simulation import Architecture, grow_tree

UP = (0, 0, 1)
both_scans = pytest.mark.parametrize("scan", [scan_from_ground, scan_from_air])


def model(*cylinders):
    """From the start, axis, length and radius of each cylinder."""
    start, axis, length, radius = map(np.array, zip(*cylinders, strict=True))
    return QSM(radius, length, start, axis, parent=np.arange(len(radius)) - 1)


STEM = model(((0, 0, 0), UP, 3, 0.2))


@pytest.fixture(scope="module")
def tree():
    return grow_tree(Architecture(), 15, cylinders=300, position=(3, -4, 1), seed=1)


def tangle(seed):
    """Logs, twigs and discs that lie any way, on all sides of the origin and right over it."""
    rng = np.random.default_rng(seed)
    axis = rng.normal(size=(40, 3))
    start = rng.uniform(-4, 4, (40, 3))
    start[:2] = (0.3, 0.2, 3), (0.3, 0.2, -3)
    return Solids(
        start,
        axis / np.linalg.norm(axis, axis=1, keepdims=True),
        rng.choice([0.001, 0.5, 4], 40),
        rng.choice([0.02, 0.1, 0.5], 40),
    )


def brute_force(solids, rays):
    """Every ray against the side and both ends of every cylinder, by the textbook's formulas."""
    rows, columns = np.indices(rays.origin.shape[:2]).reshape(2, -1)
    direction = rays.directions(rows, columns)
    nearest = np.full(len(rows), np.inf)
    for start, axis, length, radius in zip(*solids, strict=True):
        origin = rays.origin[rows, columns] - start
        u, v = np.cross(direction, axis), np.cross(origin, axis)
        a, b, c = np.vecdot(u, u), 2 * np.vecdot(u, v), np.vecdot(v, v) - radius**2
        with np.errstate(invalid="ignore"):
            side = (-b - np.sqrt(b * b - 4 * a * c)) / (2 * a)
        along = (origin + side[:, None] * direction) @ axis
        hits = [(side, (along >= 0) & (along <= length))]
        for level in (0, length):
            end = (level - origin @ axis) / (direction @ axis)
            across = np.linalg.norm(origin + end[:, None] * direction - level * axis, axis=1)
            hits.append((end, across <= radius))
        for distance, on_surface in hits:
            nearest = np.minimum(nearest, np.where(on_surface & (distance > 0), distance, np.inf))
    return nearest.reshape(rays.origin.shape[:2])


def distance_to_wood(points, qsm):
    """Negative inside a cylinder."""
    nearest = np.full(len(points), np.inf)
    for start, axis, length, radius in zip(
        qsm.start, qsm.axis, qsm.length, qsm.radius, strict=True
    ):
        across = np.linalg.norm(np.cross(points - start, axis), axis=1) - radius
        beyond = np.abs((points - start) @ axis - length / 2) - length / 2
        nearest = np.minimum(nearest, np.maximum(across, beyond))
    return nearest


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("position", [(0.3, 0.2, 0), (11, 2, -1), (-9, 0, 1), (0, 0, 12)])
def test_a_fan_equals_brute_force_over_the_whole_sky(seed, position):
    solids, position, step = tangle(seed), np.array(position, float), np.radians(2)
    assert not solids.contain(position)
    rays, windows = aim_from_point(solids, position, step, np.random.default_rng(seed))
    ranges = cast(solids, rays, windows)
    np.testing.assert_allclose(ranges, brute_force(solids, rays), atol=1e-8, rtol=0)

    sky = Rays(
        np.broadcast_to(position, (90, 180, 3)),
        (rays.elevation[0] + np.pi / 2) % step - np.pi / 2 + step * np.arange(90),
        rays.azimuth[0] + step * np.arange(180),
    )
    assert np.isfinite(ranges).sum() == np.isfinite(brute_force(solids, sky)).sum() > 30


@pytest.mark.parametrize("tilt", [-0.6, 0, 0.2])
def test_parallel_rays_equal_brute_force(tilt):
    solids = tangle(7)
    rays, windows = aim_from_above(solids, 0.1, tilt, np.random.default_rng(0))
    ranges = cast(solids, rays, windows)
    np.testing.assert_allclose(ranges, brute_force(solids, rays), atol=1e-8, rtol=0)
    assert np.isfinite(ranges).sum() > 300


@pytest.mark.parametrize(
    ("start", "axis", "expected"),
    [
        ((5, 0.1, 0), (1, 0, 0), 5),
        ((5, 0.1, 0), (-1, 0, 0), 3),
        ((5, 0.6, 0), (1, 0, 0), np.inf),
        ((5, 0, -1), UP, 4.5),
        ((5, 0, 1), UP, np.inf),
        ((-5, 0, -1), UP, np.inf),
    ],
)
def test_a_ray_exactly_along_or_across_the_axis(start, axis, expected):
    solids = Solids(*(np.array([value], float) for value in (start, axis, 2, 0.5)))
    along_x = Rays(np.zeros((1, 1, 3)), np.zeros(1), np.zeros(1))
    window = Windows(np.array([0]), np.array([[0, 0]]), np.array([[1, 1]]))
    assert cast(solids, along_x, window)[0, 0] == expected


def test_a_long_slanting_twig_is_tried_against_few_rays():
    twig = build_scene(model(((0, 0, 0), (0, 1, 1), 8, 0.01)), None, None)
    rays, windows = aim_from_point(twig, np.array([10.0, 0, 0]), 0.001, np.random.default_rng(0))
    tried = (windows.stop - windows.first).prod(axis=1).sum()
    assert tried < 6 * np.isfinite(cast(twig, rays, windows)).sum()


def test_points_without_noise_lie_on_the_surface(tree):
    for points in (scan_from_ground(tree, step=0.3, noise=0), scan_from_air(tree, noise=0)):
        assert points.dtype == np.float64 and points.shape[1] == 3 and len(points) > 100
        assert np.abs(distance_to_wood(points, tree)).max() < 1e-9


def test_one_scanner_sees_the_near_side_and_the_default_ones_all_sides():
    x, y, _ = scan_from_ground(STEM, (10, 0, 1.5), noise=0).T
    assert x.min() >= 0.2**2 / 10  # Where the tangents touch.
    assert y.min() < -0.18 and y.max() > 0.18
    x, y, _ = scan_from_ground(STEM).T
    assert np.histogram(np.arctan2(y, x), 12, (-np.pi, np.pi))[0].min() > len(x) / 20


def test_a_hidden_cylinder_gets_no_points():
    pair = model(((-2, 0, 1), UP, 1, 0.1), ((0, 0, 0), UP, 3, 0.2))
    assert (scan_from_ground(pair, (10, 0, 1.5))[:, 0] < -1).sum() == 0
    assert (scan_from_ground(pair, (0, 10, 1.5))[:, 0] < -1).sum() > 500


@pytest.mark.parametrize(("step", "distance"), [(0.04, 20), (0.02, 20), (0.02, 40)])
def test_density_follows_step_and_range(step, distance):
    points = scan_from_ground(STEM, (0, distance, 1.5), step=step)
    assert len(points) == pytest.approx(3 * 0.4 / (distance * np.radians(step)) ** 2, rel=0.04)


def test_noise_moves_points_along_their_rays():
    scanner = np.array([8, 3, 1.5])
    exact, noisy = (scan_from_ground(STEM, scanner, noise=n) - scanner for n in (0, 0.01))
    errors = np.linalg.norm(noisy, axis=1) - np.linalg.norm(exact, axis=1)
    assert np.abs(np.cross(exact, noisy)).max() < 1e-10
    assert errors.std() == pytest.approx(0.01, rel=0.05) and abs(errors.mean()) < 0.0005


@pytest.mark.parametrize("density", [20, 300])
def test_airborne_density_is_per_square_metre(density):
    roof = model(((0, 0, 9), UP, 0.01, 5))
    assert len(scan_from_air(roof, density=density)) == pytest.approx(density * np.pi * 25, 0.02)


def test_an_airborne_scan_hardly_shows_the_stem(tree):
    from_air, from_ground = (
        (scan(tree, foliage=Foliage())[:, 2] < tree.position[2] + 4).mean()
        for scan in (scan_from_air, scan_from_ground)
    )
    assert from_air < 0.03 < from_ground / 3


def test_leaves_surround_the_outer_twigs_and_hide_wood():
    bough = model(
        ((0, 0, 0), UP, 2, 0.1),
        ((0, 0, 2), UP, 2, 0.01),  # Thin, but not outer.
        ((0, 0, 4), UP, 1, 0.05),  # Outer, but not thin.
        ((0, 0, 5), UP, 0.4, 0.01),
        ((0, 0, 5.4), UP, 0.4, 0.01),
    )
    bare, leafy = (
        scan_from_ground(bough, step=0.05, noise=0, foliage=foliage)
        for foliage in (None, Foliage(leaves_per_metre=300))
    )
    on_wood = distance_to_wood(leafy, bough) < 1e-9
    leaves = leafy[~on_wood]
    assert len(leaves) > 1000 and 4.8 < leaves[:, 2].min() < leaves[:, 2].max() < 6
    assert np.hypot(leaves[:, 0], leaves[:, 1]).max() < 0.19
    assert KDTree(bare).query(leafy[on_wood])[0].max() < 1e-9
    assert (leafy[on_wood, 2] > 5).sum() < 0.7 * (bare[:, 2] > 5).sum()


def test_a_model_with_thick_tips_still_gets_leaves(tree):
    coarse = replace(tree, radius=tree.radius + 0.03)
    points = scan_from_air(coarse, noise=0, foliage=Foliage())
    assert (distance_to_wood(points, coarse) > 0.001).mean() > 0.2


@both_scans
def test_the_seed_decides_the_points(scan, tree):
    first, again, other = (scan(tree, foliage=Foliage(), seed=seed) for seed in (4, 4, 5))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[:50], other[:50])


@both_scans
def test_map_coordinates_lose_nothing(scan, tree):
    shift = np.array([612_345.678, 6_543_210.987, 1234.5])
    far = scan(replace(tree, start=tree.start + shift), foliage=Foliage())
    np.testing.assert_allclose(far - shift, scan(tree, foliage=Foliage()), atol=1e-6, rtol=0)


def test_positions_are_in_the_models_coordinates():
    shift = np.array([500_000, 6_000_000, 80])
    far = scan_from_ground(replace(STEM, start=STEM.start + shift), np.add(shift, (5, 5, 1)))
    np.testing.assert_allclose(far - shift, scan_from_ground(STEM, (5, 5, 1)), atol=1e-8, rtol=0)


@both_scans
@pytest.mark.parametrize("length", [0, 1])
def test_a_model_without_thickness_gives_no_points(scan, length):
    assert scan(model(((0, 0, 0), UP, length, 0))).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: scan_from_ground(STEM, step=0), "step must"),
        (lambda: scan_from_ground(STEM, step=1e-5), "wider step"),
        (lambda: scan_from_ground(STEM, noise=-1), "noise must"),
        (lambda: scan_from_ground(STEM, (5, 5)), "positions must"),
        (lambda: scan_from_ground(STEM, np.empty((0, 3))), "positions must"),
        (lambda: scan_from_ground(STEM, (5, 5, np.nan)), "positions must"),
        (lambda: scan_from_ground(STEM, [(5, 5, 1), (0.1, 0, 1)]), "scanner 2 is inside"),
        (lambda: scan_from_air(STEM, density=np.nan), "density must"),
        (lambda: Foliage(leaf_radius=0), "leaf_radius must"),
    ],
)
def test_impossible_settings_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
