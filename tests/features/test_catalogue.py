import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from die1va_dask.errors import InputError
from die1va_dask.features import catalogue
from die1va_dask.features.catalogue import compute_features, describe, feature_names
from die1va_dask.features.shapes import compare_with_shapes, comparison_terms
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.simulation import Architecture, grow_tree

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def tree():
    return grow_tree(Architecture(), 20, cylinders=600, seed=1)


def by_name(qsm):
    return dict(zip(feature_names(), compute_features(qsm), strict=True))


def test_listing_names_loads_no_heavy_library():
    script = (
        "import sys; from die1va_dask.features.catalogue import feature_names;"
        "print(len(set(feature_names())), {'numba', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "13567 set()\n"


@pytest.mark.parametrize("family", dict.fromkeys(catalogue.feature_families()))
def test_one_family_alone(family, tree):
    inside = np.array(catalogue.feature_families()) == family
    expected = np.where(inside, compute_features(tree), np.nan)
    np.testing.assert_array_equal(compute_features(tree, [family]), expected)


def test_an_unknown_family_is_refused(tree):
    with pytest.raises(InputError, match="'tips'"):
        compute_features(tree, ["tips"])


def test_an_unknown_family_of_shapes_is_refused():
    with pytest.raises(InputError, match="no feature family is named 'shape_sise'"):
        catalogue.compute_shape_features(np.zeros((0, 3)), ["shape_sise"])


def test_descriptions():
    assert describe("AreCylDia_0.4_0.8/CrownLength")[1:] == (
        "cylinder_band",
        "The bark area of all cylinders between 40% and 80% of the greatest diameter, "
        "divided by the crown's length from its base to the treetop.",
        "m²/m",
        False,
    )
    assert [describe(name).unit for name in catalogue.SIZE_FEATURES] == ["m", "m", "L", "m²"]
    with pytest.raises(InputError, match="did you mean TreeHeight"):
        describe("treehieght")


def test_units_say_how_features_grow_with_the_tree(tree):
    families = ["branch_statistic", "branch_ratio", "tip_path", "base_path", "tip_base_ratio"]
    double = replace(tree, radius=2 * tree.radius, length=2 * tree.length, start=2 * tree.start)
    powers = {"m": 1, "m²": 2, "L": 3}
    units = [describe(name).unit.partition("/") for name in feature_names()]
    growth = [2.0 ** (powers.get(above, 0) - powers.get(below, 0)) for above, _, below in units]
    expected = compute_features(tree, families) * growth
    np.testing.assert_allclose(compute_features(double, families), expected, atol=1e-12)


def test_redundant_features():
    redundant = catalogue.redundant_features()
    later = {"TreeHeight/TotalVolume", "branch_or1_order_mean/or2_area_mean", "DBHqsm"}
    earlier = {"TotalVolume/TreeHeight", "branch_or2_area_mean/or1_order_mean", "DBHcyl"}
    assert later <= redundant
    assert not earlier & redundant
    assert len(redundant) == 22 * 21 // 2 + 36 * 32 // 2 + (24 + 22 + 150)


def test_only_compass_features_change_when_the_tree_turns(tree):
    turn = Rotation.from_euler("z", 1.0).apply
    turned = replace(tree, start=turn(tree.start), axis=turn(tree.axis))
    same = np.isclose(compute_features(tree), compute_features(turned), equal_nan=True)
    changed = set(np.array(feature_names())[~same])
    assert changed <= catalogue.compass_features()
    assert len(catalogue.compass_features()) == 1824
    assert len(changed) > 0.8 * len(catalogue.compass_features())


def test_the_worked_example_of_a_shape_comparison():
    gaps = compare_with_shapes(np.array([[1, 4, 3, 0, 1, 1]]) / 10)[0]
    values = dict(zip(dict(comparison_terms("")), gaps, strict=True))
    assert [values["triad_1_1_3_mean"], values["triad_1_1_3_max"]] == pytest.approx([0.2, 0.4])


@given(st.integers(1, 12), st.integers(0, 9999))
def test_degenerate_models_give_every_feature_and_no_infinity(count, seed):
    rng = np.random.default_rng(seed)
    qsm = QSM(
        radius=rng.choice([0, 0, 1e-9, 0.1], count),
        length=rng.choice([0, 1, 3.5], count),
        start=rng.integers(0, rng.integers(1, 4), (count, 3)),
        axis=np.eye(3)[rng.integers(0, 3, count)] * rng.choice([-1, 1], (count, 1)),
        parent=rng.integers(-1, np.arange(count)),
        order=rng.integers(0, 3, count) if seed % 2 else None,
    )
    values = by_name(qsm)
    assert not np.isinf(list(values.values())).any()
    assert values["TotalLength"] == qsm.length.sum()
    if values["TotalLength"]:
        assert values["LenCylHei_0_1/TotalLength"] == pytest.approx(1)


def test_a_chain_of_100_000_cylinders():
    count = 100_000
    start = np.arange(count)[:, None] * np.array([0, 0, 30 / count])
    axis, sizes = np.tile([0, 0, 1], (count, 1)), np.ones(count)
    qsm = QSM(sizes / 10, sizes * 30 / count, start, axis, np.arange(count) - 1)
    longest = compute_features(qsm, ["tip_path"])[feature_names().index("max_tip_path_length_all")]
    assert longest == pytest.approx(30)


def test_thousands_of_first_order_branches():
    qsm = grow_tree(Architecture(stem_branches=2000, side_branches=0), 20, cylinders=4000)
    heights = qsm.start[np.unique(qsm.branch, return_index=True)[1][1:], 2]
    gaps = np.abs(heights - heights[:, None])[~np.eye(len(heights), dtype=bool)]
    values = by_name(qsm)
    assert values["StemBranchDistance"] * values["DBHcyl"] == pytest.approx(
        gaps[gaps <= 0.5].mean()
    )
