from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from die1va_dask import FilterSelector, InputError
from die1va_dask.filters.forest import contribution_rates
from die1va_dask.filters.scatter import Scatter, joint_fisher_gains
from die1va_dask.preparation.matrix import Matrix
from tests import naive

VARYING = naive.tables(kinds=["continuous", "tenths", "heavy"], least_rows=20)


def scores(ranker, X, y, **params):
    return FilterSelector(ranker, X.shape[1], **params).fit(X, y).scores_


@given(VARYING)
def test_fisher_and_variance_ratio(table):
    X, y = table
    classes = y.max() + 1
    expected = f_classif(X, y)[0] * (classes - 1) / (len(y) - classes)
    assert scores("fisher", X + 1e4, y) == pytest.approx(expected, rel=1e-5, abs=1e-9)
    assert scores("fisher", np.asfortranarray(X), y) == pytest.approx(expected, abs=1e-9)
    within = sum(X[y == label].var(axis=0, ddof=1) for label in range(classes))
    assert scores("variance_ratio", X, y) == pytest.approx(X.var(axis=0, ddof=1) / within)


@given(naive.tables(kinds=["continuous", "tenths", "binary", "mixed"], least_rows=20))
def test_joint_fisher_gain_is_the_change_in_the_trace(table):
    X, y = table
    X[:, 7] = X[:, 0] - X[:, 2]
    gains = joint_fisher_gains(Scatter(Matrix.of(X), y), [0, 2])
    base = naive.joint_fisher(X[:, [0, 2]], y)
    expected = [naive.joint_fisher(X[:, [0, 2, f]], y) - base for f in range(8)]
    assert gains == pytest.approx(expected, abs=1e-7)
    one, merged = Scatter(Matrix.of(X), (y == 1) * 1), Scatter(Matrix.of(X), y, species=1)
    assert joint_fisher_gains(merged, [0]) == pytest.approx(joint_fisher_gains(one, [0]), abs=1e-9)
    assert merged.class_squares == pytest.approx(one.class_squares)
    ranked = FilterSelector("fisher_joint", 3).fit(X, y)
    reached = ranked.scores_[ranked.selected_[-1]]
    assert reached == pytest.approx(naive.joint_fisher(X[:, ranked.selected_], y))


@given(naive.tables())
def test_chi2_is_the_contingency_test_on_quantile_bins(table):
    X, y = table
    tables = [stats.contingency.crosstab(naive.quantile_bins(column), y).count for column in X.T]
    expected = [stats.chi2_contingency(counts, correction=False).pvalue for counts in tables]
    assert scores("chi2", X, y) == pytest.approx(-np.log(expected), abs=1e-9)


def test_chi2_still_ranks_where_p_underflows():
    y = np.arange(6000) % 2
    X = np.column_stack([y ^ (np.arange(6000) % share == 0) for share in (11, 101, 31)])
    assert FilterSelector("chi2", 3).fit(X, y).selected_.tolist() == [1, 2, 0]
    exact = -np.log(2) - stats.norm.logsf(np.sqrt(6000))  # one degree of freedom
    assert scores("chi2", y[:, None], y)[0] == pytest.approx(exact)


@settings(max_examples=10)
@given(VARYING)
@pytest.mark.parametrize("ranker", ["mrmr", "mrmr_mid"])
def test_mrmr_takes_the_best_feature_at_every_step(ranker, table):
    X, y = table
    bins = [naive.quantile_bins(column) for column in X.T]
    relevance = np.array([mutual_info_score(column, y) for column in bins])
    order = FilterSelector(ranker, 4).fit(X, y).selected_
    for step, feature in enumerate(order):
        merit = relevance.copy()
        if step:
            shared = np.mean(
                [[mutual_info_score(bins[f], b) for b in bins] for f in order[:step]], 0
            )
            merit = relevance / shared if ranker == "mrmr" else relevance - shared
        assert merit[feature] == pytest.approx(np.delete(merit, order[:step]).max())


@given(naive.tables(features=40, kinds=["continuous", "binary", "duplicated"]))
def test_relieff(table):
    assert scores("relieff", *table, n_neighbors=3) == pytest.approx(
        naive.relieff(*table, 3), abs=1e-5
    )


@pytest.mark.parametrize("neighbours", [1, 200, 201])
def test_relieff_breaks_ties_alike_for_few_and_many_neighbours(neighbours):
    X, y = naive.make_table(0, 500, 5, 2, "binary")
    y[:7] = 2  # A class with fewer rows than are asked for
    found = scores("relieff", X, y, n_neighbors=neighbours)
    assert found == pytest.approx(naive.relieff(X, y, neighbours), abs=1e-5)


def test_relieff_over_several_blocks_of_rows():
    X, y = naive.make_table(0, 1101, 3, 2, "continuous")
    assert scores("relieff", X, y) == pytest.approx(naive.relieff(X, y, 10), abs=1e-5)


@settings(max_examples=10)
@given(VARYING)
def test_constraint_scores_from_labels_and_from_pairs(table):
    X, y = table
    pairs = np.array(list(combinations(range(len(y)), 2)))
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    gaps = (X[pairs[:, 0]] - X[pairs[:, 1]]) ** 2
    must, cannot = gaps[same].mean(axis=0), gaps[~same].mean(axis=0)
    for ranker, expected in {
        "constraint": must / cannot,
        "constraint_difference": must - 0.1 * cannot,
    }.items():
        by_pairs = FilterSelector(ranker, 1).fit(X, must_link=pairs[same], cannot_link=pairs[~same])
        assert scores(ranker, X, y) == pytest.approx(expected)
        assert by_pairs.scores_ == pytest.approx(expected)
        assert by_pairs.selected_[0] == expected.argmin()


def test_pairs_must_be_rows():
    with pytest.raises(InputError, match="pairs of row numbers"):
        FilterSelector("constraint").fit(np.eye(3), must_link=[(0, 1)], cannot_link=[(0, 3)])


def test_contribution_counts_the_samples_that_meet_each_feature():
    X, y = naive.make_table(0, 80, 5, 3, "continuous")
    forest = RandomForestClassifier(7, bootstrap=False, random_state=0).fit(X, y)
    rates = []
    for tree in forest.estimators_:
        visits = np.asarray(tree.decision_path(X).sum(axis=0)).ravel()
        met = np.array([visits[tree.tree_.feature == feature].sum() for feature in range(5)])
        rates.append(100 * met / met.sum())
    assert contribution_rates(forest) == pytest.approx(np.mean(rates, axis=0))
