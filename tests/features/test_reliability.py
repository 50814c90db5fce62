import numpy as np
import pandas as pd

from benchmarks.reliability import agreement
from die1va_dask.features.catalogue import feature_names, shape_feature_names
from die1va_dask.features.reliability import TABLE, reliability


def test_the_table_covers_the_catalogue():
    table = pd.read_csv(TABLE)
    assert tuple(table["feature"]) == (*feature_names(), *shape_feature_names())
    assert table["reliability"].between(0, 1).all()


def test_height_survives_and_the_highest_order_does_not():
    height, order, own = reliability(["TreeHeight", "MaxBranchOrder", "bark type"])
    assert order < 0.3 < height
    assert own == 1


def test_a_table_that_shares_one_name_by_chance_is_left_alone():
    assert (reliability(["MaxBranchOrder", "bark type", "leaf length", 7]) == 1).all()


def test_agreement_falls_with_noise_and_with_a_shift():
    rng = np.random.default_rng(0)
    values, noise = rng.normal(size=(2, 500))
    others = np.column_stack([values, values + noise, values + 1.5, noise])

    same, noisy, shifted, unrelated = agreement(np.tile(values[:, None], 4), others, shift=0.3)

    assert same == 1
    assert 0.5 < noisy < 0.8
    assert max(shifted, unrelated) < 0.1
