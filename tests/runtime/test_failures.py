"""A method that fails, or a snapshot that does, harms nothing else on any scheduler."""

import gc
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import dask
import pytest
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

from die1va_dask import evaluate, make_method, open_results
from die1va_dask.inputs.generated import waveform
from die1va_dask.runtime.computing import compute
from die1va_dask.runtime.events import Advanced, listening
from die1va_dask.runtime.granularity import GRANULARITY
from die1va_dask.runtime.schedulers import local_cluster
from die1va_dask.runtime.tasks import task
from die1va_dask.study import progress
from die1va_dask.study.folder import RunFolder
from tests.runtime.support import wait_for

pytestmark = pytest.mark.filterwarnings("ignore::die1va_dask.errors.StudyWarning")

X, Y = waveform(60, 0)


class LacksAFile(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        raise FileNotFoundError("no weights")


class RaisesALock(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        raise ValueError("no pickle", threading.Lock())


def searching_with(member):
    return make_method("sequential", classifier=member, n_features=2, cv=2)


def error_beside_a_sound_method(method):
    cube = evaluate(X[:, :4], Y, {"sound": GaussianNB(), "failing": method}, folds=2)
    assert cube["status"].values.tolist() == ["complete", "failed"]
    assert __file__ in cube.attrs["tracebacks"]["failing"]
    return cube["error"].values[1]


def thread_limits():
    return {each["num_threads"] for each in threadpool_info()}


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("granularity", ["fold", "search", "candidates"])
def test_a_member_that_lacks_a_file_fails_alone_and_keeps_no_matrix(granularity, matrices):
    with dask.config.set({GRANULARITY: granularity}):
        error = error_beside_a_sound_method(searching_with(LacksAFile()))
    assert error == "FileNotFoundError: no weights" and matrices
    wait_for(lambda: not any(matrix() is not None for matrix in matrices))


def test_a_failed_method_leaves_nothing_on_a_cluster():
    with local_cluster(1) as client:
        gc.disable()
        try:
            for method in (LacksAFile(), searching_with(LacksAFile())):
                assert error_beside_a_sound_method(method) == "FileNotFoundError: no weights"
                wait_for(lambda: not client.cluster.scheduler.tasks)
        finally:
            gc.enable()


def test_an_error_that_cannot_be_pickled_leaves_a_users_pool_whole(pool):
    with dask.config.set(scheduler=pool):
        assert "ValueError: ('no pickle'" in error_beside_a_sound_method(RaisesALock())
    assert pool.submit(abs, -1).result() == 1


def test_tasks_in_a_users_pool_sum_on_one_thread(pool):
    with dask.config.set(scheduler=pool):
        assert compute(task("ask", thread_limits)) == {1}


def test_a_snapshot_that_could_not_be_written_is_tried_again(tmp_path, monkeypatch):
    attempts = []

    def refuse(folder, cube):
        attempts.append(cube.attrs["fits_done"])
        raise PermissionError

    def stall(event):
        if isinstance(event, Advanced):
            wait_for(lambda: attempts.count(1) > 1)

    monkeypatch.setattr(progress, "_SNAPSHOT_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_SNAPSHOT_SHARE", 1)
    monkeypatch.setattr(RunFolder, "save_snapshot", refuse)
    with listening(stall):
        cube = evaluate(X, Y, ["filter"], folds=2, output=tmp_path)
    assert cube["status"].item() == "complete"


def test_ctrl_c_waits_for_the_snapshot_that_is_being_written(tmp_path, monkeypatch):
    save = RunFolder.save_snapshot
    writing, second_began, order = threading.Event(), threading.Event(), []

    def save_slowly(folder, cube):
        order.append("begin")
        if writing.is_set():
            second_began.set()
        writing.set()
        second_began.wait(0.5)
        save(folder, cube)
        order.append("end")

    class Interrupted(threading.Thread):
        def join(self):
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "_SNAPSHOT_SECONDS", 0.01)
    monkeypatch.setattr(progress, "Thread", Interrupted)
    monkeypatch.setattr(RunFolder, "save_snapshot", save_slowly)
    stall = listening(lambda event: isinstance(event, Advanced) and writing.wait(60))
    with stall, pytest.raises(KeyboardInterrupt):
        evaluate(X, Y, ["filter"], folds=2, output=tmp_path)
    assert order == ["begin", "end"] * 2
    assert open_results(tmp_path).attrs["fits_done"] == 3
