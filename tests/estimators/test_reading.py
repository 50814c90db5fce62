"""Importances, traits and reasons come from the model itself."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel

from die1va_dask import load_model, make_method, save_model, why
from die1va_dask.models.reading.effects import by_trait
from die1va_dask.preparation.near_copies import traits_of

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


@pytest.mark.parametrize("method", ["die1va", "compact", "logistic", "svm"])
def test_replacing_the_reasons_changes_the_answer_most(method):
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
    assert 0.5 < reasons["effect"].sum() / len(X) / cited < 2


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
