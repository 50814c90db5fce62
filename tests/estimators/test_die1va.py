from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import DIE1VAClassifier, InputError
from die1va_dask.filters.ranking import RankerName
from die1va_dask.models.ensemble import Majority
from die1va_dask.runtime import memory
from die1va_dask.scoring.ridge import GrowingRidge
from tests import naive


def planted(seed, rows=150, features=400):
    """Species c is high in features 2c and 2c + 1, and the rest is noise."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % 3)
    X = rng.normal(size=(rows, features))
    X[:, :6] += 2.2 * (np.arange(6) // 2 == y[:, None])
    return X, y


@pytest.mark.parametrize(
    "model",
    [
        DIE1VAClassifier(),
        DIE1VAClassifier(n_sets=1),
        DIE1VAClassifier(classifier="svm"),
        DIE1VAClassifier.published(),
        DIE1VAClassifier.published(classifier="lda"),
        DIE1VAClassifier.published(classifier="knn+svm", n_sets=4, class_weight="balanced"),
        DIE1VAClassifier.published(n_neighbors=5, metric="manhattan"),
    ],
    ids=repr,
)
def test_finds_each_species_own_features(model):
    model.fit(*planted(0))
    for species, sets in model.feature_sets_.items():
        assert len(sets) == (model.n_sets or (60 if model.classifier is None else 3))
        assert max(map(len, sets)) <= 20
        assert {2 * species, 2 * species + 1} & set(sets[0])
    assert model.score(*planted(1)) > 0.85


@pytest.mark.parametrize("ranker", get_args(RankerName))
def test_every_filter_can_rank(ranker):
    X, y = planted(0, 60, 40)
    for model in (
        DIE1VAClassifier.published(ranker=ranker),
        DIE1VAClassifier(ranker=ranker, n_sets=2),
    ):
        assert model.fit(X, y).score(*planted(1, features=40)) > 0.75


def test_a_scikit_learn_member_finds_what_the_tuned_one_does():
    X, y = planted(0, 45, 8)
    small = {"n_sets": 1, "n_blocks": 2, "cv": 3, "n_leaders": 1}
    tuned = DIE1VAClassifier.published(**small).fit(X, y)
    foreign = DIE1VAClassifier.published(classifier=KNeighborsClassifier(1), **small).fit(X, y)
    assert tuned.feature_sets_ == foreign.feature_sets_
    assert tuned.n_candidates_ == foreign.n_candidates_


def test_models_of_one_tree_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    trees = np.repeat(np.arange(60), 4)
    X, y = rng.normal(size=(60, 6))[trees] + 0.001 * rng.normal(size=(240, 6)), trees % 2

    def losses(**ids):
        model = DIE1VAClassifier.published().fit(X, y, **ids)
        return [voter.loss for voter in model.ensemble_.voters]

    assert max(losses()) < 0.05 < 0.15 < min(losses(tree_ids=trees))
    unsure = DIE1VAClassifier().fit(X, y, tree_ids=trees).predict_proba(rng.normal(size=(200, 6)))
    assert unsure.max(axis=1).mean() < 0.7


def test_default_probabilities_are_calibrated_and_balance_can_be_favoured():
    def draw(seed, rows):
        rng = np.random.default_rng(seed)
        y = rng.choice(3, rows, p=[0.7, 0.2, 0.1])
        return rng.normal(size=(rows, 30)) + 0.55 * (np.arange(30) // 5 == y[:, None]), y

    X, y = draw(1, 4000)
    probabilities = DIE1VAClassifier().fit(*draw(0, 500)).predict_proba(X)
    confidence, named = probabilities.max(axis=1), probabilities.argmax(axis=1)
    for part in np.array_split(np.argsort(confidence), 4):
        assert confidence[part].mean() == pytest.approx((named == y)[part].mean(), abs=0.08)
    balanced = DIE1VAClassifier(class_weight="balanced").fit(*draw(0, 500)).predict(X)
    assert (balanced[y == 2] == 2).mean() > (named[y == 2] == 2).mean() + 0.1


@given(naive.tables(kinds=["continuous", "tenths"], least_rows=10), st.integers(0, 3))
def test_ridge_errors_equal_refitting_without_each_row(table, size):
    X, signs = table[0][:20], 2.0 * (table[1][:20] == 0) - 1
    weights, base = np.where(signs > 0, 2.0, 0.7), (5, 0, 3)[:size]
    ridge = GrowingRidge(X.T.astype(np.float32), signs, weights, 1.5)
    Z, errors = np.column_stack([X[:, [*base, 7]], np.ones(len(X))]), []
    for row in range(len(X)):
        kept = weights * (np.arange(len(X)) != row)
        solution = np.linalg.solve(
            Z.T * kept @ Z + np.diag([1.5] * (size + 1) + [0]), Z.T * kept @ signs
        )
        errors.append(Z[row] @ solution - signs[row])
    expected = np.average(np.square(errors), weights=weights)
    assert ridge.additions(base, np.array([7]))[0] == pytest.approx(expected, rel=1e-3)


def test_most_votes_win_and_margins_settle_the_rest():
    votes = np.array([[2, 1, 0], [1, 1, 0], [0, 0, 0], [1.1, 1, 0]])
    margins = np.array([[0.5, 0.9, 0], [0.5, 0.6, 0.9], [0.1, 0.2, 0.3], [0, 1, 0]])
    probabilities = Majority().probabilities(votes, margins[None])
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2, 0]
    assert probabilities.sum(axis=1) == pytest.approx(1)


def one_strong_feature(seed, rows):
    X, y = np.random.default_rng(seed).normal(size=(rows, 60)), np.arange(rows) % 2
    X[:, 2] += 4 * y
    return X, y


@pytest.mark.parametrize(
    ("where", "value"),
    [
        ((0, 0), 0),
        (0, -9999),
        ((0, 2), -1e10),
        ((0, 5), 3.4e38),
        ((slice(2), 5), [1.7e308, -1.7e308]),
    ],
)
def test_one_strong_feature_survives_noise_and_wild_values(where, value):
    X, y = one_strong_feature(0, 80)
    X[where], X[:, 7] = value, 1e-305 * X[:, 7]
    assert DIE1VAClassifier().fit(X, y).score(*one_strong_feature(1, 1000)) > 0.94


def test_unlabelled_rows_are_not_trained_on():
    X, y = planted(0, 60, 10)
    species = np.array(["ash", "oak", ""], dtype=object)[y]
    species[:2] = None, np.nan
    assert DIE1VAClassifier.published().fit(X, species).classes_.tolist() == ["ash", "oak"]


def test_gaps_infinities_and_a_one_tree_species():
    X, y = planted(0, 60, 30)
    X[::7, 0], X[1::13, 3], y[0] = np.nan, np.inf, 3
    for model in (DIE1VAClassifier(), DIE1VAClassifier.published()):
        probabilities = model.fit(X, y).predict_proba(
            np.vstack([X, np.full((2, 30), [[np.nan], [1e308]])])
        )
        assert probabilities.shape == (62, 4)
        assert probabilities.sum(axis=1) == pytest.approx(1)


def test_a_fit_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 10**5)
    with pytest.raises(InputError, match=r"needs about [\d.]+ GB"):
        DIE1VAClassifier().fit(*planted(0))
