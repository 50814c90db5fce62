"""A tree so plain that its features can be worked out on paper, for every family.

The stem is ten upright cylinders of 1 m: four of radius 15 cm, then six of 10 cm. At 4 m, two level
limbs of 3 m and radius 2.5 cm point east and west. At 6 m, two of radius 1.5 cm rise at 45° to the
north and south, and end 2 m out. An upright twig of 1 m and radius 0.5 cm ends the eastern limb.
"""

from math import isnan, pi, sqrt

import numpy as np
import pytest

from die1va_dask.features.catalogue import compute_features, describe, feature_names
from die1va_dask.qsm.model import QSM

UP = (0, 0, 1)
RISING = 2 * sqrt(2)  # The length of a rising limb


def litres(radius, length):
    return 1000 * pi * radius**2 * length


FOOT, TOP = litres(0.15, 4), litres(0.1, 6)
LEVEL_LIMBS, RISING_LIMBS, TWIG = litres(0.025, 6), litres(0.015, 2 * RISING), litres(0.005, 1)
VOLUME = FOOT + TOP + LEVEL_LIMBS + RISING_LIMBS + TWIG
BRANCH_LENGTH = 6 + 2 * RISING + 1

EXACT = {
    "StemBranchAngle": (90 + 45) / 2,
    "StemBranchClusterSize": 2,
    "StemBranchRadius": (0.025 / 0.15 + 0.015 / 0.1) / 2,
    "StemBranchLength": (3 + RISING) / 2 / 0.3,
    "StemBranchDistance": 0,
    "CrownStartHeight": 0.4,
    "DBH/TreeHeight": 0.03,
    "VolumeBelow55%": (FOOT + TOP / 6 + LEVEL_LIMBS + TWIG) / VOLUME,
    "SheddingRatio_0.4_0.6": 0.5,
    "SheddingRatio_0.6_0.8": 1,
    "SheddingRatio_0_1": 0.75,
    "TotalVolume": VOLUME,
    "TrunkVolume": FOOT + TOP,
    "TreeHeight": 10,
    "BranchLength": BRANCH_LENGTH,
    "NumberBranches": 5,
    "MaxBranchOrder": 2,
    "TrunkArea": 2 * pi * (0.15 * 4 + 0.1 * 6),
    "DBHcyl": 0.3,
    "CrownBaseHeight": 4,
    "CrownRatio": 0.6,
    "CrownLength/DBHcyl": 20,
    "VolCylHei_0_0.4/TotalVolume": FOOT / VOLUME,
    "LenCylDia_0_0.2/TreeHeight": BRANCH_LENGTH / 10,
    "NumBranchOrd_1_1/TreeHeight": 0.4,
    "LenBranchOrd_2_5/BranchLength": 1 / BRANCH_LENGTH,
    "Rel_cyl_Hei_bottom_50%_Vol": 0.4,
    "Rel_cyl_Zen_bottom_90%_Vol": 1 / 18,
    "Rel_branch_Ord_bottom_50%_Num": 1 / 2,
    "Rel_branch1_Hei_bottom_70%_Num": 0.7,
    "NumBranchOrd_unid_0_5_max": 4 / 5 - 1 / 2,
    "branch_or1_length_max": 3,
    "branch_or1_diameter_min/mean": 0.03 / 0.04,
    "branch_or2_angle_mean": 90,
    "branch_or0_zenith_mean": (2 * 90 + 2 * 45) / 6,
    "branch_or1_height_mean/or2_diameter_mean": 5 / 0.01,
    "NumBranch1Azi_unid_0_360_max": 1 / 4 - 1 / 36,
    "max_tip_path_length_all": 10,
    "mean_tip_path_length_ord1": (7 + 6 + RISING) / 2,
    "mean(tip_path_length/tip_height)_ord2": 8 / 5,
    "50%_base_path_length_ord1": 6,
    "std_base_path_length_ord1": sqrt(4 / 3),
    "mean_ord1_base_path_length/mean_ord2_base_path_length": 5 / 7,
    "max(tip_path_length/base_path_length)_all": 7 / 4,
    "min(tip_path_length/base_path_length)_all": 8 / 7,
}
# Seen from above, the crown is a rhombus of 6 m by 4 m, but for the thickness of the wood.
NEARLY = {"CrownDiamMax": 6, "CrownAreaConv": 12}
UNDEFINED = ["SheddingRatio", "branch_or3_length_mean", "std_tip_path_length_ord2"]


@pytest.fixture(scope="module", params=[(0, 0, 0), (512_345, 6_789_012, 120)], ids=["local", "map"])
def features(request):
    stem = [((0, 0, z), UP, 1, 0.15 if z < 4 else 0.1, z - 1, 0) for z in range(10)]
    branches = [
        ((0, 0, 4), (1, 0, 0), 3, 0.025, 3, 1),
        ((0, 0, 4), (-1, 0, 0), 3, 0.025, 3, 2),
        ((0, 0, 6), (0, 1, 1), RISING, 0.015, 5, 3),
        ((0, 0, 6), (0, -1, 1), RISING, 0.015, 5, 4),
        ((3, 0, 4), UP, 1, 0.005, 10, 5),
    ]
    start, axis, length, radius, parent, branch = map(np.array, zip(*stem, *branches, strict=True))
    qsm = QSM(radius, length, start + np.array(request.param), axis, parent, branch)
    return dict(zip(feature_names(), compute_features(qsm), strict=True))


def test_values(features):
    assert {name: features[name] for name in EXACT} == pytest.approx(EXACT, rel=1e-9, abs=1e-9)
    assert {name: features[name] for name in NEARLY} == pytest.approx(NEARLY, rel=0.02)
    assert all(isnan(features[name]) for name in UNDEFINED)


def test_every_family_has_a_known_value():
    families = {describe(name).family for name in feature_names()}
    assert {describe(name).family for name in EXACT} == families
