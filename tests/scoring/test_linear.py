import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from die1va_dask.models.baseline_rules import ForestRule, PairwiseRule, fit_machines
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.foreign import Foreign
from die1va_dask.scoring.linear.discriminant import Discriminant
from die1va_dask.scoring.linear.svm import SupportVectors
from die1va_dask.scoring.problem import Problem, class_weights
from tests import naive

TABLES = naive.tables(features=4, kinds=["continuous", "tenths"], least_rows=50)


def assert_same_loss(member, peer, X, y, balanced=False, **params):
    folds = np.arange(len(y)) % 5
    wrong = cross_val_predict(peer, X, y, cv=PredefinedSplit(folds), params=params) != y
    loss = member.scorer(Matrix.of(X), Problem(y, folds, balanced)).losses([(3, 1, 0, 2)])[0]
    assert loss == pytest.approx(np.average(wrong, weights=class_weights(y, balanced)[y]))


@settings(max_examples=15)
@given(TABLES, st.sampled_from([0.1, 1.0, 30.0]), st.booleans())
def test_svm_equals_scikit_learn(table, C, balanced):
    X, y = table
    peer, weights = LinearSVC(C=C, dual=False, tol=1e-12), class_weights(y, balanced)[y]
    assert_same_loss(SupportVectors(C), peer, X, y, balanced, sample_weight=weights)
    rule, count = SupportVectors(C).fit(X, y, balanced), len(peer.fit(X, y, weights).coef_)
    assert rule.weights.T[-count:] == pytest.approx(peer.coef_, abs=1e-4)
    assert rule.bias[-count:] == pytest.approx(peer.intercept_, abs=1e-4)


@settings(max_examples=15)
@given(TABLES)
def test_discriminant_equals_scikit_learn(table):
    X, y = table
    peer = LinearDiscriminantAnalysis(solver="lsqr")
    assert_same_loss(Discriminant(), peer, X, y)
    assert Discriminant().fit(X, y, False).judge(X)[1] == pytest.approx(
        peer.fit(X, y).predict_proba(X)
    )


def test_discriminant_survives_copies_constants_and_perfect_features():
    X, y = naive.make_table(0, 60, 2, 2, "continuous")
    X = np.column_stack([X, X[:, 0], np.ones(len(y)), y])
    scorer = Discriminant().scorer(Matrix.of(X), Problem(y, np.arange(len(y)) % 5))
    plain, redundant, perfect = scorer.losses([(0, 1), (0, 1, 2, 3), (0, 4)])
    assert plain == redundant
    assert perfect == 0


def test_any_classifier_can_be_the_member():
    assert_same_loss(Foreign(GaussianNB()), GaussianNB(), *naive.make_table(0, 60, 4, 3, "tenths"))


@pytest.mark.parametrize("classes", [2, 4])
def test_baseline_rules_equal_the_models_that_they_copy(classes):
    X, y = naive.make_table(0, 120, 5, classes, "continuous")
    new = naive.make_table(1, 200, 5, classes, "continuous")[0]
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    assert ForestRule.of(forest).judge(new)[1] == pytest.approx(forest.predict_proba(new))

    support, weights, bias = fit_machines(X, y, np.ones(len(y)), 10.0, kernel="rbf", gamma=0.2)
    votes = PairwiseRule(X[support], 0.2, weights, bias, classes, 1.0).judge(new)[0]
    peer = SVC(C=10, gamma=0.2).fit(X, y)
    scores = peer.decision_function(new).reshape(len(new), -1)
    untied = (scores.max(axis=1).round() == classes - 1) | (classes == 2)
    assert untied.mean() > 0.8
    assert (votes.argmax(axis=1) == peer.predict(new))[untied].all()
