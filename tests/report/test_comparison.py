"""Which methods cannot be told from the best. The trees are simulated."""

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from die1va_dask import evaluate
from die1va_dask.analysis.comparison import LEVEL, chances_of_luck
from die1va_dask.report.prose import comparison_sentences
from die1va_dask.report.tables import comparison_table
from tests.report.samples import labelled_table


def answers(rng, skills, trees, groups=None):
    """Some trees are hard for every method, and each method has its luck with each group."""
    shape = len(skills), trees
    luck = 0 if groups is None else rng.normal(size=shape)[:, groups]
    trouble = rng.normal(size=trees) + rng.normal(size=shape) + luck
    return (trouble < np.array(skills)[:, None]).astype(float)


def nearest_neighbour_answers(rng, methods, trees, groups=None):
    """In 5 folds, each method on features of its own. Neighbours' errors go together.

    A group is of one species, and its trees are alike.
    """
    units = np.arange(trees) if groups is None else groups
    labels, folds = units % 3, rng.permutation(units.max() + 1)[units] % 5
    X = rng.normal(size=(methods, trees, 3)) + 1.5 * np.eye(3)[labels]
    if groups is not None:
        X += 2 * rng.normal(size=X.shape)[:, groups]
    distances = (X**2).sum(axis=2)[:, None] - 2 * X @ X.transpose(0, 2, 1)
    distances[:, folds[:, None] == folds] = np.inf
    return (labels[distances.argmin(axis=2)] == labels).astype(float)


def called_worse(right, groups=None):
    return chances_of_luck(right, right.mean(axis=1).argmax(), groups) <= LEVEL


@pytest.mark.parametrize(
    ("methods", "trees", "groups"), [(2, 200, None), (32, 100, None), (6, 120, np.arange(120) % 12)]
)
def test_of_equal_methods_any_is_seldom_called_worse(methods, trees, groups):
    rng = np.random.default_rng(0)
    studies = (answers(rng, [1.2] * methods, trees, groups) for _ in range(150))
    assert np.mean([called_worse(right, groups).any() for right in studies]) <= LEVEL


@pytest.mark.parametrize("groups", [None, np.arange(120) % 24], ids=["trees", "groups"])
def test_that_holds_even_if_errors_go_together(groups):
    rng = np.random.default_rng(0)
    studies = (nearest_neighbour_answers(rng, 8, 120, groups) for _ in range(400))
    wronged = sum(called_worse(right, groups).any() for right in studies)
    # This is the worst case, whose true rate is about the level itself.
    assert wronged <= binom.ppf(0.95, 400, LEVEL)


def test_a_steady_lead_is_clear_in_six_groups():
    groups = np.arange(300) % 6
    right = np.array([np.arange(300) < 150, np.arange(300) < 270], float)
    assert called_worse(right, groups).tolist() == [True, False]


def test_methods_that_are_far_behind_are_found():
    right = answers(np.random.default_rng(0), [0.5, 1.5, 1.5, 0.5, 1.5], 500)
    assert called_worse(right).tolist() == [True, False, False, True, False]


def test_a_lead_that_is_clear_for_one_pair_is_not_among_many():
    """It is +3.0 points, with an interval from 1.0 to 5.0."""
    rng, right = np.random.default_rng(0), np.ones((32, 756))
    right[0, :41], right[1, 41:59] = 0, 0
    for other in right[2:]:
        other[rng.choice(756, 35, replace=False)] = 0
    assert called_worse(right[:2]).tolist() == [True, False]
    assert not called_worse(right).any()


@pytest.fixture(scope="module")
def cube():
    methods = {"guess": DummyClassifier(), "bayes": GaussianNB()}
    return evaluate(*labelled_table(["ash", "elm", "oak"], apart=1), methods, folds=2)


def words(cube):
    return " ".join(comparison_sentences(cube, comparison_table(cube)))


def test_few_groups_show_no_lead_and_that_is_said(cube):
    assert "clearly better than guess" in words(cube)
    few = cube.assign_coords(group=("sample", list("abcd") * 9))
    assert "guess cannot be told from it. With only 4 groups, no lead" in words(few)
    many = cube.assign_coords(group=("sample", [*"abcdefghijk", ""] * 3))
    assert words(many) == words(cube)


def test_no_verdict_is_surer_than_the_cubes_interval(cube):
    """As where trees are repeats, which only that interval knows of."""
    wide = cube.copy(deep=True)
    wide["accuracy_difference_interval"][0, 1] = [-1, 0.01]
    assert "guess cannot be told from it" in words(wide)


def test_there_is_no_verdict_until_all_have_named_every_tree(cube):
    partial = cube.copy(deep=True)
    partial["probability"][0, 0, :5] = np.nan
    assert "too early" in words(partial)
    assert not comparison_table(partial)["verdict"].any()
