"""Repeats of a tree are found by what they measure and share a fold; distinct trees are let be."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics.cluster import pair_confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import DIE1VAClassifier, StudyWarning, evaluate, extract_features
from die1va_dask.analysis.repeats.neighbourhoods import nearest_rows
from die1va_dask.estimators.base import Preparation
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.qsm.simulation import SimulatedTree, simulate_forest, write_forest
from die1va_dask.study.cohort import repeats_among, select_cohort
from die1va_dask.study.evaluate import _as_dataset
from die1va_dask.study.final_model import fit_model
from die1va_dask.study.findings import data_findings
from die1va_dask.study.settings import CohortOptions

NEAREST = {"1nn": KNeighborsClassifier(1)}
NO_MEASURES = ["stem_count", "stemlocx_m", "stemlocy_m", "QSM_iteration"]


def cohort_of(X, y=None, groups=None):
    y = np.arange(len(X)) % 2 if y is None else y
    return select_cohort(_as_dataset(X, y, None, groups), CohortOptions())


def repeats_in(dataset):
    return repeats_among(dataset, np.arange(dataset.sizes["sample"]))


def pairs(trees, repeats):
    """How many pairs of one tree's rows were missed, and how many of two trees' were joined."""
    sets = np.where(repeats < 0, -1 - np.arange(len(repeats)), repeats)
    (_, joined), (missed, _) = pair_confusion_matrix(trees, sets) // 2
    return missed, joined


def another_model(qsm, rng):
    """The same simulated tree at the origin: turned, and with every cylinder a little off."""
    turn, count = Rotation.from_euler("z", rng.uniform(0, 6)).as_matrix(), len(qsm.radius)
    return replace(
        qsm,
        radius=qsm.radius * rng.lognormal(0, 0.05, count),
        length=qsm.length * rng.lognormal(0, 0.05, count),
        start=(qsm.start - qsm.position) @ turn + rng.normal(0, 0.01, (count, 3)),
        axis=qsm.axis @ turn + rng.normal(0, 0.05, (count, 3)),
    )


def test_three_runs_of_simulated_trees_with_arbitrary_labels_score_at_chance(tmp_path):
    rng, names = np.random.default_rng(0), iter(np.random.default_rng(1).permutation(90))
    models, tree_of = [], {}
    for number, tree in enumerate(simulate_forest(30, n_species=1, cylinders=200)):
        for _ in range(3):
            tree_of[name := f"scan{next(names)}"] = number
            models.append(SimulatedTree(name, "ab"[number % 2], another_model(tree.qsm, rng)))
    write_forest(models, tmp_path)
    dataset = extract_features(tmp_path / "qsms", tmp_path / "labels.csv")
    with pytest.warns(StudyWarning, match="90 trees look like repeats of one another, in 30 sets"):
        cube = evaluate(dataset, methods={"default": DIE1VAClassifier(n_sets=10)})
    trees = [tree_of[name] for name in cube["tree_id"].values]
    assert len(set(zip(trees, cube["fold"].values[0], strict=True))) == 30
    assert cube["accuracy"] < 0.7


@pytest.mark.parametrize(("width", "decimals"), [(2, 20), (5, 20), (10, 1), (1000, 1)])
def test_pasted_noise_scores_at_chance(width, decimals):
    rng, trees = np.random.default_rng(0), np.r_[0:90, 0:27]
    X = rng.normal(size=(90, width))[trees]
    X[90:] = X[90:].round(decimals)
    with pytest.warns(StudyWarning, match="54 trees .* in 27 sets, such as 0 and 90"):
        cube = evaluate(X, trees % 3, NEAREST, repeats=2)
    assert (cube["fold"].values[:, :27] == cube["fold"].values[:, 90:]).all()
    assert cube["mean_accuracy"] < 0.45


@pytest.mark.parametrize(("width", "decimals"), [(3, 2), (4, 1), (12, 0)])
def test_pasted_rows_of_rounded_measures(width, decimals):
    trees = np.r_[0:90, 0:27]
    X = np.random.default_rng(0).normal(0, 2, (90, width)).round(decimals)[trees]
    assert pairs(trees, cohort_of(X).repeats) == (0, 0)


@pytest.mark.parametrize(
    ("draw", "noise"),
    [
        (lambda rng: rng.normal(size=(300, 3)), 0),
        (lambda rng: rng.lognormal(size=(3000, 12)), 0.01),
        (lambda rng: rng.normal(size=(300, 2000)), 0.1),
        (lambda rng: rng.integers(2, size=(300, 200)), 0),
    ],
    ids=["narrow", "tall", "wide", "presences"],
)
def test_a_few_repeats_among_many_trees(draw, noise):
    rng = np.random.default_rng(0)
    X = draw(rng)
    trees = rng.permutation(np.r_[0 : len(X), 5, 5, 17, 230])
    X = X[trees] * rng.lognormal(0, noise, (len(trees), X.shape[1]))
    assert pairs(trees, cohort_of(X).repeats) == (0, 0)


def test_labels_link_nothing_and_repeats_are_no_groups_of_the_user():
    rng, trees = np.random.default_rng(0), np.repeat(np.arange(30), 6)
    X = rng.normal(size=(30, 20))[trees] + rng.normal(0, 0.05, (180, 20))
    cohort = cohort_of(X, trees % 3)
    assert pairs(trees, cohort.repeats) == (0, 0)
    assert (cohort_of(X, rng.integers(3, size=180)).repeats == cohort.repeats).all()
    assert (cohort.groups == -1).all() and not any(cohort.dataset["group"].values)
    [finding] = data_findings(cohort)
    assert (finding.id, finding.statistic) == ("repeats", 180) and "one fold" in finding.action
    assert "repeats" not in [found.id for found in data_findings(cohort_of(X, trees % 3, trees))]


def test_repeats_share_an_inner_fold_in_a_study_and_in_a_fit():
    trees = np.r_[0:40, 0:40]
    cohort = cohort_of(np.random.default_rng(0).normal(size=(40, 6))[trees])
    assert pairs(trees, Preparation()(cohort.samples, np.arange(80)).units) == (0, 0)

    seen = []

    class Watched(DIE1VAClassifier):
        def assemble(self, training, *rest):
            seen.append(training.units)
            return super().assemble(training, *rest)

    fit_model(cohort, Watched(n_sets=2))
    assert pairs(trees, seen[0]) == (0, 0)


def test_a_species_of_one_repeated_tree_is_left_out():
    trees = np.r_[0:40, [40] * 6]
    X = np.random.default_rng(0).normal(size=(41, 6))[trees]
    cohort = cohort_of(X, ["ash", "oak"] * 20 + ["yew"] * 6)
    assert cohort.classes.tolist() == ["ash", "oak"]
    assert cohort.left_out[0]["reason"] == "a species of one repeated tree"


def test_place_and_height_show_repeats_whose_measures_do_not(forest):
    rng, trees = np.random.default_rng(0), np.arange(100) % 90
    moved = {name: forest[name].values[trees] + rng.normal(0, 0.03, 100) for name in "xy"}
    moved["height"] = forest["height"].values[trees] * rng.uniform(0.99, 1.01, 100)
    twins = forest.assign_coords({name: ("sample", values) for name, values in moved.items()})
    assert pairs(trees, repeats_in(twins)) == (0, 0)
    for place in (lambda v: v, lambda v: 0 * v, lambda v: v / 10, lambda v: v.round(-2)):
        distinct = forest.assign_coords({name: place(forest[name]) for name in "xy"})
        assert (repeats_in(distinct) == -1).all()


def test_coarse_values_and_tight_species_are_no_repeats():
    rng, rows = np.random.default_rng(0), np.arange(300)
    typical = rng.choice([0.03, 0.97], (3, 30))[rows % 3]
    counts = rng.poisson(3, (1000, 4))
    for X, y in [
        load_iris(return_X_y=True),
        load_digits(return_X_y=True),
        (rng.poisson(2, (300, 5)), None),
        (rng.random((300, 12)) < 0.2, None),
        (np.c_[counts, counts[:, 0] * counts[:, 1] ** 2], None),
        (rng.random((300, 30)) < typical, rows % 3),
        (rng.random((300, 3)) * (rng.random((300, 3)) < 0.4), None),
        (np.sort(rng.random((300, 1)), axis=0) + rng.normal(0, 0.002, (300, 4)), rows // 100),
        (rng.normal(size=(3, 20))[rows % 3] + rng.normal(0, 0.01, (300, 20)), rows % 3),
        (rng.normal(size=(50, 20))[rows % 50] + rng.normal(0, 0.01, (300, 20)), rows % 50),
    ]:
        assert (cohort_of(X, y).repeats == -1).all()


def test_neighbours_are_those_of_a_full_comparison():
    points = np.random.default_rng(0).random((1500, 3), np.float32)
    full = cdist(points, points, "cityblock") / 3 + np.diag(np.full(1500, np.inf))
    nearest, distances = nearest_rows(points, 5)
    assert distances == pytest.approx(np.take_along_axis(full, nearest, axis=1), abs=1e-6)
    assert np.mean(nearest == np.argsort(full, axis=1)[:, :5]) > 0.98


def test_distinct_real_trees_and_benchmarks_hold_no_repeats(shared):
    data = shared / "data"
    datasets = [
        load_data([data / "tables/wytham.csv"], InputOptions(ignore=NO_MEASURES, ratios=ratios))
        for ratios in (False, True)
    ]
    for path in [data / "tables/madelon.mat", *(data / "wide").glob("*.mat")]:
        datasets.append(load_data([path], InputOptions()))
    for name in ("seidel", "wytham21", "wytham14"):
        datasets.append(extract_features(data / name / "qsms", data / name / "labels.csv"))
    assert [repeats_in(dataset).max() for dataset in datasets] == [-1] * 16
    # Leaving trees out changes the neighbours of the rest. The last set makes no cohort.
    cohorts = [select_cohort(dataset, CohortOptions()) for dataset in datasets[:-1]]
    assert [cohort.repeats.max() for cohort in cohorts] == [-1] * 15


@pytest.mark.parametrize("models", [2, 3, 10])
@pytest.mark.parametrize(("first_column", "most_missed"), [("DBH_pts_m", 0.001), ("height_m", 0.2)])
def test_real_reconstructions_under_their_own_ids(shared, models, first_column, most_missed):
    """The columns before `height_m` are the same in all models of a tree."""
    table = pd.read_csv(shared / "data/tables/wytham-ten-models.csv.gz", dtype={"Tree_ID": str})
    table = table.sample(frac=1, random_state=0).groupby("Tree_ID").head(models)
    X = table.drop(columns=NO_MEASURES).loc[:, first_column:].select_dtypes("number")
    repeats = repeats_in(_as_dataset(X, table["species"], None, None))
    missed, _ = pairs(table["Tree_ID"], repeats)
    assert missed <= most_missed * 876 * models * (models - 1) / 2
    assert np.bincount(repeats[repeats >= 0]).max() <= 3 * models


@pytest.mark.parametrize(("count", "width"), [(30, 12), (60, 12), (60, 30)])
def test_two_models_each_of_a_few_trees_that_differ_mostly_in_size(count, width):
    rng, trees = np.random.default_rng(0), np.tile(np.arange(count), 2)
    sizes = rng.normal(size=(count, 1)) * rng.uniform(0.5, 2, width)
    X = np.exp(sizes + rng.normal(0, 0.3, (count, width)))
    assert (cohort_of(X).repeats == -1).all()
    models = X[trees] * rng.lognormal(0, 0.015, (2 * count, width))
    missed, joined = pairs(trees, cohort_of(models).repeats)
    assert missed == 0 and joined <= 8  # two trees in one set are four pairs
