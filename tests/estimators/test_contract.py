import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from die1va_dask import (
    DIE1VAClassifier,
    FilterSelector,
    ForestContributionSelector,
    InputError,
    SequentialSelector,
    StepwiseDiscriminantSelector,
    make_method,
)
from die1va_dask.estimators.registry import METHODS
from tests import naive

QUICK = {
    "die1va": {"n_sets": 10},
    "random-forest": {"n_estimators": 10},
    "forest-elimination": {"n_estimators": 3},
}
CLASSIFIERS = {name: make_method(name, **QUICK.get(name, {})) for name in METHODS}
SELECTORS = {
    "FilterSelector": FilterSelector(n_features=2),
    "SequentialSelector": SequentialSelector(),
    "StepwiseDiscriminantSelector": StepwiseDiscriminantSelector(),
    "ForestContributionSelector": ForestContributionSelector(n_estimators=3),
}
ALL = {**CLASSIFIERS, **SELECTORS}


@pytest.fixture(scope="module")
def frame():
    X, y = naive.make_table(0, 84, 6, 3, "continuous")
    X[:, :3] += 2 * np.eye(3)[y]
    return pd.DataFrame(X, columns=list("abcdef")), np.array(["ash", "elm", "oak"])[y]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in ALL if name != "size-only"])
def test_scikit_learns_checks(name):
    check_estimator(ALL[name])


@pytest.mark.filterwarnings("ignore:class_weight=.balanced. has no effect")
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers_keep_names_and_work_in_a_search(name, frame):
    X, y = frame
    pipeline = make_pipeline(clone(CLASSIFIERS[name]))
    grid = {f"{pipeline.steps[0][0]}__class_weight": [None, "balanced"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.75
    model = search.best_estimator_[0]
    assert set(model.feature_sets_) == set(y)
    assert {f for sets in model.feature_sets_.values() for s in sets for f in s} <= set(X.columns)
    probabilities = model.predict_proba(X)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()
    assert (model.predict_proba(X[X.columns[::-1]]) == probabilities).all()
    with pytest.raises(InputError, match=repr(model.used_features_[0])):
        model.predict(X.drop(columns=model.used_features_[0]))


@pytest.mark.parametrize("name", SELECTORS)
def test_selectors_keep_names_and_work_in_a_search(name, frame):
    X, y = frame
    pipeline = make_pipeline(clone(SELECTORS[name]), GaussianNB()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"gaussiannb__var_smoothing": [1e-9]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.75
    selector = search.best_estimator_[0]
    assert list(selector.transform(X).columns) == sorted(X.columns[selector.selected_])


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("die1va", {"n_sets": 0}, "n_sets = 0"),
        ("die1va", {"ranker": "fischer"}, "ranker = 'fischer'"),
        ("die1va", {"n_set": 3}, "try n_sets"),
        ("die1va-published", {"n_sets": 6}, "n_blocks = 5"),
        ("die1va-published", {"classifier": "os.system"}, "unknown classifier"),
        ("sequential", {"classifier": "knn+svm"}, "one member"),
        ("sequential", {"max_error_ratio": 1.1}, "backward"),
        ("dielva", {}, "unknown method"),
    ],
)
def test_wrong_parameters_are_named(name, params, message):
    with pytest.raises(InputError, match=message):
        make_method(name, **params)


def test_a_parameter_without_effect_is_pointed_out(frame):
    with pytest.warns(UserWarning, match="patience has no effect"):
        DIE1VAClassifier(n_sets=2, patience=5).fit(*frame)
