import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import (
    DIE1VAClassifier,
    InputError,
    StudyWarning,
    evaluate,
    feature_sets,
    open_results,
)
from die1va_dask.analysis.metrics import estimate
from tests import naive

BOTH = {"published": DIE1VAClassifier.published(), "default": DIE1VAClassifier()}
QUICK = {"published": DIE1VAClassifier.published(), "default": DIE1VAClassifier(n_sets=10)}


def test_noise_scores_at_chance_held_out_and_far_above_it_apparently():
    rng = np.random.default_rng(0)
    cubes = [evaluate(rng.normal(size=(100, 5000)), np.arange(100) % 2, BOTH) for _ in range(4)]
    names = ["accuracy", "apparent_accuracy", "log_loss"]
    mean = xr.concat([cube[names] for cube in cubes], "repeat").mean("repeat")
    assert (abs(mean["accuracy"] - 0.5) < 0.075).all()  # three standard errors
    assert (mean["apparent_accuracy"] > 0.85).all()
    assert mean["log_loss"].sel({"method": "default"}) < 0.8


def test_held_out_rows_never_change_what_their_fold_selects():
    X, y = naive.make_table(0, 60, 200, 3, "continuous")
    before = evaluate(X, y, QUICK, folds=3)
    held = before["fold"].values[0] == 1
    X[held] = np.random.default_rng(1).choice([np.nan, 1e9, 0.3, -4], X[held].shape)
    after = evaluate(X, y, QUICK, folds=3)
    first, second = feature_sets(before), feature_sets(after)
    pd.testing.assert_frame_equal(first.query("fold == 1"), second.query("fold == 1"))
    assert (
        first.query("fold == 0")["features"].tolist()
        != second.query("fold == 0")["features"].tolist()
    )
    assert after["many_undefined"].values[0, 0, held].all()


def test_metrics_equal_scikit_learns():
    X, y = naive.make_table(0, 120, 6, 3, "continuous")
    cube = evaluate(X, y, {"logistic": LogisticRegression()}, repeats=2).isel(method=0, repeat=1)
    named = cube["prediction"].values
    assert cube["accuracy"] == pytest.approx(metrics.accuracy_score(y, named))
    assert cube["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, named))
    assert cube["log_loss"] == pytest.approx(metrics.log_loss(y, cube["probability"].values))
    assert (cube["confusion"] == metrics.confusion_matrix(y, named)).all()
    assert cube["ppv"].values == pytest.approx(metrics.precision_score(y, named, average=None))
    assert cube["worst_recall"] == pytest.approx(metrics.recall_score(y, named, average=None).min())
    held = cube["fold"].values == 0
    assert (named[held] == LogisticRegression().fit(X[~held], y[~held]).predict(X[held])).all()


def test_intervals_cover_the_truth_and_widen_with_groups():
    rng, trees = np.random.default_rng(0), np.arange(150)
    right = (rng.random((200, 150)) < 0.8) * 1.0
    low, high = estimate(right, 0 * trees, [trees]).interval.T
    assert 0.9 <= np.mean((low <= 0.8) & (high >= 0.8)) < 1
    by_plot = np.repeat(rng.random(10) < 0.7, 15)[None] * 1.0
    narrow, wide = (
        np.ptp(estimate(by_plot, 0 * trees, [u]).interval) for u in (trees, trees // 15)
    )
    assert wide > 2 * narrow
    one_tree_ahead = np.ones((2, 150)) - np.eye(2, 150) * [[0], [1]]
    assert estimate(one_tree_ahead, 0 * trees, [trees]).difference_interval[0, 1, 0] < 0
    assert estimate(np.ones((1, 20)), np.zeros(20), [np.arange(20)]).interval[0, 0] < 0.95


def test_models_of_one_tree_share_a_fold_and_count_once():
    rng = np.random.default_rng(0)
    trees = np.repeat(np.arange(60), 5)
    X = rng.normal(size=(60, 12))[trees] + 0.01 * rng.normal(size=(300, 12))
    methods = {"1nn": KNeighborsClassifier(1)}
    cube = evaluate(X, trees % 2, methods, tree_ids=trees)
    assert cube["accuracy"] < 0.7 and cube["confusion"].sum() == 60
    assert (cube["fold"].values.reshape(60, 5).std(axis=1) == 0).all()
    with pytest.warns(StudyWarning, match="300 trees look like repeats of one another, in 60 sets"):
        cube = evaluate(X, trees % 2, methods)
    assert cube["accuracy"] < 0.7
    assert (cube["fold"].values.reshape(60, 5).std(axis=1) == 0).all()


def test_nullable_columns_give_what_plain_ones_give():
    X, y = naive.make_table(0, 60, 5, 2, "continuous")
    X[3, 1] = np.nan
    plain = pd.DataFrame(X).add_prefix("trait")
    nullable = plain.astype("Float64")
    assert nullable.iloc[3, 1] is pd.NA
    one, other = (evaluate(frame, y, ["filter"], folds=3) for frame in (plain, nullable))
    assert (one["probability"] == other["probability"]).all()


def test_class_names_are_taken_as_they_are():
    X = np.random.default_rng(0).normal(size=(40, 4))
    cube = evaluate(X, ["Na", "K", "Ca", "unknown"] * 10, ["filter"], folds=2)
    assert cube["species"].values.tolist() == ["Ca", "K", "Na", "unknown"]


def test_rare_and_unlabelled_trees_are_left_out_and_counted():
    X = naive.make_table(0, 46, 5, 2, "continuous")[0]
    y = ["ash"] * 20 + ["oak"] * 20 + ["elm"] * 3 + ["yew"] * 2 + [None, "", np.nan, pd.NA, ""]
    cube = evaluate(X, y, QUICK, folds=10, min_trees=3)
    assert cube["species"].values.tolist() == ["ash", "elm", "oak"]
    assert [(e["trees"], e["species"]) for e in cube.attrs["left_out"]] == [(5, []), (2, ["yew"])]
    assert (cube["status"] == "complete").all()


def test_groups_stay_whole_and_a_species_in_one_group_is_refused():
    X, y = naive.make_table(0, 76, 5, 2, "continuous")
    plots, methods = np.arange(80) % 4, {"logistic": LogisticRegression()}
    cube = evaluate(X, y, methods, groups=plots, split="leave-one-group-out")
    assert (cube["fold"].values[0] == plots).all()
    with pytest.raises(InputError, match="only 4 groups"):
        evaluate(X, y, methods, groups=plots)
    with pytest.raises(InputError, match="out of training"):
        evaluate(X, y, methods, groups=np.where(y, 9, plots), folds=3)


def test_a_failing_method_does_not_stop_the_others():
    class Broken(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            raise RuntimeError("no")

        predict = fit

    X, y = naive.make_table(0, 40, 5, 2, "continuous")
    with pytest.warns(StudyWarning, match="broken failed: RuntimeError: no"):
        cube = evaluate(X, y, {"broken": Broken(), "logistic": LogisticRegression()})
    assert cube["status"].values.tolist() == ["failed", "complete"]


def test_a_store_brings_its_labels_and_the_cube_opens_with_plain_xarray(forest, tmp_path):
    cube = evaluate(forest, methods=["die1va-published"], folds=3, output=tmp_path / "run")
    assert cube["method"].values.tolist() == ["die1va-published", "size-only"]
    assert 0.5 < cube["accuracy"][0] < 0.98
    assert cube.attrs["simulated"]
    plain = xr.open_zarr(tmp_path / "run" / "results.zarr", consolidated=False)
    assert (plain["accuracy"].values == cube["accuracy"].values).all()
    xr.testing.assert_identical(open_results(tmp_path / "run"), cube)
    from_array = evaluate(forest["features"], methods=["die1va-published"], folds=3)
    assert (from_array["prediction"] == cube["prediction"]).all()


def test_every_svm_voter_beats_always_saying_other(forest):
    model = DIE1VAClassifier(classifier="svm").fit(forest)
    shares = forest["species"].to_pandas().value_counts(normalize=True)
    assert all(v.loss < shares[model.classes_[v.species]] for v in model.ensemble_.voters)


def test_traits_name_the_planted_feature_and_its_direction():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 3
    X = pd.DataFrame(rng.normal(size=(120, 30))).add_prefix("f")
    X["f4"] -= 5 * (y == 1)
    X["height"] = X["f4"] + 0.5 * rng.normal(size=120)
    one = evaluate(X, y, ["die1va-published"], size="height").isel(method=0).sel(species=1)
    assert one["voter_share"].idxmax() == "f4"
    trait = one.sel(feature="f4")
    assert trait["selection_frequency"] == 1 and trait["direction"] < -0.95
    assert trait["size_correlation"] == pytest.approx(X.corr("spearman").loc["f4", "height"])
    without = evaluate(X, y, ["die1va-published"], exclude_features=["f4", "h*"])
    assert not without["voter_share"].sel(feature=["f4", "height"]).any()
    assert without["stability"].values[0, 1] < one["stability"]


def test_repeats_are_no_grouping_to_split_by():
    X = np.random.default_rng(0).random((60, 8))
    X, y = np.r_[X, X[:20]], np.r_[np.arange(60) % 2, np.arange(20) % 2]
    with pytest.raises(InputError, match="needs group"):
        evaluate(X, y, ["filter"], split="group")


def test_features_that_were_dropped_are_counted():
    X = np.random.default_rng(0).random((60, 8))
    X[:, 0], X[:15, 1] = 1, np.nan
    dropped = evaluate(X, np.arange(60) % 2, ["hfs", "filter"], folds=2).attrs["dropped_features"]
    assert (dropped["hfs"]["constant"], dropped["hfs"]["too many gaps"]) == (1, 1)
    assert (dropped["filter"]["constant"], dropped["filter"]["too many gaps"]) == (1, 0)
