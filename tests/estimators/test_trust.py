"""`typicality` and `plausible`, on simulated trees."""

import pickle

import dask
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from die1va_dask import DIE1VAClassifier, InputError, load_model, make_method, save_model
from die1va_dask.estimators.registry import METHODS
from die1va_dask.models.trust.tail import Tail
from tests.inventory.measures import ALLOMETRY, SPECIES, measured_trees

QUICK = {
    "size-only": {"columns": None},
    "random-forest": {"n_estimators": 20},
    "forest-elimination": {"n_estimators": 3},
}


def trees(count, seed=0, species=3):
    table = measured_trees(count, seed, species)
    return table[list(ALLOMETRY)], table["species"].to_numpy()


def holds(sets, truth):
    return pd.Series([name in each for name, each in zip(truth, sets, strict=True)])


@pytest.fixture(scope="module")
def model():
    return DIE1VAClassifier().fit(*trees(300))


def test_typicality_is_a_share_of_known_trees():
    """Over several training sets, since a handful of trees sets each one's 2%."""
    X, _ = trees(2000, seed=99)
    fits = [DIE1VAClassifier().fit(*trees(300, seed)) for seed in range(4)]
    typicality = np.array([fitted.typicality(X) for fitted in fits])
    assert 0.005 < np.mean(typicality < 0.02) < 0.04
    for share in (0.1, 0.5, 0.9):
        assert np.mean(typicality < share) == pytest.approx(share, abs=0.07)


def test_an_unseen_species_is_less_typical(model):
    X, y = trees(400, seed=1, species=4)
    typicality, unseen = model.typicality(X), y == SPECIES[3]
    assert roc_auc_score(~unseen, typicality) > 0.95
    assert np.median(typicality[unseen]) < 0.05


def test_a_rare_species_is_ruled_out_no_more_often_than_a_common_one():
    def overlapping(seed, count):
        rng = np.random.default_rng(seed)
        y = rng.choice(3, count, p=[0.8, 0.12, 0.08])
        return rng.normal(size=(count, 6)) + 1.5 * np.eye(6)[y], y

    X, y = overlapping(1, 3000)
    for name in ("die1va", "compact"):
        fitted = make_method(name).fit(*overlapping(0, 500))
        sets = fitted.plausible(X)
        assert (
            holds(sets, y).groupby(y).mean().min() > 0.9 > np.mean(fitted.predict(X)[y == 2] == 2)
        )
        assert np.mean(list(map(len, sets))) < 2.5
        assert [each[0] for each in sets] == fitted.predict(X).tolist()


def test_features_chosen_from_noise_do_not_make_new_trees_strange():
    rng, y = np.random.default_rng(0), np.arange(390) % 3
    X = rng.normal(size=(390, 3000))
    X[:, :9] += 1.2 * np.eye(3)[y].repeat(3, axis=1)
    assert np.mean(DIE1VAClassifier().fit(X[:90], y[:90]).typicality(X[90:]) < 0.02) < 0.08


def test_gaps_do_not_make_a_tree_strange(model):
    X, _ = trees(600, seed=1)
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    assert np.mean(model.typicality(gappy) < 0.02) < 0.04
    assert model.typicality(X[:1] * np.nan) == 0
    assert sorted(*model.plausible(X[:1] * np.nan)) == SPECIES[:3]


def test_a_row_is_judged_alone(model):
    X, _ = trees(700, seed=1)
    X.iloc[::3, 2] = np.nan
    alone = [model.typicality(X[row : row + 1])[0] for row in (0, 1, 600)]
    assert alone == pytest.approx(model.typicality(X)[[0, 1, 600]])


def test_models_of_one_tree_do_not_vouch_for_each_other():
    (X, y), copies = trees(90), np.arange(90).repeat(5)
    noise = np.random.default_rng(0).lognormal(0, 0.01, (len(copies), X.shape[1]))
    fitted = make_method("logistic").fit(X.iloc[copies] * noise, y[copies], tree_ids=copies)
    assert np.mean(fitted.typicality(trees(600, seed=1)[0]) < 0.02) < 0.06


@pytest.mark.parametrize("name", METHODS)
def test_every_method_has_them_and_saves_them(name, tmp_path):
    fitted, (X, y) = make_method(name, **QUICK.get(name, {})).fit(*trees(150)), trees(450, seed=1)
    assert np.mean(fitted.typicality(X) < 0.02) < 0.06
    assert holds(fitted.plausible(X), y).groupby(y).mean().min() > 0.88
    save_model(fitted, tmp_path / "model")
    for copy in (load_model(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.typicality(X), fitted.typicality(X))
        assert copy.plausible(X) == fitted.plausible(X)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("count", [4, 6, 10, 20])
def test_few_training_trees_leave_most_new_ones_named(count):
    X, y = trees(200, seed=99, species=2)
    fits = [DIE1VAClassifier().fit(*trees(count, seed, species=2)) for seed in range(5)]
    assert np.mean([fitted.typicality(X) < 0.02 for fitted in fits]) < 0.1
    assert np.mean([holds(fitted.plausible(X), y) for fitted in fits]) > 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_constant_and_coarse_columns():
    def coarse(seed):
        rng, y = np.random.default_rng(seed), np.arange(200) % 2
        rough = (rng.random(200) < 0.1 + 0.8 * y) * 1.0
        stems = rng.poisson(1 + y)
        return pd.DataFrame({"one": 1.0, "none": 0.0, "rough": rough, "stems": stems}), y

    X, y = coarse(1)
    fitted = DIE1VAClassifier().fit(*coarse(0))
    assert np.mean(fitted.typicality(X) < 0.02) < 0.05
    assert holds(fitted.plausible(X), y).mean() > 0.9


def test_every_scheduler_gives_one_typicality(model):
    with dask.config.set({"num_workers": 2, "die1va.granularity": "search"}):
        again = DIE1VAClassifier().fit(*trees(300))
    X, _ = trees(30, seed=1)
    np.testing.assert_array_equal(again.typicality(X), model.typicality(X))


def test_a_model_without_them_says_so(model):
    earlier, (X, _) = pickle.loads(pickle.dumps(model)), trees(3)
    del earlier._acquaintance
    vars(earlier).pop("trust_", None)
    with pytest.warns(UserWarning, match="earlier release"):
        assert np.isnan(earlier.typicality(X)).all()
    with pytest.raises(InputError, match="Fit it again"):
        earlier.plausible(X)


def test_a_tail_goes_on_beyond_its_greatest_value():
    tail = Tail.of(np.arange(9.0), np.ones(9))
    shares = tail.share_reaching(np.array([-1.0, 4, 8, 20, 40]))
    assert shares[:3] == pytest.approx([1, 0.5, 0.1]) and 0 < shares[4] < shares[3] < 0.02
    assert [tail.reached_by(share) for share in shares[1:]] == pytest.approx([4, 8, 20, 40])
