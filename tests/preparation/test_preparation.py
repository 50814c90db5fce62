import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata

from die1va_dask.errors import InputError
from die1va_dask.estimators.inputs import usable_columns
from die1va_dask.features.catalogue import feature_names
from die1va_dask.preparation.correlation import uncorrelated
from die1va_dask.preparation.folds import deal_folds, inner_folds, thinned, whole_units
from die1va_dask.preparation.steps import prepare
from die1va_dask.preparation.training import Samples
from tests import naive


def prepared(X, y, rows=None, groups=None, normal=False):
    each = np.arange(len(y))
    groups = np.full(len(y), -1) if groups is None else groups
    samples = Samples(X, y, each, groups, np.ones(X.shape[1], bool))
    return prepare(samples, each if rows is None else rows, normal)


@given(st.integers(0, 10**6), st.integers(5, 300))
def test_correlation_pruning_equals_the_full_matrix(seed, rows):
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(rows, 12))[:, rng.integers(12, size=250)]
    X = (sources + rng.uniform(0, 0.2, 250) * rng.normal(size=(rows, 250))) * rng.choice(
        [-1, 1], 250
    )
    X = X.astype(np.float32)
    if abs(abs(np.corrcoef(X.T)) - 0.99).min() > 1e-7:
        assert (uncorrelated(X.T.copy(), 0.99) == naive.uncorrelated(X)).all()


def test_every_step_in_order():
    X, y = naive.make_table(0, 96, 30, 2, "continuous")
    X[:11, 0] = np.nan  # over 10%
    X[20:25, 1], X[25:30, 1] = np.inf, np.nan  # 10%, so filled
    X[:, 2] = 1 + 1e-16 * np.arange(100)  # rounding noise
    X[:, 4] = 5 - 2 * X[:, 3]
    X[50, 5:9] = np.nan  # a row with many gaps
    training = prepared(X, y)
    assert training.columns.tolist() == [1, 3, *range(5, 30)]
    assert training.rows.tolist() == [*range(50), *range(51, 100)]

    raw = np.where(np.isfinite(X), X, np.nan)[training.rows][:, training.columns]
    filled = np.where(np.isnan(raw), np.nanmedian(raw, axis=0), raw)
    expected = (filled - filled.min(axis=0)) / np.ptp(filled, axis=0)
    everything = np.arange(len(training.matrix))
    assert training.matrix.take(everything) == pytest.approx(expected, abs=1e-6)
    assert training.scaling(everything).apply(raw) == pytest.approx(expected, abs=1e-6)


def test_gaps_never_cost_a_whole_species():
    X, y = naive.make_table(0, 96, 10, 2, "continuous")
    y[:6], X[:6, :5] = 2, np.nan
    assert (prepared(X, y).labels == 2).sum() == 6


def test_other_rows_change_nothing():
    X, y = naive.make_table(0, 60, 10, 2, "heavy")
    changed = X.copy()
    changed[40:] = np.nan
    first, second = (prepared(table, y, np.arange(40)) for table in (X, changed))
    assert (first.matrix.values == second.matrix.values).all()


def test_nothing_usable_is_an_error():
    with pytest.raises(InputError, match="no usable feature"):
        prepared(np.ones((10, 3)), np.arange(10) % 2)


def test_catalogue_repeats_are_dropped_by_name():
    usable = dict(zip(feature_names(), usable_columns(feature_names(), 13567), strict=True))
    assert usable["TotalVolume/TreeHeight"] and usable["DBHcyl"]
    assert not usable["TreeHeight/TotalVolume"] and not usable["DBHqsm"]


def test_normal_scores_follow_the_ranks_and_repeat_on_new_rows():
    X, y = naive.make_table(0, 500, 3, 2, "continuous")
    X = np.column_stack([np.exp(X[:, 0]), X[:, 1] > 1, 1 / X[:, 2]])
    training, features = prepared(X, y, normal=True), np.arange(3)
    scores = training.matrix.take(features)
    exact = norm.ppf(rankdata(X, axis=0) / (len(X) + 1))
    assert all(np.corrcoef(scores[:, f], exact[:, f])[0, 1] > 0.97 for f in features)
    assert scores.std(axis=0) == pytest.approx(1, abs=0.1)
    scaling = training.scaling(features)
    assert scaling.apply(X) == pytest.approx(scores, abs=1e-4)
    beyond = scaling.apply(np.full((1, 3), 1e300))[0]
    assert beyond == pytest.approx(scores.max(axis=0) + 1, abs=0.05)


@pytest.mark.parametrize("side", [1, -1])
def test_normal_scores_keep_a_gap_before_a_group_but_tame_wild_trees(side):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(200, 2)), rng.lognormal(0, 2, 200)])
    X[:4, 0] += 8
    X[0, 1] = 1e6
    scores = side * prepared(side * X, np.arange(200) % 2, normal=True).matrix.take(np.arange(3))
    assert scores[:4, 0].min() - scores[4:, 0].max() > 4
    assert scores[4:, 0].std() == pytest.approx(1, abs=0.15)
    assert scores[:, 1:].max() < 3


def test_normal_scores_leave_a_feature_without_tails_unbent():
    X = np.random.default_rng(0).normal(size=(16, 1)) + 8 * (np.arange(16) % 2)[:, None]
    scores = prepared(X, np.arange(16) % 2, normal=True).matrix.take([0])
    assert scores == pytest.approx((X - X.mean()) / X.std(), abs=1e-3)


def test_thinning_spares_the_rare_classes():
    labels = np.repeat([0, 1, 2], [100, 30, 4])
    rows = thinned(labels, 44, np.random.default_rng(0))
    assert len(set(rows)) == 44 and np.bincount(labels[rows]).tolist() == [20, 20, 4]


@given(naive.tables(), st.integers(2, 10))
def test_folds_are_stratified_and_keep_units_whole(table, count):
    y, rng = table[1], np.random.default_rng(0)
    folds = deal_folds(y, np.arange(len(y)), count, rng)
    for rows in (*(y == label for label in set(y)), y >= 0):
        assert np.ptp(np.bincount(folds[rows], minlength=count)) <= 1
    units = rng.integers(12, size=len(y))
    assert len(set(zip(units, deal_folds(y, units, count, rng), strict=True))) == len(set(units))


def test_unequal_groups_are_dealt_anew_each_time():
    groups = np.repeat(np.arange(10), np.arange(8, 38, 3))
    deals = (
        deal_folds(np.arange(len(groups)) % 2, groups, 5, np.random.default_rng(s))
        for s in range(5)
    )
    assert len({frozenset(frozenset(groups[folds == f]) for f in range(5)) for folds in deals}) >= 4


def test_small_classes_get_fewer_inner_folds():
    assert inner_folds((np.arange(50) < 4).astype(int), np.arange(50), 10, 0).max() == 3


def test_groups_stay_whole_inside_only_if_every_species_spans_several():
    X, y = naive.make_table(0, 40, 3, 2, "continuous")
    assert len(set(prepared(X, y, groups=np.arange(44) % 4).units)) == 4
    assert len(set(prepared(X, y, groups=np.where(y, 9, np.arange(44) % 4)).units)) == 44


def test_a_tree_in_two_groups_joins_them():
    units = whole_units(np.array([0, 0, 1, 2, 3]), np.array([0, 1, 1, 2, -1]))
    assert units[0] == units[1] == units[2] and len(set(units)) == 3
