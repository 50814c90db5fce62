from die1va_dask.features.catalogue import feature_names
from die1va_dask.features.complexity import complexity


def test_a_measure_is_simpler_than_a_ratio_and_that_than_a_distance_from_a_triangle():
    angle, ratio, triangle = complexity(
        [
            "branch_or1_angle_mean",
            "branch_or3_angle_mean/or0_height_mean",
            "LenCylHei_triad_0_0_3_max",
        ]
    )
    assert 0 < angle < ratio < triangle
    assert complexity(feature_names()).max() == 1


def test_other_columns_are_simple_unless_they_are_ratios():
    column, ratio, number = complexity(["girth", "girth/height", 3])
    assert column == number == 0 < ratio
