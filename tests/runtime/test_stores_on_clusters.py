"""How the matrix reaches a real cluster's workers. The features are random numbers."""

import dask
import numpy as np
import psutil
import pytest

from die1va_dask import DIE1VAClassifier, evaluate, open_features
from die1va_dask.runtime.events import Advanced, Notice, listening
from die1va_dask.runtime.schedulers import local_cluster
from die1va_dask.store.integrity import CheckedStore
from tests.runtime.support import assert_same, bytes_to_scheduler, recorded, write_random_store

METHODS = {"published": DIE1VAClassifier.published(n_sets=1, n_blocks=1, block_size=5, patience=3)}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    write_random_store(path := tmp_path_factory.mktemp("store") / "f.zarr", 600, 2000)
    return open_features(path)


@pytest.fixture(scope="module")
def on_threads(store):
    return evaluate(store, methods=METHODS, folds=2), METHODS["published"].fit(store).feature_sets_


@pytest.fixture(scope="module")
def cluster(on_threads):
    with local_cluster(2) as client:
        yield client


def assert_as_on_threads(data, on_threads):
    assert_same(evaluate(data, methods=METHODS, folds=2), on_threads[0])
    assert METHODS["published"].fit(data).feature_sets_ == on_threads[1]


def test_workers_read_the_store_themselves(store, on_threads, cluster):
    with bytes_to_scheduler(cluster) as sent:
        assert_as_on_threads(store, on_threads)
    assert 0 < sum(sent) < store["features"].nbytes / 10


def test_a_matrix_in_memory_is_sent_once_for_each_call(store, on_threads, cluster):
    loaded = store.compute(scheduler="threads")
    with bytes_to_scheduler(cluster) as sent:
        assert_as_on_threads(loaded, on_threads)
    assert 1.5 < sum(sent) / loaded["features"].nbytes < 2.2


def test_a_store_that_was_persisted_on_the_cluster_serves_as_any_other(store, on_threads, cluster):
    persisted, model = store.persist(), METHODS["published"]
    assert_as_on_threads(persisted, on_threads)
    assert np.array_equal(model.predict_proba(persisted), model.predict_proba(store))


@pytest.mark.filterwarnings("error:Sending large graph")
@pytest.mark.parametrize("persisted", [False, True])
def test_a_dask_array_over_memory_stays_out_of_the_graph(persisted, store, on_threads, cluster):
    if persisted:
        held = store.persist(scheduler="threads")
    else:
        held = store.compute(scheduler="threads").chunk(sample=200)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1MB"}):
        assert_as_on_threads(held, on_threads)


def test_a_store_that_workers_cannot_see_is_sent_to_them(store, on_threads, cluster):
    def hide_stores():
        def read(self, key):
            raise FileNotFoundError(2, "No such file or directory", key)

        CheckedStore.read = read

    cluster.run(hide_stores)
    with recorded(Notice) as notices:
        assert_as_on_threads(store, on_threads)
    assert sum("cannot read the store" in notice.text for notice in notices) == 2
    model = METHODS["published"]
    loaded = store.compute(scheduler="threads")
    assert np.array_equal(model.predict(store), model.predict(loaded))


def test_a_matrix_that_died_with_its_workers_is_sent_again(store, on_threads, cluster):
    victims = [nanny.pid for nanny in cluster.cluster.workers.values()]

    def kill(event):
        while isinstance(event, Advanced) and victims:
            psutil.Process(victims.pop()).kill()

    loaded = store.compute(scheduler="threads")
    with listening(kill), recorded(Notice) as notices:
        cube = evaluate(loaded, methods=METHODS, folds=2, repeats=4)
    assert any("sent again" in notice.text for notice in notices)
    assert cube["probability"].isel(repeat=[0]).equals(on_threads[0]["probability"])


def test_an_empty_part_of_a_store_is_refused_as_an_empty_array_is(store, on_threads):
    with pytest.raises(ValueError, match="0 sample"):
        METHODS["published"].predict(store.isel(sample=[]))
    with pytest.raises(ValueError, match="at least one array"):
        DIE1VAClassifier().fit(store.isel(feature=[]))
