"""scikit-learn's classifiers as members and as methods."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from die1va_dask import InputError, SequentialSelector, load_model, make_method, save_model
from die1va_dask.estimators.grouping import keep_trees_whole


def one_in_ten(seed):
    y = (np.arange(1000) % 10 == 0).astype(int)
    return np.random.default_rng(seed).normal(size=(1000, 2)) + y[:, None] * [1.2, 0], y


@pytest.mark.parametrize(
    "member",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        LinearDiscriminantAnalysis(),
        LinearDiscriminantAnalysis(priors=[0.5, 0.5]),
        KNeighborsClassifier(50),
    ],
)
def test_balanced_weights_reach_any_member(member):
    method = make_method("sequential", classifier=member, n_features=1, class_weight="balanced")
    X, y = one_in_ten(1)
    predicted = method.fit(*one_in_ten(0)).predict(X)
    recalls = [np.mean(predicted[y == label] == label) for label in (0, 1)]
    assert recalls == pytest.approx([0.73, 0.73], abs=0.13)  # the best rule's, 1.2 apart


@pytest.mark.parametrize("name", ["pca", "filter"])
def test_weights_that_can_do_nothing_say_so(name):
    with pytest.warns(UserWarning, match="no effect"):
        make_method(name, class_weight="balanced")


def test_a_member_that_refits_otherwise_is_refused(tmp_path, monkeypatch):
    X, y = one_in_ten(0)
    member = RandomForestClassifier(3)
    model = make_method("sequential", classifier=member, n_features=1, cv=2).fit(X, y)
    save_model(model, tmp_path / "model")
    assert (load_model(tmp_path / "model").predict_proba(X) == model.predict_proba(X)).all()

    fit = RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda self, X, y: fit(self.set_params(max_depth=1), X, y)
    )
    with pytest.raises(InputError, match="version of scikit-learn"):
        load_model(tmp_path / "model")


def test_a_pipelines_inner_folds_keep_trees_whole():
    rng, trees = np.random.default_rng(0), np.tile(np.arange(60), 5)
    X, y = rng.normal(size=(60, 4))[trees] + 1e-4 * rng.normal(size=(300, 4)), trees % 2
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]})
    pipeline = make_pipeline(SequentialSelector(n_features=2), search)
    assert pipeline.fit(X, y)[0].loss_ < 0.05 and search.best_score_ > 0.95

    pipeline.fit(X, y, **keep_trees_whole(pipeline, y, trees, np.full(300, -1), 0))
    assert pipeline[0].loss_ > 0.25 and search.best_score_ < 0.75
