"""What the shape features mean, and what they must not depend on."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from die1va_dask.clouds.scanning import Foliage, scan_from_air, scan_from_ground
from die1va_dask.errors import InputError
from die1va_dask.estimators.registry import make_method
from die1va_dask.features import catalogue
from die1va_dask.features.catalogue import (
    compute_shape_features,
    describe,
    feature_families,
    feature_names,
    shape_feature_families,
    shape_feature_names,
)
from die1va_dask.inputs.sources.qsm_files import QSMFiles
from die1va_dask.qsm.simulation import Architecture, grow_tree
from die1va_dask.store.model import load_model, save_model

FAMILIES = np.array(shape_feature_families())
HEIGHT, RADIUS = 20, 0.2


def measured(points):
    return pd.Series(compute_shape_features(points), shape_feature_names())


def pole(relief=lambda angle, z: 0, noise=0.001, count=150_000, arc=2 * np.pi):
    random = np.random.default_rng(0)
    angle, z = random.uniform(0, arc, count), random.uniform(0, HEIGHT, count)
    radius = RADIUS + relief(angle, z) + random.normal(0, noise, count)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), z])


def spoked(slope=0.0, whorled=True):
    """A pole with five straight branches of 3 m for each metre of its upper part."""
    random = np.random.default_rng(1)
    levels = np.repeat(np.arange(8.0, 18), 5) + (0 if whorled else random.uniform(0, 1, 50))
    angles = 2 * np.pi * np.arange(50) / 5 + random.uniform(0, 0.3, 50)
    reach = random.uniform(RADIUS, 3, (400, 50))
    wood = np.stack([reach * np.cos(angles), reach * np.sin(angles), levels + slope * reach], -1)
    wood = wood.reshape(-1, 3) + random.normal(0, 0.002, (reach.size, 3))
    return np.vstack([pole(count=30_000), wood])


@pytest.fixture(scope="module")
def scan():
    return scan_from_ground(grow_tree(Architecture(), 15, cylinders=600))


def test_each_feature_has_its_own_name_and_words():
    described = [describe(name) for name in shape_feature_names()]
    assert len(described) == len({each.text for each in described}) == 970
    assert all(each.unit and not each.turns for each in described)
    assert set(shape_feature_names()).isdisjoint(feature_names())
    assert set(FAMILIES).isdisjoint(feature_families())
    with pytest.raises(InputError, match="did you mean Rise_25-50cm_outer"):
        describe("rise_25-50cm_outr")


@pytest.mark.parametrize("family", dict.fromkeys(shape_feature_families()))
def test_a_family_alone_has_the_same_values(scan, family):
    alone, chosen = compute_shape_features(scan, [family, "classic"]), family == FAMILIES
    np.testing.assert_array_equal(alone[chosen], compute_shape_features(scan)[chosen])
    assert np.isfinite(alone[chosen]).mean() > 0.8
    assert np.isnan(alone[~chosen]).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda points: points + np.array([612_345.678, 5_712_345.678, 412.3]),
        lambda points: Rotation.from_euler("z", 2.1).apply(points),
        lambda points: np.random.default_rng(0).permutation(points),
        lambda points: np.repeat(points, 3, axis=0),
    ],
    ids=["moved", "turned", "shuffled", "tripled"],
)
def test_place_heading_order_and_repeats_change_nothing(scan, change):
    right = compute_shape_features(scan)
    # Rounding can move a point by a tenth of a millimetre, which the bark's relief notices.
    np.testing.assert_allclose(compute_shape_features(change(scan)), right, atol=2e-3)


def test_a_quarter_of_the_points_changes_less_than_another_tree_does():
    trees = [grow_tree(Architecture(), 12 + seed, cylinders=600, seed=seed) for seed in range(6)]
    scans = [scan_from_ground(tree, foliage=Foliage()) for tree in trees]
    random = np.random.default_rng(0)
    full = pd.DataFrame([measured(each) for each in scans])
    thinned = pd.DataFrame([measured(each[random.random(len(each)) < 0.25]) for each in scans])
    shifts = ((thinned - full).mean().abs() / full.std()).groupby(FAMILIES).median()
    assert (shifts.drop("shape_bark") < 0.2).all(), shifts  # Simulated trees have no bark.


@pytest.mark.parametrize("slope", [-0.5, 0, 1])
def test_straight_branches_give_their_slope(slope):
    found = measured(spoked(slope))
    assert found["Rise_12-25cm_outer"] == pytest.approx(slope / (1 + slope**2), abs=0.02)
    assert found["Steepness_12-25cm_outer"] == pytest.approx(slope**2 / (1 + slope**2), abs=0.02)
    assert found["Spokes_12-25cm_outer"] == pytest.approx(1 / (1 + slope**2), abs=0.02)
    assert found["Spread_12-25cm_outer"] < 0.01
    assert found["Dimension_12-25cm_middle"] == pytest.approx(1, abs=0.2)
    assert found["CloudCrownRadius"] == pytest.approx(2.8, abs=0.1)


def test_a_filled_crown_has_no_direction():
    found = measured(np.random.default_rng(0).uniform(0, (6, 6, 8), (60_000, 3)))
    assert found["Steepness_25-50cm_middle"] == pytest.approx(1 / 3, abs=0.02)
    assert found["Spread_25-50cm_middle"] == pytest.approx(2 / 3, abs=0.02)
    assert found["Bulk_25-50cm_middle"] == pytest.approx(2 / 9, abs=0.02)
    assert found["Dimension_12-25cm_middle"] == pytest.approx(3, abs=0.2)
    assert np.isnan(found["StemDiameter"])


def test_a_leaning_stem_is_followed():
    points = spoked()
    points[:, 0] += 0.25 * points[:, 2]
    found = measured(points)
    assert found["AxisLean_25-50%"] == pytest.approx(0.25, abs=0.01)
    assert found["StemDiameter"] == pytest.approx(2 * RADIUS, rel=0.03)
    assert found["Spokes_12-25cm_inner"] > 0.95
    assert found["Lopsided_layer4"] < 0.3


def test_a_stem_seen_from_one_side_gives_its_diameter_and_flare():
    found = measured(pole(lambda angle, z: 0.1 * np.maximum(1 - z, 0), arc=np.pi))
    assert found["StemDiameter"] == pytest.approx(2 * RADIUS, rel=0.02)
    assert found["StemFlare_40cm"] == pytest.approx(1.3, abs=0.03)
    assert found["StemTaper_40-50%"] == pytest.approx(1, abs=0.02)


def test_a_winding_stem_bends_more_than_a_straight_one():
    winding = pole()
    winding[:, 0] += 0.15 * np.sin(winding[:, 2])
    assert measured(winding)["StemBend_8%_upper"] > 5 * measured(pole())["StemBend_8%_upper"]


@pytest.mark.parametrize(("noise", "count"), [(0.001, 300_000), (0.005, 300_000), (0.001, 75_000)])
def test_furrows_are_measured_whatever_the_noise_and_density(noise, count):
    depth, furrows = 0.005, 16  # About 8 cm apart, so that 4 cm lead from a ridge into a furrow
    found = measured(pole(lambda angle, z: depth * np.sin(furrows * angle), noise, count))
    assert found["BarkFurrows_4cm_0.3-12m"] == pytest.approx(1000 * depth * 2**0.5, rel=0.1)
    assert abs(found["BarkAlong_2-4cm_0.3-12m"]) < 1.5


def test_whorls_show_and_stubs_start_where_the_branches_do():
    whorled, scattered = measured(spoked()), measured(spoked(whorled=False))
    assert whorled["Whorls_0-40cm_0-5cm"] > 1.5 * scattered["Whorls_0-40cm_0-5cm"]
    assert whorled["Whorls_0-40cm_25-40cm"] == 0
    assert whorled["Stubs_25-50cm_20-30%"] == 0 < whorled["Stubs_25-50cm_50-60%"]


def test_a_cone_has_a_sharper_top_than_a_column():
    column = np.random.default_rng(0).uniform((-3, -3, 0), (3, 3, 12), (20_000, 3))
    cone = column[np.hypot(column[:, 0], column[:, 1]) < (12 - column[:, 2]) / 4]
    assert measured(cone)["Bluntness_top10%"] < 0.5
    assert measured(column)["Bluntness_top10%"] > 0.9


@pytest.mark.parametrize("height", [4, 20])
def test_an_airborne_scan_has_most_features(height):
    tree = grow_tree(Architecture(), height, cylinders=600)
    points = scan_from_air(tree, foliage=Foliage())
    found = measured(np.random.default_rng(0).permutation(points)[:400])
    assert found.notna().mean() > 0.7
    assert found[FAMILIES == "shape_bark"].isna().all()


ODD = np.random.default_rng(0).uniform(0, 5, (30, 3))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "points",
    [ODD, ODD * (1, 0, 1), ODD * (0, 0, 1), ODD.astype(int)],
    ids=["few", "wall", "line", "whole numbers"],
)
def test_odd_clouds_give_values_or_gaps(points):
    found = measured(points)
    assert not np.isinf(found).any()
    assert found["CloudHeight"] == pytest.approx(np.ptp(points[:, 2]), abs=0.001)


@pytest.mark.parametrize(
    "points",
    [ODD[:0], ODD[:1], ODD.T, ODD[0], ODD * (1, 1, 0), ODD * 1e4, np.vstack([ODD, [0, 0, np.nan]])],
)
def test_what_is_no_cloud_is_refused(points):
    with pytest.raises(InputError, match="cloud"):
        compute_shape_features(points)


def test_a_tree_on_its_side_is_refused(scan):
    with pytest.raises(InputError, match="on its side"):
        compute_shape_features(scan[:, [0, 2, 1]])


def test_sloping_ground_is_neither_height_nor_crown(scan):
    across = np.random.default_rng(0).uniform(-3, 3, (20_000, 2))
    sizes = ["CloudHeight", "CloudCrownLength", "CloudCrownRadius", "StemDiameter"]
    on_a_slope = measured(np.vstack([scan, np.column_stack([across, 0.5 * across[:, 0]])]))
    np.testing.assert_allclose(on_a_slope[sizes], measured(scan)[sizes], rtol=0.03)


def test_the_first_catalogue_refuses_only_what_holds_shape_features(tmp_path, monkeypatch):
    values, species = np.random.default_rng(0).normal(size=(20, 3)), ["ash", "oak"] * 10
    for name, columns in (("qsm", feature_names()), ("cloud", shape_feature_names())):
        model = make_method("svm").fit(pd.DataFrame(values, columns=columns[:3]), species)
        save_model(model, tmp_path / name)
        assert list(load_model(tmp_path / name).feature_names_in_) == list(columns[:3])

    monkeypatch.setattr(catalogue, "CATALOGUE_VERSION", 1)

    assert QSMFiles().attributes()["catalogue_version"] == 1
    assert list(load_model(tmp_path / "qsm").classes_) == ["ash", "oak"]
    with pytest.raises(InputError, match="upgrade"):
        load_model(tmp_path / "cloud")
