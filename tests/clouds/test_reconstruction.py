"""Models of simulated scans, against the simulated trees that were scanned."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from die1va_dask import InputError, read_clouds, read_qsms
from die1va_dask.clouds.reconstruction import reconstruct
from die1va_dask.clouds.scanning import Foliage, scan_from_air, scan_from_ground
from die1va_dask.features.catalogue import compute_features
from die1va_dask.qsm.growth import Architecture, grow_tree
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.model import check_metres


def smooth_tree(height=20.0, seed=3):
    """Without the simulator's bumps on the stem, so that its diameter is well defined."""
    tree = grow_tree(Architecture(), height, cylinders=1500, seed=seed)
    stem = tree.branch == 0
    radius = tree.radius.copy()
    radius[stem] = np.linspace(1, 0.1, stem.sum()) * height / 140
    return replace(tree, radius=radius)


def leaning(tree, degrees):
    turn = Rotation.from_euler("y", degrees, degrees=True)
    return replace(tree, start=turn.apply(tree.start), axis=turn.apply(tree.axis))


def measures(qsm):
    attributes = derive_tables(qsm, crown=False).attributes
    return np.array([attributes[name] for name in ("TreeHeight", "DBHqsm", "TotalVolume")])


def assert_like(points, tree, *, volume=0.15):
    errors = measures(reconstruct(points)) / measures(tree) - 1
    assert (np.abs(errors) < (0.025, 0.04, volume)).all(), errors


@pytest.fixture(scope="module")
def tree():
    return smooth_tree()


@pytest.fixture(scope="module")
def scan(tree):
    return scan_from_ground(tree, step=0.12)


@pytest.mark.parametrize(
    "scanner",
    [
        {"step": 0.12},
        {"step": 0.4},
        {"step": 0.08, "positions": [9, 2, 1.5]},
        {"step": 0.12, "foliage": Foliage(200, 0.04)},
        {"step": 0.12, "noise": 0.025},
    ],
    ids=["plain", "sparse", "from one side", "in leaf", "noisy"],
)
def test_height_diameter_and_volume_are_right(tree, scanner):
    assert_like(scan_from_ground(tree, **scanner), tree)


@pytest.mark.parametrize("degrees", [20, 45])
def test_a_leaning_stem(tree, degrees):
    tilted = leaning(tree, degrees)
    assert_like(scan_from_ground(tilted, step=0.12), tilted)


def test_a_sapling():
    sapling = smooth_tree(4.0)
    assert_like(scan_from_ground(sapling, step=0.03, noise=0.002), sapling, volume=0.3)


@pytest.mark.parametrize(("low", "high"), [(0.6, 2.5), (3.0, 7.5)])
def test_a_shadow_on_the_stem_costs_only_fit(tree, scan, low, high):
    shadowed = scan[(scan[:, 2] < low) | (scan[:, 2] > high)]
    assert_like(shadowed, tree)
    assert reconstruct(shadowed).fit < reconstruct(scan).fit - 0.05


def test_a_forked_tree_has_both_stems_and_the_thicker_ones_diameter(tree):
    stems = leaning(tree, 8), leaning(smooth_tree(15.0, seed=4), -10)
    points = np.vstack([scan_from_ground(stem, step=0.12) for stem in stems])

    _, diameter, volume = measures(reconstruct(points))

    assert diameter == pytest.approx(measures(stems[0])[1], rel=0.04)
    assert volume == pytest.approx(sum(measures(stem)[2] for stem in stems), rel=0.1)


@pytest.mark.parametrize("slope", [0.0, 0.4])
def test_unclassified_ground_is_neither_height_nor_wood(tree, scan, slope):
    rng = np.random.default_rng(0)
    across = rng.uniform(-2, 2, (20_000, 2))
    ground = np.column_stack([across, slope * across[:, 0] + rng.normal(0, 0.02, len(across))])
    points = np.vstack([scan, ground])

    assert_like(points, tree)
    qsm = reconstruct(points)
    assert qsm.start[qsm.order > 0, 2].min() > 5


def test_twigs_do_not_swell_with_leaves(tree):
    qsm = reconstruct(scan_from_ground(tree, step=0.12, foliage=Foliage(200, 0.04)))
    assert np.median(np.delete(qsm.radius, qsm.parent[1:])) < 0.008


def test_from_the_air_the_stem_is_guessed_and_the_fit_says_so(tree):
    points = scan_from_air(tree, density=40, foliage=Foliage())
    points = np.vstack([points, tree.position + np.array([1.5, 0, 0])])  # A hit on undergrowth

    qsm = reconstruct(points)

    assert qsm.fit == 0
    assert qsm.height == pytest.approx(tree.height, rel=0.05)
    assert np.linalg.norm(qsm.position[:2] - points[:, :2].mean(axis=0)) < 1
    assert 0.5 < measures(qsm)[1] / measures(tree)[1] < 2
    check_metres(qsm)


def test_the_order_of_points_changes_nothing_and_the_model_moves_with_them(scan):
    turn, shift = Rotation.from_euler("z", 77, degrees=True), np.array([4e5, 6.7e6, 120])
    moved = turn.apply(np.random.default_rng(0).permutation(scan)) + shift

    here, there = reconstruct(scan), reconstruct(moved)

    np.testing.assert_array_equal(there.parent, here.parent)
    np.testing.assert_allclose(there.start, turn.apply(here.start) + shift, 0, 1e-3)
    np.testing.assert_allclose(there.radius, here.radius, atol=1e-4)
    assert there.fit == pytest.approx(here.fit, abs=1e-3)


@pytest.mark.parametrize(
    ("axes", "signs", "words"),
    [
        ([0, 2, 1], (1, 1, 1), "lies on its side: it grows along y"),
        ([2, 1, 0], (-1, 1, 1), "lies on its side: it grows along -x"),
        ([0, 1, 2], (1, 1, -1), "is upside down"),
    ],
)
def test_a_tree_that_does_not_stand_up_is_refused(scan, axes, signs, words):
    with pytest.raises(InputError, match=words):
        reconstruct(scan[:, axes] * signs)


def tube(radius, height, count=60_000, noise=0.003):
    """Points on an upright surface, whose radius is a function of the angle and the height."""
    rng = np.random.default_rng(0)
    angle, z = rng.uniform(0, 2 * np.pi, count), rng.uniform(0, height, count)
    radii = radius(angle, z) + rng.normal(0, noise, count)
    return np.column_stack([radii * np.cos(angle), radii * np.sin(angle), z])


@pytest.mark.parametrize(
    ("radius", "height", "diameter"),
    [
        (lambda angle, z: (0.4 - 0.01 * z) * (1 + 0.25 * np.sin(6 * angle)), 20, 0.774),
        (lambda angle, z: 0.18 + 0.04 * z, 5, 0.464),
        (lambda angle, z: 1.5, 5, 3.0),
    ],
    ids=["fluted", "thickening upwards", "a thick snag"],
)
def test_unusual_stems_are_measured(radius, height, diameter):
    assert measures(reconstruct(tube(radius, height)))[1] == pytest.approx(diameter, rel=0.05)


def test_a_dense_round_crown_is_not_taken_for_a_stem():
    qsm = reconstruct(tube(lambda angle, z: 2 - z / 6, 12, count=20_000, noise=0.04))
    assert qsm.fit < 0.2
    assert measures(qsm)[1] < 0.5


def test_a_piece_of_a_thicker_neighbour_is_not_the_stem(tree, scan):
    assert_like(np.vstack([scan, tube(lambda angle, z: 0.4, 6) + np.array([1.8, 0, 0])]), tree)


def test_a_stem_thickens_below_where_it_shows(tree, scan):
    ground = np.random.default_rng(0).uniform(0, (1, 1, 0.1), (20, 3))
    qsm = reconstruct(np.vstack([scan[scan[:, 2] > 6], ground]))
    assert measures(qsm)[1] == pytest.approx(measures(tree)[1], rel=0.1)
    assert qsm.fit < 0.7


@pytest.mark.parametrize("stray", [(3000, 0, 5), (0, 0, -15), (3, 0, 70), (-5e5, -6e6, -30)])
def test_a_far_stray_changes_nothing(scan, stray):
    with_stray = reconstruct(np.vstack([scan, stray]))
    np.testing.assert_array_equal(with_stray.radius, reconstruct(scan).radius)


def odd_clouds():
    rng = np.random.default_rng(0)
    angle, height = rng.uniform(0, 7, 5000), rng.uniform(0, 8, 5000)
    yield np.column_stack([0.1 * np.cos(angle), 0.1 * np.sin(angle), height])  # A bare pole
    yield np.linspace((0, 0, 0), (0, 0, 5), 200)
    yield np.repeat([[0.0, 0, 0], [0, 0, 4]], 50, axis=0)
    yield rng.uniform(0, 5, (30, 3))
    yield rng.uniform(0, 3, (20_000, 3))
    yield rng.uniform(0, 4, (3000, 3)) * (1, 0, 1)  # A wall
    yield rng.uniform(0, 1, (500, 3)) * (20, 20, 0.6)


@pytest.mark.parametrize("points", list(odd_clouds()))
def test_odd_clouds_give_a_model_of_their_height(points):
    qsm = reconstruct(points)

    assert qsm.height == pytest.approx(np.ptp(points[:, 2]), abs=0.3)
    assert 0 <= qsm.fit <= 1
    assert np.isfinite(compute_features(qsm)).any()


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (np.zeros((100, 2)), "rows of x, y and z"),
        (np.zeros((0, 3)), "no points"),
        (np.full((100, 3), np.nan), "non-finite"),
        (np.linspace((0, 0, 0), (2000, 0, 5), 2000), "m wide"),
        (np.linspace((0, 0, 0), (0, 0, 2000), 200), "in metres"),
    ],
)
def test_what_is_no_cloud_is_refused(points, words):
    with pytest.raises(InputError, match=words):
        reconstruct(points)


@pytest.mark.parametrize("name", ["s019", "s091", "s211"])
def test_rings_in_a_real_crown_do_not_hide_that_it_lies_or_hangs(shared, name):
    [cloud] = read_clouds(next((shared / "data/seidel/clouds").glob(f"{name}.*")))
    with pytest.raises(InputError, match="on its side"):
        reconstruct(cloud.points[:, [0, 2, 1]])
    with pytest.raises(InputError, match="upside down"):
        reconstruct(cloud.points * (1, 1, -1))


def test_scans_of_real_models(shared):
    files = sorted((shared / "data/wytham14/qsms").iterdir(), key=lambda file: file.stat().st_size)
    errors = []
    for file in files[:7]:
        [truth] = read_qsms(file)
        errors.append(measures(reconstruct(scan_from_ground(truth))) / measures(truth) - 1)
    assert (np.median(np.abs(errors), axis=0) < (0.02, 0.05, 0.15)).all()


@pytest.mark.filterwarnings("ignore::die1va_dask.errors.StudyWarning")
@pytest.mark.parametrize(
    ("name", "stem_shows"),
    [
        ("pc_tree.las", True),
        ("Tree_1_point_cloud.las", True),
        ("tree_0744.laz", True),
        ("SMaple_als_veg.laz", False),
        ("RPine_als_veg.laz", False),
    ],
)
def test_real_scans(shared, name, stem_shows):
    for cloud in read_clouds(shared / "data/clouds" / name):
        qsm = reconstruct(cloud)
        assert qsm.height == pytest.approx(np.ptp(cloud.points[:, 2]), rel=0.05)
        assert qsm.fit > 0.5 if stem_shows else qsm.fit < 0.1
