import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import accuracy_score, confusion_matrix, precision_score, recall_score
from sklearn.naive_bayes import GaussianNB

from die1va_dask import evaluate
from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import describe
from die1va_dask.report import tables
from die1va_dask.runtime.events import FoldScored
from tests.report.samples import interrupted_cube, labelled_table


def held_out(cube, method=0):
    named = cube["prediction"].values[method]
    return np.tile(cube["true_species"].values, len(named)).tolist(), named.ravel().tolist()


def test_confusion_is_laid_out_as_in_the_thesis(awkward_cube):
    table = tables.confusion_table(awkward_cube, "logistic").set_index("true species")
    true, named = held_out(awkward_cube, 1)
    species = awkward_cube["species"].values.tolist()
    each = {"labels": species, "average": None}
    counts = confusion_matrix(true, named, labels=species) / 2
    assert (counts != counts.T).any()
    np.testing.assert_allclose(table.loc[species, species], counts)
    np.testing.assert_allclose(table.iloc[:-1, -1], recall_score(true, named, **each))
    np.testing.assert_allclose(table.loc["PPV", species], precision_score(true, named, **each))
    assert table.loc["PPV", "producer accuracy"] == pytest.approx(accuracy_score(true, named))


def test_confusion_of_a_partial_run_counts_whole_trees(tmp_path):
    counts = tables.confusion_table(interrupted_cube(tmp_path, FoldScored)).iloc[:-1, 1:-1]
    assert counts.to_numpy().sum() == 24 / 3


def test_calibration_agrees_with_scikit_learn(awkward_cube):
    true, named = held_out(awkward_cube, 1)
    stated = awkward_cube["probability"].values[1].max(axis=-1).ravel()
    accuracy, probability = calibration_curve(np.array(true) == named, stated, n_bins=10)
    table = tables.calibration_table(awkward_cube, "logistic")
    np.testing.assert_allclose(table[["accuracy", "probability"]].T, [accuracy, probability])


def test_a_mislabelled_tree_comes_first_and_counts_once():
    X, y = labelled_table(["ash", "elm", "oak"], apart=5)
    y[3] = "oak"
    twice = pd.concat([X, X + 0.01]), np.tile(y, 2)
    ids = [f"tree {number}" for number in range(len(y))] * 2
    table = tables.trees_table(evaluate(*twice, {"bayes": GaussianNB()}, ids, folds=3, repeats=2))
    assert len(table) == len(y)
    assert table.iloc[0, :5].tolist() == ["tree 3", "oak", 2, 2, "ash"]
    assert table.iloc[-1][["times_misnamed", "mistaken_for"]].tolist() == [0, ""]


def test_methods_carry_swept_parameters_and_differences(forest_cube):
    table = tables.methods_table(forest_cube)
    assert table["ranker"].tolist() == ["fisher", "fisher", "chi2", "chi2", ""]
    gaps = table["accuracy"] - table["accuracy"][0]
    np.testing.assert_allclose(table["accuracy_difference"], gaps, atol=1e-12)
    means = tables.repetitions_table(forest_cube).groupby("method", sort=False)["accuracy"].mean()
    np.testing.assert_allclose(means, table["accuracy"])


def test_catalogue_features_are_put_in_words(forest_cube):
    table = tables.features_table(forest_cube)
    assert table["meaning"].tolist() == [describe(name).text for name in table["feature"]]
    assert table.groupby("species")["voter_share"].is_monotonic_decreasing.all()


def test_a_ratio_is_split_where_both_sides_are_columns(awkward_cube):
    names = ["kg/m3", "TreeHeight", "kg/m3/TreeHeight", "a", "b", "c"]
    families = ["column", "column", "ratio", "column", "column", "column"]
    cube = awkward_cube.assign_coords(feature=names, feature_family=("feature", families))
    meanings = dict(tables.features_table(cube)[["feature", "meaning"]].to_numpy())
    assert meanings["kg/m3/TreeHeight"] == "kg/m3, divided by TreeHeight."
    assert meanings["kg/m3"] == meanings["TreeHeight"] == ""


def test_asking_for_what_a_method_lacks_names_those_that_have_it(awkward_cube):
    with pytest.raises(InputError, match="no chosen features: choose from die1va-published"):
        tables.features_table(awkward_cube, "logistic")
