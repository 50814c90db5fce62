import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import (
    GroupKFold,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import (
    ForestContributionSelector,
    InputError,
    LinearDiscriminantTree,
    SequentialSelector,
    StepwiseDiscriminantSelector,
    make_method,
)
from tests import naive


@pytest.mark.parametrize("strategy", ["forward", "backward"])
def test_sequential_equals_scikit_learn(strategy):
    X, y = naive.make_table(3, 297, 6, 3, "continuous")
    cv, member = StratifiedKFold(4), KNeighborsClassifier(1)
    peer = SequentialFeatureSelector(member, n_features_to_select=3, direction=strategy, cv=cv)
    for classifier in ("knn", member):
        ours = SequentialSelector(classifier, 3, strategy, cv).fit(X, y)
        assert ours.loss_ == pytest.approx(
            1 - cross_val_score(member, ours.transform(X), y, cv=cv).mean()
        )
        assert (ours.get_support() == peer.fit(X, y).get_support()).all()


def test_history_forced_and_banned_features():
    X, y = load_wine(return_X_y=True, as_frame=True)
    options = {"include": ["ash"], "exclude": ["flavanoids", 12]}
    selector = SequentialSelector("lda", 4, "floating", **options).fit(X, y)
    history = selector.history_
    assert history["move"].tolist()[:2] == ["start", "add"]
    assert all(
        "ash" in subset and not {"flavanoids", "proline"} & set(subset)
        for subset in history["features"]
    )
    assert set(history["features"].iloc[-1]) == set(selector.get_feature_names_out())
    assert history["loss"].iloc[-1] == selector.loss_
    assert selector.stop_reason_ == "reached the size"


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_groups_share_a_fold():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 3)
    X, y = rng.normal(size=(40, 3))[groups], groups % 2
    assert SequentialSelector(n_features=2).fit(X, y).loss_ < 0.05
    for cv in (5, GroupKFold(5)):
        assert SequentialSelector(n_features=2, cv=cv).fit(X, y, groups=groups).loss_ > 0.25
    with pytest.raises(InputError, match="splits a group"):
        SequentialSelector(cv=PredefinedSplit(np.arange(120) % 3)).fit(X, y, groups=groups)
    with pytest.raises(InputError, match="within one group"):
        SequentialSelector().fit(X, y, groups=y)


def test_plus_minus_keeps_to_the_error_ratio():
    for seed in range(5):
        search = SequentialSelector(strategy="plus-minus", plus=1, minus=4, max_error_ratio=1.0)
        search.fit(*naive.make_table(seed, 60, 10, 2, "continuous"))
        assert search.loss_ == search.history_["loss"].iloc[-1] <= search.history_["loss"][0]


def test_stepwise_counts_trees_not_models():
    rng, trees = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    X = rng.normal(size=(60, 200))[trees] + 0.01 * rng.normal(size=(600, 200))
    assert len(make_method("stepwise").fit(X, trees % 2, tree_ids=trees).used_features_) <= 2


def test_discriminant_tree_sees_a_perfect_feature():
    y = np.arange(80) % 2
    X, new = (np.column_stack([y, noise]) for noise in np.random.default_rng(0).random((2, 80, 2)))
    assert LinearDiscriminantTree().fit(X, y).score(new, y) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"strategy": "exhaustive", "n_features": 10}, "75,394,027,566 subsets"),
        ({"n_features": 61}, "n_features = 61"),
        ({"include": [1], "exclude": [1]}, "both include and exclude"),
        ({"include": ["height"]}, "no feature 'height'"),
        ({"cv": []}, "no split"),
        ({"cv": [([0, 1, 2], [])]}, "without test rows"),
        ({"cv": [([0, 1, 2], [400])]}, "does not fit these"),
    ],
)
def test_impossible_searches_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        SequentialSelector(**params).fit(*naive.make_table(0, 40, 60, 2, "continuous"))


def test_stepwise_gives_the_iris_table():
    steps = StepwiseDiscriminantSelector().fit(*load_iris(return_X_y=True, as_frame=True)).steps_
    entered = [name.removesuffix(" (cm)") for name in steps["feature"]]
    assert entered == ["petal length", "sepal width", "petal width", "sepal length"]
    assert steps["F"].tolist() == pytest.approx([1180.16, 43.04, 34.57, 4.72], abs=0.005)
    assert steps["wilks_lambda"].tolist() == pytest.approx(
        [0.058628, 0.036884, 0.024976, 0.023439], abs=1e-6
    )


def test_stepwise_removes_what_later_features_explain_and_skips_copies():
    rng = np.random.default_rng(1)
    y = np.arange(400) % 2
    a, b = rng.normal(size=(2, 400)) + 1.5 * y
    X = np.column_stack([a + b + 0.8 * rng.normal(size=400), a, b, 2 * b])
    selector = StepwiseDiscriminantSelector(0.01, 0.01).fit(X, y)
    assert selector.steps_["move"].tolist() == ["enter", "enter", "enter", "remove"]
    assert len(selector.selected_) == 2 and 1 in selector.selected_
    kept = selector.transform(X)
    within = sum(np.cov(kept[y == c].T) * 199 for c in (0, 1))
    wilks = np.linalg.det(within) / np.linalg.det(np.cov(kept.T) * 399)
    assert selector.steps_["wilks_lambda"].iloc[-1] == pytest.approx(wilks)


def test_stepwise_takes_next_to_nothing_from_noise():
    X, y = np.random.default_rng(0).normal(size=(100, 5000)), np.arange(100) % 2
    assert len(StepwiseDiscriminantSelector().fit(X, y).selected_) <= 2
    assert (
        len(StepwiseDiscriminantSelector(correction=None, max_features=30).fit(X, y).selected_)
        == 30
    )


@pytest.mark.parametrize("rerank", [False, True])
def test_forest_elimination_stops_before_the_error_rises(rerank):
    X, y = naive.make_table(0, 500, 8, 2, "continuous")
    X[:, :2] += 1.2 * np.eye(2)[y]
    X[:, 2:] = np.random.default_rng(0).normal(size=(len(y), 6))
    selector = ForestContributionSelector(rerank, max_error_ratio=1.3, n_estimators=15).fit(X, y)
    assert {0, 1} <= set(selector.selected_) and len(selector.selected_) < 8
    assert selector.contributions_.sum() == pytest.approx(100)
    assert (selector.history_["loss"] <= 1.3 * selector.history_["loss"][0] + 1e-9).all()


def test_a_two_class_stump_is_the_linear_discriminant():
    X, y = naive.make_table(0, 300, 4, 2, "continuous")
    new = naive.make_table(1, 300, 4, 2, "continuous")[0]
    stump = LinearDiscriminantTree(max_depth=1).fit(X, y)
    assert (stump.predict(new) == LinearDiscriminantAnalysis().fit(X, y).predict(new)).all()


@pytest.mark.parametrize("method", ["exchange", "selection"])
def test_discriminant_tree_grows_and_prints(method):
    X, y = load_wine(return_X_y=True, as_frame=True)
    assert cross_val_score(LinearDiscriminantTree(method), X, y).mean() > 0.92
    stump = LinearDiscriminantTree(method).fit(X[["proline"]], y == 0).describe().splitlines()
    slope, threshold = stump[0].removeprefix("if ").removesuffix(":").split("*proline > ")
    assert 700 < float(threshold) / float(slope) < 950
    assert "else:" in stump


def test_discriminant_tree_with_more_features_than_rows():
    X, y = naive.make_table(0, 60, 300, 3, "continuous")
    assert (
        LinearDiscriminantTree().fit(X, y).score(*naive.make_table(1, 60, 300, 3, "continuous"))
        > 0.75
    )
