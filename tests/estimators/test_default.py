"""The default on signals of known shape, on named features, and in what its probabilities mean."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from benchmarks import planted
from die1va_dask import DIE1VAClassifier, load_model, make_method, save_model
from die1va_dask.features.catalogue import feature_families, feature_names, redundant_features
from die1va_dask.features.reliability import reliability


@pytest.mark.parametrize(
    ("draw", "rows", "least"),
    [
        (planted.band, 150, 0.97),
        (planted.ring, 150, 0.96),
        (planted.wider_spread, 200, 0.8),
        (planted.strong_trait, 16, 0.98),
        (planted.only_together, 200, 0.88),
    ],
)
def test_finds_a_planted_shape(draw, rows, least):
    rng = np.random.default_rng(100)
    assert DIE1VAClassifier().fit(*draw(rng, rows, 200)).score(*draw(rng, 1000, 200)) > least


@pytest.mark.parametrize(("name", "noise"), [("die1va", 200), ("logistic", 12), ("svm", 12)])
def test_finds_a_rare_species_far_from_the_rest(name, noise):
    rng = np.random.default_rng(100)
    model = make_method(name).fit(*planted.rare_species(rng, 125, noise))
    others = rng.normal(size=(200, noise))
    assert (model.predict(others + 8 * (np.arange(noise) == 0)) == 2).mean() > 0.9
    assert (model.predict(others) == 2).mean() < 0.01


def test_a_rare_species_reaches_nearer_to_the_rest_than_its_few_trees_did():
    rng = np.random.default_rng(100)
    model = DIE1VAClassifier().fit(*planted.rare_species(rng))
    nearer = rng.normal(size=(200, 50))
    nearer[:, 0] = 5
    assert (model.predict(nearer) == 2).mean() > 0.9


def test_few_trees_learn_from_many_faint_features():
    def draw(seed, rows):
        y = np.arange(rows) % 2
        return np.random.default_rng(seed).normal(size=(rows, 4000)) + 0.13 * y[:, None], y

    assert DIE1VAClassifier().fit(*draw(0, 60)).score(*draw(1, 500)) > 0.95


def test_the_more_trees_the_fewer_unchosen_features_are_read():
    def unchosen_share(rows):
        model = DIE1VAClassifier(n_sets=12).fit(*planted.noise(np.random.default_rng(0), rows, 900))
        chosen = {f for sets in model.feature_sets_.values() for each in sets for f in each}
        return (len(model.used_features_) - len(chosen)) / (900 - len(chosen))

    shares = [unchosen_share(rows) for rows in (140, 180, 220)]
    assert shares == pytest.approx([1, 0.5, 0], abs=0.01)


def test_a_species_of_one_tree_can_be_named():
    rng = np.random.default_rng(0)
    y = np.append(np.arange(40) % 2, 2)
    centres = 4 * rng.normal(size=(3, 10))
    model = DIE1VAClassifier().fit(centres[y] + rng.normal(size=(41, 10)), y)
    assert model.predict(centres).tolist() == [0, 1, 2]


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("counts", [(1, 1), (1, 1, 1), (15, 1)])
def test_names_its_trees_when_none_can_be_spared_to_weigh_the_vote(counts, class_weight):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(len(counts)), counts)
    X = 4 * rng.normal(size=(len(counts), 10))[y] + rng.normal(size=(len(y), 10))
    probabilities = DIE1VAClassifier(class_weight=class_weight).fit(X, y).predict_proba(X)
    assert (probabilities[np.arange(len(y)), y] > 0.5).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_species_may_be_only_a_second_label_of_one_tree(seed):
    y, trees = np.append(np.arange(20) % 2, 2), np.append(np.arange(20), 0)
    X = np.random.default_rng(0).normal(size=(21, 4)) + 6 * np.eye(4)[y]
    model = DIE1VAClassifier(n_sets=30, random_state=seed).fit(X, y, tree_ids=trees)
    assert model.score(X[1:20], y[1:20]) == 1


def test_a_feature_that_varies_only_in_subnormal_numbers_is_constant():
    y = np.arange(20) % 2
    X = np.random.default_rng(0).normal(size=(20, 2)) * [1, 1e-320] + np.outer(y, [8, 0])
    model = DIE1VAClassifier(n_sets=12).fit(X, y)
    assert model.dropped_features_["constant"] == 1
    assert model.score(X, y) == 1


def test_is_unsure_of_noise():
    rng = np.random.default_rng(100)
    model = DIE1VAClassifier().fit(*planted.noise(rng, 150, 300))
    assert model.predict_proba(rng.normal(size=(500, 300))).max(axis=1).mean() < 0.6


def test_summed_probabilities_count_the_trees_unless_balance_is_favoured():
    def draw(seed, rows):
        rng = np.random.default_rng(seed)
        y = np.repeat([0, 1, 2], np.multiply([0.75, 0.17, 0.08], rows).round().astype(int))
        return rng.normal(size=(rows, 30)) + 0.5 * (np.arange(30) // 5 == y[:, None]), y

    X, y = draw(1, 5000)
    summed = DIE1VAClassifier().fit(*draw(0, 800)).predict_proba(X).sum(axis=0)
    assert summed == pytest.approx(np.bincount(y), rel=0.08)
    balanced = DIE1VAClassifier(class_weight="balanced").fit(*draw(0, 800)).predict_proba(X)
    as_if_even = np.mean([balanced[y == species].mean(axis=0) for species in range(3)], axis=0)
    assert as_if_even == pytest.approx(1 / 3, abs=0.04)


def test_many_species_get_fewer_voters_each():
    y = np.arange(66) % 11
    X = np.random.default_rng(0).normal(size=(66, 11)) + 6 * np.eye(11)[y]
    model = DIE1VAClassifier().fit(X, y)
    assert {len(sets) for sets in model.feature_sets_.values()} == {30}
    assert model.predict(6 * np.eye(11)).tolist() == list(range(11))


@pytest.fixture(scope="module")
def catalogue():
    table = pd.DataFrame({"family": feature_families()}, index=feature_names())
    return table.assign(reliability=reliability(table.index)).drop(list(redundant_features()))


def table_of(names, shifts, seed=0, rows=120):
    """Noise, in which the second species is higher by `shifts`."""
    y = np.arange(rows) % 2
    values = np.random.default_rng(seed).normal(size=(rows, len(names))) + np.outer(y, shifts)
    return pd.DataFrame(values, columns=names), y


@pytest.fixture(scope="module")
def sturdy_then_fragile(catalogue):
    ordered = catalogue.sort_values("reliability", kind="stable").index
    return [*ordered[-120:], *ordered[:200]]


def test_carries_to_a_tool_that_shifts_the_unreliable_features(sturdy_then_fragile):
    X, y = table_of(sturdy_then_fragile, np.full(320, 0.4))
    other_tool = table_of(sturdy_then_fragile, np.full(320, 0.4), seed=1)[0]
    other_tool.iloc[:, 120:] += np.random.default_rng(2).normal(1, 1, 200)
    assert DIE1VAClassifier().fit(X, y).score(other_tool, y) > 0.9
    assert DIE1VAClassifier().fit(X.to_numpy(), y).score(other_tool.to_numpy(), y) < 0.7


def test_is_no_surer_of_another_tool_than_it_is_right(catalogue):
    middling = catalogue.index[catalogue["reliability"].between(0.5, 0.6)][:120]
    names = [*middling, *catalogue.sort_values("reliability", kind="stable").index[:200]]
    shifts = np.where(np.arange(320) < 120, 0.35, 0)
    model = DIE1VAClassifier().fit(*table_of(names, shifts))
    X, y = table_of(names, shifts, seed=1, rows=2000)
    X += np.random.default_rng(2).normal(np.where(shifts, 0, 3), 0.7, X.shape)
    sureness = model.predict_proba(X).max(axis=1).mean()
    assert sureness == pytest.approx(model.score(X, y), abs=0.03)


def test_unreliable_features_are_heard_on_familiar_trees_only(sturdy_then_fragile, tmp_path):
    shifts = np.where(np.arange(320) < 120, 0.22, 0.45)
    model = DIE1VAClassifier().fit(*table_of(sturdy_then_fragile, shifts))
    assert {len(sets) for sets in model.feature_sets_.values()} == {60}
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    X, y = table_of(sturdy_then_fragile, shifts, seed=1, rows=1000)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.score(X, y) > 0.92
    X.iloc[:, 120:] += 1.5
    assert 0.72 < loaded.score(X, y) < 0.9


def test_a_tree_that_lacks_the_unreliable_features_is_not_familiar(sturdy_then_fragile):
    X, y = table_of(sturdy_then_fragile, np.full(320, 0.4), rows=40)
    model = DIE1VAClassifier(n_sets=12).fit(X, y)
    lacking, far = X.copy(), X.copy()
    lacking.iloc[:, 120:], far.iloc[:, 120:] = np.nan, 100
    np.testing.assert_array_equal(model.predict_proba(lacking), model.predict_proba(far))


def test_a_few_lone_training_trees_do_not_make_every_tree_familiar(sturdy_then_fragile):
    X, y = table_of(sturdy_then_fragile, np.full(320, 0.4), rows=40)
    X.iloc[:5, 120:] = np.random.default_rng(1).choice([-30, 30], (5, 200))
    model = DIE1VAClassifier(n_sets=12).fit(X, y)
    above, below = X.copy(), X.copy()
    above.iloc[:, 120:], below.iloc[:, 120:] = 1e5, -1e5
    np.testing.assert_array_equal(model.predict_proba(above), model.predict_proba(below))


@pytest.mark.parametrize("params", [{"n_sets": 1}, {"n_sets": 8}, {"cv": 2, "max_features": 1}])
def test_few_voters_can_sit_on_two_benches(sturdy_then_fragile, params):
    X, y = table_of(sturdy_then_fragile, np.where(np.arange(320) < 120, 0.5, 0.9), rows=40)
    model = DIE1VAClassifier(**params).fit(X, y)
    assert {len(sets) for sets in model.feature_sets_.values()} == {params.get("n_sets", 60)}
    assert model.score(X, y) > 0.8


def test_an_unreliable_feature_is_read_if_nothing_else_tells(sturdy_then_fragile):
    shifts = 5 * (np.arange(320) == 300)
    model = DIE1VAClassifier().fit(*table_of(sturdy_then_fragile, shifts))
    assert model.score(*table_of(sturdy_then_fragile, shifts, seed=1)) > 0.95


def test_a_weak_family_does_not_crowd_out_a_good_one(catalogue):
    reliable = catalogue[catalogue["reliability"] > 0.55]
    good = reliable.index[reliable["family"] == reliable["family"].mode()[0]][:60]
    names = [*good, *(f"own_{number}" for number in range(4000))]
    model = DIE1VAClassifier().fit(*table_of(names, 0.5 * np.isin(names, good)))
    chosen = np.concatenate(model.feature_sets_[1])
    assert np.isin(chosen, good).mean() > 0.7


def test_names_count_alike_from_a_frame_and_from_an_xarray(sturdy_then_fragile):
    X, y = table_of(sturdy_then_fragile, np.full(320, 0.3), rows=40)
    array = xr.DataArray(X.to_numpy(), {"feature": sturdy_then_fragile}, ("sample", "feature"))
    one, other = (DIE1VAClassifier(n_sets=12).fit(data, y) for data in (X, array))
    assert one.feature_sets_ == other.feature_sets_
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(array))
