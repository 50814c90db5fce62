"""Importances, traits and reasons come from the model itself."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.naive_bayes import GaussianNB

from die1va_dask import load_model, make_method, save_model, why
from die1va_dask.models.baseline_rules import ForestRule
from die1va_dask.models.projections import ProjectedRule
from die1va_dask.models.reading.effects import by_trait
from die1va_dask.models.reading.rule_effects import rule_effects
from die1va_dask.preparation.matrix import GRID
from die1va_dask.preparation.near_copies import traits_of
from die1va_dask.scoring.linear.algebra import LinearRule
from die1va_dask.scoring.neighbours.member import NeighbourRule

PLANTED, COPIES = 10, 4


@cache
def planted(width, rows=300):
    """Ten features that tell four species apart, each with near-copies, among noise."""
    rng = np.random.default_rng(1)
    labels = np.arange(rows) % 4
    X = rng.normal(size=(rows, width))
    patterns = [[0], [1], [2], [3], [0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    for trait, raised in enumerate(patterns):
        signal = rng.normal(size=(rows, 1)) + 1.5 * np.isin(labels, raised)[:, None]
        own = slice(trait * COPIES, (trait + 1) * COPIES)
        X[:, own] = signal + 0.2 * X[:, own]
    names = [f"x{place}" for place in range(width)]
    return pd.DataFrame(X, columns=names), np.array(["ash", "elm", "fir", "oak"])[labels]


@cache
def fitted(method, width=100):
    X, y = planted(width)
    return make_method(method).fit(X[:240], y[:240])


@pytest.mark.parametrize("method", ["die1va", "compact"])
def test_ten_planted_features_among_5000_are_the_top_ten_traits(method):
    model = fitted(method, 5000)
    portrait = model.portrait_
    top = np.argsort(-by_trait(portrait.importances, portrait.traits))[:PLANTED]
    assert sorted(model.ensemble_.scaling.columns[top] // COPIES) == list(range(PLANTED))


@pytest.mark.parametrize(
    ("method", "most_off"),
    [("logistic", 1.001), ("random-forest", 1.25), ("compact", 1.35), ("die1va", 2), ("svm", 2)],
)
def test_replacing_the_reasons_changes_the_answer_most(method, most_off):
    model, X = fitted(method), planted(100)[0][240:]
    portrait, used, reasons = model.portrait_, model.used_features_, why(model, X)
    rows, (species, rivals) = np.arange(len(X)), np.argsort(-model.predict_proba(X))[:, :2].T

    def lead_after(traits_of_row):
        changed = X[used].to_numpy().copy()
        for row in rows:
            members = np.isin(portrait.traits, traits_of_row(row))
            changed[row, members] = portrait.typical[rivals[row], members]
        logs = np.log(model.predict_proba(pd.DataFrame(changed, columns=used)) + 1e-12)
        return np.mean(logs[rows, species] - logs[rows, rivals])

    rng, before = np.random.default_rng(0), lead_after(lambda row: [])
    leading = np.argsort(-by_trait(portrait.importances, portrait.traits))
    cited = before - lead_after(
        lambda row: [used.index(name) for name in reasons["trait"][reasons["row"] == row]]
    )
    important = before - lead_after(lambda row: leading[:3])
    random = before - lead_after(lambda row: rng.choice(leading[:PLANTED], 3, replace=False))
    assert cited > 1.5 * max(important, random) > 0
    assert 1 / most_off < reasons["effect"].sum() / len(X) / cited < most_off


@pytest.mark.parametrize("method", ["die1va", "compact"])
def test_select_from_model_keeps_planted_columns(method):
    X, y = planted(100)
    selector = SelectFromModel(make_method(method), max_features=8).fit(X, y)
    assert selector.estimator_.feature_importances_.sum() == pytest.approx(1)
    assert selector.transform(X).shape == (len(X), 8)
    assert selector.get_support(indices=True).max() < PLANTED * COPIES


@pytest.mark.parametrize("method", ["compact", "filter", "pca", "discriminant-tree"])
def test_a_saved_model_gives_the_same_reasons_with_true_values(method, tmp_path):
    (X, y), model = planted(100), fitted(method)
    save_model(model, tmp_path / "model")
    reasons = why(load_model(tmp_path / "model"), X[240:])
    pd.testing.assert_frame_equal(reasons, why(model, X[240:]))
    assert len(reasons)
    medians = X[:240].groupby(y[:240]).median()
    for reason in reasons.itertuples():
        assert reason.value == X[reason.trait][240 + reason.row]
        assert reason.typical == pytest.approx(medians[reason.trait][reason.species], abs=0.01)


def test_a_trait_is_named_after_its_simplest_member_and_species_make_no_copies():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    a, b = rng.normal(size=(2, 200))
    raw = np.column_stack([np.exp(-a), a, 20 * labels + b, 20 * labels + rng.normal(size=200)])
    assert traits_of(raw, labels, ["1/a", "a", "b", "c"]).tolist() == [1, 1, 2, 3]


def replaced_in_turn(own, other):
    """Rows by features, once for each feature, which takes its other value."""
    return [np.where(np.arange(own.shape[1]) == place, other, own) for place in range(own.shape[1])]


def contrasted(rows=40, width=6):
    """Training values and labels, two sets of new values, and a pull for class 2 against 0."""
    values, own, other = np.random.default_rng(0).random((3, rows, width), np.float32)
    pull = np.repeat(np.float32([[-1], [0], [1]]), rows, axis=1)
    return values, np.arange(rows) % 3, own, other, pull


@pytest.mark.parametrize(("metric", "manhattan"), [("sqeuclidean", False), ("cityblock", True)])
def test_neighbours_effects_are_those_of_replacing_each_feature(metric, manhattan):
    values, labels, own, other, pull = contrasted()
    rule = NeighbourRule(values.T * np.float32(GRID), labels, np.ones(3), 1, manhattan)

    def margin(X):
        species, rival = (cdist(X, values[labels == c], metric).min(axis=1) for c in (2, 0))
        return rival / (species + rival)

    expected = [4 * (margin(own) - margin(X)) for X in replaced_in_turn(own, other)]
    assert rule_effects(rule, own.T, other.T, pull) == pytest.approx(np.array(expected), abs=1e-4)


def test_a_forests_effects_are_those_of_replacing_each_feature():
    values, labels, own, other, pull = contrasted()
    forest = RandomForestClassifier(20, random_state=0).fit(values, labels)

    def log_odds(X):
        votes = 1 + 20 * forest.predict_proba(X)
        return np.log(votes[:, 2] / votes[:, 0])

    expected = [log_odds(own) - log_odds(X) for X in replaced_in_turn(own, other)]
    found = rule_effects(ForestRule.of(forest), own.T, other.T, pull)
    assert found == pytest.approx(np.array(expected), abs=1e-5)


def test_a_projected_linear_rule_has_the_effects_of_the_same_rule_unprojected():
    values, _, own, other, pull = contrasted()
    axes, weights = values[:4].T, values[4:8, :3]
    projected = ProjectedRule(axes, LinearRule(weights, np.zeros(3)))
    expected = rule_effects(LinearRule(axes @ weights, np.zeros(3)), own.T, other.T, pull)
    assert rule_effects(projected, own.T, other.T, pull) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("die1va-published", {}),
        ("die1va-published", {"classifier": "lda"}),
        ("single-set", {}),
        ("pca", {}),
        ("forest-elimination", {"n_estimators": 10, "step": 1.0, "rerank": False}),
        ("discriminant-tree", {}),
        ("single-set", {"classifier": GaussianNB(), "cv": 2, "n_blocks": 1, "patience": 20}),
    ],
)
def test_replacing_the_reasons_overturns_most_names_in_models_that_vote(method, settings):
    X, y = planted(100)
    model, X = make_method(method, **settings).fit(X[:240], y[:240]), X[240:]
    portrait, used, reasons = model.portrait_, model.used_features_, why(model, X)
    named, rivals = np.argsort(-model.predict_proba(X), kind="stable")[:, :2].T

    def overturned(traits_of_row):
        changed = X[used].to_numpy().copy()
        for row, rival in enumerate(rivals):
            members = np.isin(portrait.traits, traits_of_row(row))
            changed[row, members] = portrait.typical[rival, members]
        return np.mean(model.predict_proba(pd.DataFrame(changed, columns=used)).argmax(1) != named)

    leading = np.argsort(-by_trait(portrait.importances, portrait.traits))[:3]
    cited = overturned(lambda row: [used.index(t) for t in reasons["trait"][reasons["row"] == row]])
    assert cited > max(overturned(lambda row: leading), 0.5)
