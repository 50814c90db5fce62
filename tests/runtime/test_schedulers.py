"""The same results wherever tasks run, and however the work is cut."""

import gc
import os
import signal
import threading
from contextlib import contextmanager

import dask
import psutil
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from die1va_dask import DIE1VAClassifier, InputError, evaluate, make_method, open_results
from die1va_dask.inputs.generated import waveform
from die1va_dask.runtime import remote
from die1va_dask.runtime.computing import compute
from die1va_dask.runtime.events import Advanced, Notice, listening
from die1va_dask.runtime.schedulers import LOOPBACK, local_cluster, use_scheduler
from die1va_dask.runtime.tasks import task
from tests.runtime.support import (
    NeedsCompany,
    all_loopback,
    assert_same,
    command,
    recorded,
    run,
    sockets_can_be_listed,
    wait_for,
)

GRANULARITIES = ["fold", "search", "candidates"]


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes, which the tests reach by address as they would any scheduler."""
    with local_cluster(2) as client, dask.config.set(scheduler=None):
        yield client


@contextmanager
def by_address(cluster, **options):
    """With the cluster's key in Dask's configuration, where a user would put it."""
    key = cluster.security
    tls = {
        "ca-file": key.tls_ca_file,
        "client.cert": key.tls_client_cert,
        "client.key": key.tls_client_key,
    }
    with (
        dask.config.set({f"distributed.comm.tls.{name}": text for name, text in tls.items()}),
        use_scheduler(cluster.scheduler.address, **options),
    ):
        yield


def small_cluster(workers):
    """Single-threaded workers inside this process."""
    where = {"protocol": "tcp://", "host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, processes=False, **where)


def quick(**params):
    return DIE1VAClassifier.published(**{"n_sets": 1, "n_blocks": 1, "block_size": 5} | params)


@pytest.mark.parametrize("granularity", GRANULARITIES)
def test_two_threads_give_the_cube_of_one(granularity, workflow, expected, tmp_path):
    with use_scheduler(workers=2, granularity=granularity):
        assert_same(run(workflow, tmp_path), expected)


def test_no_scheduler_gives_the_same_cube(workflow, expected, tmp_path):
    with dask.config.set(scheduler="synchronous"):
        assert_same(run(workflow, tmp_path), expected)


@pytest.mark.parametrize("granularity", GRANULARITIES)
def test_an_external_scheduler_gives_the_same_cube(
    granularity, cluster, workflow, expected, tmp_path
):
    with by_address(cluster, granularity=granularity):
        with get_task_stream(cluster) as stream:
            assert_same(run(workflow, tmp_path), expected)
        if granularity == "candidates":
            gc.collect()  # a fit in rounds leaves its matrix to Dask's counting of references
        wait_for(lambda: not cluster.cluster.scheduler.tasks)
    stages = {task["key"].partition("-")[0] for task in stream.data}
    assert ("fit" in stages) == (granularity == "fold")
    assert ("score" in stages) == (granularity == "candidates")


def test_processes_give_the_same_cube_and_listen_on_loopback(workflow, expected, tmp_path):
    options = ["--scheduler", "processes", "--workers", 2]
    done = command("run", workflow, "-o", tmp_path, *options, when=("Advanced", 1), do="sockets")
    assert done.returncode == 0, done.stderr
    assert_same(open_results(tmp_path), expected)
    if not sockets_can_be_listed():
        pytest.skip("the cube is the same, but this system does not list sockets")
    hosts = done.stdout.partition("listening:")[2].splitlines()[0].split()
    assert len(hosts) == 6  # the scheduler, its dashboard, and each worker and nanny
    assert all_loopback(hosts)


def test_local_workers_leave_ctrl_c_to_the_client_and_keep_their_memory(cluster):
    assert set(cluster.run(signal.getsignal, signal.SIGINT).values()) == {signal.SIG_IGN}
    assert set(cluster.run(os.getenv, "MALLOC_TRIM_THRESHOLD_").values()) == {None}


def test_one_search_scores_on_both_workers(cluster, tmp_path):
    X, y = waveform(90, 0)
    params = {"block_size": 12, "n_leaders": 3, "cv": 2, "max_features": 2}
    alone = make_method("hfs", classifier="GaussianNB", **params).fit(X, y)
    with by_address(cluster), get_task_stream(cluster) as stream:
        shared = make_method("hfs", classifier=NeedsCompany(str(tmp_path)), **params).fit(X, y)
    assert shared.feature_sets_ == alone.feature_sets_
    assert len({task["worker"] for task in stream.data if task["key"].startswith("score")}) == 2


def test_killing_every_worker_changes_nothing(cluster, workflow, expected, tmp_path):
    victims = [nanny.pid for nanny in cluster.cluster.workers.values()]

    def kill(event):
        while isinstance(event, Advanced) and victims:
            psutil.Process(victims.pop()).kill()

    with by_address(cluster), listening(kill):
        assert_same(run(workflow, tmp_path), expected)
    assert not victims
    cluster.wait_for_workers(2)


def test_an_estimator_in_a_pipeline_finishes_on_one_thread():
    X, y = waveform(60, 0)
    methods = {"pipeline": make_pipeline(StandardScaler(), quick())}
    expected = evaluate(X, y, methods, folds=2)
    with small_cluster(1) as cluster, Client(cluster) as client:
        assert_same(evaluate(X, y, methods, folds=2), expected)
        as_task = client.submit(methods["pipeline"].fit, X, y).result()
        assert as_task[-1].feature_sets_ == methods["pipeline"].fit(X, y)[-1].feature_sets_


def test_estimators_follow_dasks_scheduler_setting():
    keys = []

    def get(graph, key):
        keys.append(key)
        return dask.get(graph, key)

    with dask.config.set(scheduler=get):
        quick().fit(*waveform(60, 0))
    assert keys
    for setting, here in (("synchronous", True), ("threads", False)):
        with dask.config.set(scheduler=setting):
            assert (compute(task("where", threading.get_ident)) == threading.get_ident()) == here


def test_a_cluster_without_workers_is_reported_and_waited_for(monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 0.01)
    with (
        small_cluster(0) as cluster,
        Client(cluster),
        recorded(Notice) as notices,
        listening(lambda _: cluster.scale(1)),
    ):
        assert compute(task("add", sum, [1, 2])) == 3
    assert notices[0].text.startswith("No worker")


def test_a_lost_scheduler_ends_the_run_and_fails_no_method(workflow, expected, tmp_path):
    with (
        small_cluster(1) as cluster,
        use_scheduler(cluster.scheduler_address),
        recorded(Notice) as notices,
        listening(lambda event: isinstance(event, Advanced) and cluster.close()),
        pytest.raises(remote.SchedulerLost),
    ):
        run(workflow, tmp_path)
    assert not [notice for notice in notices if "failed" in notice.text]
    with use_scheduler():
        assert_same(run(workflow, tmp_path), expected)


def test_a_misspelt_scheduler_is_refused():
    with pytest.raises(InputError, match="threads, processes or an address"), use_scheduler("mpi"):
        pass
