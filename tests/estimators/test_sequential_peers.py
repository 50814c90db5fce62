"""`SequentialSelector` with what scikit-learn's users bring: `tol`, splitters and pipelines."""

import dask
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from die1va_dask import InputError, SequentialSelector, make_method
from tests import naive

ROWS = np.arange(150)
PEERS = {"knn": KNeighborsClassifier(1), "lda": LinearDiscriminantAnalysis(), "svm": LinearSVC()}
SPLITTERS = {
    "predefined": splitters.PredefinedSplit(ROWS // 7 % 4),
    "predefined, some never tested": splitters.PredefinedSplit(ROWS // 7 % 4 - 1),
    "one validation set": splitters.PredefinedSplit(np.where(ROWS < 90, -1, 0)),
    "repeated": splitters.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
    "shuffled": splitters.ShuffleSplit(3, test_size=0.3, random_state=0),
    "shuffled, some unused": splitters.ShuffleSplit(3, train_size=60, test_size=40, random_state=0),
    "time": splitters.TimeSeriesSplit(3, gap=5),
    "masks and repeats": [(ROWS < 80, ROWS >= 80), (np.repeat(ROWS[60:], 2), ROWS[:50])],
}


@pytest.fixture(scope="module")
def table():
    """Only c and e tell the three species apart."""
    y = ROWS % 3
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 6)), columns=list("abcdef"))
    X["c"] += 3 * (y == 1)
    X["e"] += 3 * (y == 2)
    return X, y


def chosen(selector, table):
    return "".join(selector.fit(*table).get_feature_names_out())


@pytest.mark.parametrize(
    ("direction", "tol"), [("backward", -0.03), ("backward", -0.5), ("forward", 0.03)]
)
def test_tol_has_scikit_learns_sign(direction, tol, table):
    cv = splitters.StratifiedKFold(5)
    peer = SequentialFeatureSelector(PEERS["lda"], tol=tol, direction=direction, cv=cv)
    ours = SequentialSelector("lda", strategy=direction, tol=tol, cv=cv)
    assert chosen(ours, table) == chosen(peer, table)


@pytest.mark.parametrize(
    ("options", "tol", "expected"),
    [
        ({"strategy": "backward"}, 0.2, "abcdef"),
        ({"strategy": "backward"}, -0.03, "ce"),
        ({"strategy": "plus-minus", "plus": 1, "minus": 2}, 0.2, "abcdef"),
        ({"strategy": "plus-minus", "plus": 1, "minus": 2}, -0.03, "ce"),
        ({"strategy": "plus-minus"}, 0.03, "ce"),
        ({"strategy": "floating"}, 0.03, "ce"),
        ({"strategy": "individual"}, 0.03, "ce"),
        ({"strategy": "forward"}, -0.2, "abcdef"),
    ],
)
def test_tol_is_the_gain_that_a_step_must_bring(options, tol, expected, table):
    assert chosen(SequentialSelector("lda", tol=tol, **options), table) == expected


@pytest.mark.parametrize("name", SPLITTERS)
@pytest.mark.parametrize("member", [*PEERS, PEERS["lda"]], ids=str)
def test_any_splits_give_scikit_learns_loss(member, name, table):
    selector = SequentialSelector(member, 2, cv=SPLITTERS[name])
    assert chosen(selector, table) == "ce"
    X, y = table
    scores = cross_val_score(PEERS.get(member, member), X[["c", "e"]], y, cv=SPLITTERS[name])
    assert selector.loss_ == pytest.approx(1 - scores.mean())


@pytest.mark.parametrize(("strategy", "size"), [("forward", 3), ("backward", 57)])
@pytest.mark.parametrize("name", ["one validation set", "time", "repeated"])
def test_the_wide_neighbour_kernels_take_any_splits(name, strategy, size):
    X, y = (part[:150] for part in naive.make_table(0, 150, 60, 3, "continuous"))
    selector = SequentialSelector("knn", size, strategy, SPLITTERS[name]).fit(X, y)
    scores = cross_val_score(PEERS["knn"], selector.transform(X), y, cv=SPLITTERS[name])
    assert selector.loss_ == pytest.approx(1 - scores.mean())


@pytest.mark.parametrize("member", PEERS)
def test_splits_that_lack_classes(member, table):
    X, y = table
    one, two = ROWS[y == 1], ROWS[y == 2]
    all_right, all_wrong = (one[:25], one[25:]), (one, two)
    selector = SequentialSelector(member, 1, cv=[all_right, all_wrong], include=["a"])
    assert selector.fit(X, y).loss_ == pytest.approx(0.5)


def test_a_partial_split_may_not_separate_a_group(table):
    def fit(border):
        cv = [(ROWS[:border], ROWS[border:120])]
        return SequentialSelector("lda", 2, cv=cv).fit(*table, groups=ROWS // 10)

    assert sorted(fit(60).selected_) == [2, 4]
    with pytest.raises(InputError, match="splits a group"):
        fit(65)


@pytest.mark.parametrize(
    "picker",
    [
        make_column_transformer((StandardScaler(), make_column_selector(dtype_include="number"))),
        make_column_transformer((StandardScaler(), make_column_selector("[b-e]"))),
        make_column_transformer((StandardScaler(), ["a", "c"]), remainder="passthrough"),
        make_column_transformer((StandardScaler(), pd.Index(["c", "d", "e"]))),
        FunctionTransformer(lambda frame: frame.filter(regex="[c-f]")),
    ],
)
def test_a_pipeline_picks_columns_by_name(picker, table):
    pipeline = make_pipeline(picker, PEERS["lda"])
    assert chosen(SequentialSelector(pipeline, 2, cv=2), table) == "ce"
    method = make_method("sequential", classifier=pipeline, n_features=2, cv=2).fit(*table)
    assert method.used_features_ == ["c", "e"] and method.score(*table) > 0.85


def test_a_misspelt_column_is_not_passed_over(table):
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["c", "E"])), PEERS["lda"])
    with pytest.raises(ValueError, match="column"):
        SequentialSelector(pipeline, 2).fit(*table)


@pytest.mark.parametrize("state", [np.random.RandomState(3), None])
def test_one_random_state_gives_one_result_on_any_scheduler(state, table):
    folds = splitters.KFold(2, shuffle=True, random_state=state)
    member = splitters.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=folds)
    cv = splitters.ShuffleSplit(2, test_size=0.5, random_state=state)
    selectors = (
        SequentialSelector(member, 1, cv=cv, random_state=state or 0),
        SequentialSelector("knn", 3, random_state=state or 0),
    )
    for selector in selectors:
        losses = []
        for scheduler in ("synchronous", "threads"):
            with dask.config.set(scheduler=scheduler):
                losses.append(selector.fit(*table).history_["loss"].tolist())
        assert losses[0] == losses[1]
