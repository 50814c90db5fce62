import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.neighbours import member
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.problem import Problem
from tests import naive


def scorer_for(X, y, k=1, manhattan=False, balanced=False):
    problem = Problem(y, np.arange(len(y)) % 5, balanced)
    return Neighbours(k, manhattan).scorer(Matrix.of(X), problem)


@given(
    naive.tables(), st.integers(1, 8), st.sampled_from([1, 1, 2, 5]), st.booleans(), st.booleans()
)
def test_any_subset_equals_the_plain_version(table, size, k, manhattan, balanced):
    scorer = scorer_for(*table, k, manhattan, balanced)
    values = scorer.matrix.grid[:size].T
    expected = naive.knn_loss(values, table[1], scorer.problem.folds, k, manhattan, balanced)
    assert scorer.losses([tuple(range(size))])[0] == pytest.approx(expected, abs=2e-6)


@given(naive.tables(features=110), st.integers(0, 6), st.booleans(), st.booleans())
def test_additions_equal_subsets_to_the_bit(table, size, manhattan, balanced):
    scorer = scorer_for(*table, 1, manhattan, balanced)
    base = tuple(range(10 * size, 0, -10))
    features = np.setdiff1d(np.arange(110), base)
    expected = scorer.losses([(feature, *base) for feature in features])
    assert (scorer.additions(base, features) == expected).all()

    limit = np.median(expected)
    for bounded in (
        scorer.additions(base, features, limit),
        scorer.losses([(*base, feature) for feature in features], limit),
    ):
        assert (bounded[expected < limit] == expected[expected < limit]).all()
        assert (bounded[expected >= limit] >= limit).all()


@given(naive.tables(features=40), st.integers(7, 40), st.booleans())
def test_removals_equal_subsets_to_the_bit(table, size, manhattan):
    scorer, base = scorer_for(*table, 1, manhattan), tuple(range(size))[::-1]
    expected = scorer.losses([tuple(f for f in base if f != gone) for gone in base])
    assert (scorer.removals(base, np.array(base)) == expected).all()


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize(("classes", "manhattan"), [(2, False), (2, True), (7, False)])
def test_thousands_of_rows_score_as_few_do(kind, classes, manhattan, monkeypatch):
    X, y = naive.make_table(classes, 3000, 8, classes, kind)
    scorer = scorer_for(X, y, 1, manhattan, balanced=manhattan)
    subsets = [(), (1,), (0, 2), (3, 4, 5), tuple(range(8))]
    assert scorer._kernel_for(8) is member.boxed_costs
    found = scorer.losses(subsets)
    limit = np.median(found)
    bounded = scorer.losses(subsets, limit)

    monkeypatch.setattr(member, "boxed_costs", member.exact_costs)
    assert (found == scorer.losses(subsets)).all()
    assert (np.minimum(bounded, limit) == np.minimum(found, limit)).all()


@given(naive.tables(), st.integers(1, 8), st.booleans())
def test_boxes_equal_the_plain_version_on_classes_of_a_leaf_or_two(table, size, manhattan):
    scorer = scorer_for(*table, 1, manhattan)
    scorer._kernel_for = lambda size: member.boxed_costs
    values = scorer.matrix.grid[:size].T - 2**21  # normal scores can be negative
    vars(scorer.matrix)["grid"] = np.ascontiguousarray(values.T)
    expected = naive.knn_loss(values, table[1], scorer.problem.folds, 1, manhattan)
    assert scorer.losses([tuple(range(size))])[0] == pytest.approx(expected, abs=2e-6)


@given(naive.tables(kinds=["continuous"], least_rows=30), st.booleans())
def test_loss_and_fitted_voter_equal_scikit_learn(table, manhattan):
    X, y = table[0], np.minimum(table[1], 1)
    for k in (1, 3):
        peer = KNeighborsClassifier(k, p=1 if manhattan else 2)
        scorer = scorer_for(X, y, k, manhattan)
        predicted = cross_val_predict(peer, X, y, cv=PredefinedSplit(scorer.problem.folds))
        assert scorer.losses([tuple(range(8))])[0] == pytest.approx(np.mean(predicted != y))
        votes, _ = Neighbours(k, manhattan).fit(X, y, False).judge(X[::-1] * 0.7)
        assert (votes.argmax(axis=1) == peer.fit(X, y).predict(X[::-1] * 0.7)).all()


def test_decimals_tie_exactly():
    X, y = naive.make_table(0, 200, 4, 2, "tenths")
    scorer = scorer_for(X, y)
    in_integers = naive.knn_loss(np.round(10 * X), y, scorer.problem.folds)
    beside_huge = scorer_for(np.column_stack([X, 1e9 * np.arange(len(X))]), y)
    assert beside_huge.losses([(0, 1, 2, 3)]) == pytest.approx(in_integers, abs=1e-6)
    assert scorer.losses([(0, 1, 2, 3), (3, 2, 1, 0)]) == pytest.approx([in_integers] * 2, abs=1e-6)


def test_a_binary_feature_scores_near_zero_and_a_constant_one_like_guessing():
    y = (np.arange(754) < 150).astype(int)
    X = np.column_stack([y ^ (np.arange(754) % 200 == 0), np.ones(754)])
    binary, constant = scorer_for(X, y).losses([(0,), (1,)])
    assert binary < 0.012
    assert constant == pytest.approx(2 * y.mean() * (1 - y.mean()), abs=0.01)


def test_a_small_feature_is_not_lost_beside_a_huge_one():
    X, y = naive.make_table(1, 80, 2, 2, "continuous")
    alone = scorer_for(X[:, :1], y).losses([(0,)])
    assert scorer_for(X * [1e-6, 1e6], y).losses([(0,)]) == alone


def test_margin_is_the_share_of_squared_distance():
    rule = Neighbours().fit(np.array([[0.0], [0.4], [0.4]]), np.array([1, 0, 1]), False)
    votes, margins = rule.judge(np.array([[0.1], [0.5]]))
    assert votes[:, 1] == pytest.approx([1, 0.5])
    assert margins[:, 1] == pytest.approx([0.09 / (0.01 + 0.09), 0.5])
