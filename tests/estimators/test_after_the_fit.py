"""What a model works out on first use, and how many threads it predicts with."""

import pickle
import threading

import dask
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from die1va_dask import DIE1VAClassifier, load_model, make_method, save_model
from die1va_dask.estimators import acquaintance
from die1va_dask.models.ensemble import Ensemble
from tests.naive import make_table


def table(seed=0, rows=80):
    return make_table(seed, rows, 12, 3, "continuous")


def test_fitting_and_predicting_do_not_describe_the_training_trees(monkeypatch):
    monkeypatch.setattr(acquaintance, "portray", lambda *_: pytest.fail("described"))
    X, y = table()
    assert make_method("pca").fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("order", ["C", "F"])
def test_changing_the_training_data_after_the_fit_changes_nothing(order, tmp_path):
    (X, y), new = table(), table(1)[0]
    X, ids = np.array(X, order=order), np.arange(len(y)).astype(str).astype(object)
    expected = make_method("pca").fit(X.copy(), y.copy(), ids.copy())
    model = make_method("pca").fit(X, y, ids)
    X[:], y[:], ids[:] = 0, 0, "gone"
    save_model(model, tmp_path / "model")
    for each in (model, load_model(tmp_path / "model")):
        assert (each.typicality(new) == expected.typicality(new)).all()
        assert (each.feature_importances_ == expected.feature_importances_).all()
        assert (each.roster_.ids == expected.roster_.ids).all()


def test_a_second_fit_forgets_the_first():
    first, second = table(0), table(1)
    model, expected = make_method("pca").fit(*first), make_method("pca").fit(*second)
    before = model.typicality(first[0])
    after = model.fit(*second).typicality(first[0])
    assert (after == expected.typicality(first[0])).all()
    assert (after != before).any()


def test_a_pickle_holds_the_knowledge_and_not_the_training_values():
    X, y = table()
    X[5, 3] = 0.1234567890123
    model = make_method("logistic").fit(X, y)
    pickled = pickle.dumps(model)
    assert X[5, 3].tobytes() not in pickled
    assert (pickle.loads(pickled).typicality(X) == model.typicality(X)).all()


def test_a_fault_while_describing_does_not_save_half_a_model(monkeypatch, tmp_path):
    monkeypatch.setattr(acquaintance, "portray", lambda ensemble, samples: samples.nothing)
    with pytest.raises(RuntimeError, match="could not be described"):
        save_model(make_method("pca").fit(*table()), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_predicting_follows_num_workers(monkeypatch):
    model, new = DIE1VAClassifier(n_sets=5).fit(*table()), table(1, 3000)[0]
    judge, threads, blas = Ensemble.judge, set(), set()

    def watched(self, raw):
        threads.add(threading.get_ident())
        blas.update(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")
        return judge(self, raw)

    monkeypatch.setattr(Ensemble, "judge", watched)
    with dask.config.set(num_workers=1):
        alone = model.predict_proba(new)
    assert threads == {threading.get_ident()}
    threads.clear()
    with dask.config.set(num_workers=2):
        assert (model.predict_proba(new) == alone).all()
    assert 1 <= len(threads) <= 2
    assert blas <= {1}
