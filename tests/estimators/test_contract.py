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
    estimators,
    evaluate,
    load_model,
    make_method,
    save_model,
)
from die1va_dask.estimators.registry import METHODS, Entry
from die1va_dask.features.catalogue import SIZE_FEATURES
from die1va_dask.inputs.generated import waveform
from tests import naive

QUICK = {
    "size-only": {"columns": None},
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


NEW_METHOD = """
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.choices import single_voter
from die1va_dask.models.ensemble import Majority
from die1va_dask.scoring.scorer import hard_votes


@dataclass(frozen=True)
class CentreRule:
    centres: np.ndarray

    def judge(self, values):
        nearness = -((values[:, None] - self.centres) ** 2).sum(axis=2)
        return hard_votes(nearness), softmax(nearness, axis=1)


class NearestCentre(StagedClassifier):
    def __init__(self, class_weight: None = None):
        self.class_weight = class_weight

    def build(self, training, selection, seed, rows):
        features = np.arange(len(training.matrix))
        values, labels = training.matrix.take(features)[rows], training.labels[rows]
        rule = CentreRule(np.array([values[labels == c].mean(0) for c in range(training.classes)]))
        return single_voter(training, training.scaling(features), rule, Majority(0.0))
"""


def test_a_new_method_is_one_file_and_one_line(tmp_path, monkeypatch):
    (tmp_path / "centres.py").write_text(NEW_METHOD)
    monkeypatch.setattr(estimators, "__path__", [*estimators.__path__, str(tmp_path)])
    monkeypatch.setitem(METHODS, "centres", Entry("centres", "NearestCentre"))
    X, y = waveform(150, 0)
    assert evaluate(X, y, ["centres"])["mean_accuracy"].item() > 0.7
    save_model(model := make_method("centres").fit(X, y), tmp_path / "model")
    assert (load_model(tmp_path / "model").predict_proba(X) == model.predict_proba(X)).all()


def test_size_alone_never_reads_other_columns():
    X = pd.DataFrame(
        np.random.default_rng(0).normal(size=(40, 5)), columns=[*SIZE_FEATURES, "bark"]
    )
    y = X["bark"] > 0
    assert set(make_method("size-only").fit(X, y).used_features_) == set(SIZE_FEATURES)
    with pytest.raises(InputError, match="TreeHeight"):
        make_method("size-only").fit(X.to_numpy(), y)
