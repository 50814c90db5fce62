"""The work is ordinary Dask graphs, which hold little and start at once however much is to come."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from io import StringIO
from itertools import count

import dask
import pytest
from dask.callbacks import Callback
from dask.diagnostics import Profiler, ProgressBar
from dask.utils import key_split
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

from die1va_dask import DIE1VAClassifier, evaluate, extract_features, make_method
from die1va_dask.estimators import base
from die1va_dask.inputs.generated import Generated, waveform
from die1va_dask.runtime.computing import compute, compute_each
from die1va_dask.runtime.events import Advanced, listening
from die1va_dask.runtime.granularity import GRANULARITY
from die1va_dask.runtime.schedulers import use_scheduler
from die1va_dask.runtime.tasks import task
from tests.runtime.support import run, wait_for

X, Y = waveform(60, 0)
PUBLISHED = DIE1VAClassifier.published(n_sets=1, n_blocks=2, block_size=5)


def test_dasks_own_diagnostics_show_our_tasks(tmp_path):
    paths, _ = Generated(generate="forest", samples=10, cylinders=60).write(tmp_path / "trees")
    settings = dask.config.set({"scheduler": "threads", GRANULARITY: "search"})
    with settings, Profiler() as profile, ProgressBar(out=(bar := StringIO())):
        extract_features(paths)
        evaluate(X, Y, {"published": PUBLISHED}, folds=2)
    stages = Counter(key_split(each.key) for each in profile.results)
    fits, species = 3, 3
    assert stages["measure"] > 1 and "100% Completed" in bar.getvalue()
    assert [stages[name] for name in ("prepare", "assemble", "vote")] == [fits] * 3
    assert [stages[name] / fits / species for name in ("rank", "seed", "refine")] == [1, 2, 1]


def test_a_fit_is_one_graph_whose_tasks_depend_on_the_stage_before():
    graphs = []

    def note_dependencies(graph, state):
        edges = state["dependencies"].items()
        graphs.append({(key_split(need), key_split(key)) for key, needs in edges for need in needs})

    with dask.config.set({GRANULARITY: "search"}), Callback(start_state=note_dependencies):
        PUBLISHED.fit(X, Y)
    [edges] = graphs
    path = ["prepare", "rank", "seed", "refine", "gather", "assemble"]
    assert {(path[step], path[step + 1]) for step in range(len(path) - 1)} <= edges


def test_methods_that_want_the_same_preparation_share_it():
    with Profiler() as profile:
        evaluate(X, Y, ["logistic", "svm", "hfs"], folds=2)
    assert sum(key_split(each.key) == "prepare" for each in profile.results) == 2 * 3


@pytest.mark.parametrize(("member", "in_rounds"), [("knn", False), (GaussianNB(), True)])
def test_only_a_costly_member_goes_in_rounds(member, in_rounds):
    graphs = []
    with dask.config.set({GRANULARITY: "candidates"}), Callback(start=graphs.append):
        make_method("sequential", classifier=member, n_features=2, cv=2).fit(X[:, :5], Y)
    assert (len(graphs) > 1) == in_rounds


def test_a_fit_inside_a_users_task_stays_on_its_thread(monkeypatch):
    threads, prepare = [], base.prepare
    monkeypatch.setattr(
        base, "prepare", lambda *a: threads.append(threading.get_ident()) or prepare(*a)
    )

    def fit():
        evaluate(X, Y, {"published": PUBLISHED}, folds=2)
        return threading.get_ident()

    assert [dask.delayed(fit)().compute(scheduler="threads")] * 3 == threads


def test_graphs_run_in_the_order_in_which_they_come():
    graphs, done = ({n: task("fit", abs, task("prepare", abs, n))} for n in range(10)), []
    with use_scheduler(workers=1):
        compute_each(graphs, lambda name, _: done.append(name))
    assert done == list(range(10))


def test_an_error_fails_only_what_depends_on_it():
    wrong, errors = task("wrong", abs, "one"), {}
    graph = {"after": task("after", abs, wrong), "beside": task("beside", abs, -2)}
    compute_each([graph], lambda name, outcome: errors.update({name: type(outcome.error)}))
    assert errors == {"after": TypeError, "beside": type(None)}
    with pytest.raises(TypeError, match="abs"):
        compute(graph["after"])


def test_overlapping_fits_leave_the_threads_of_blas_as_they_were():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def fit(began, go_on):
        def pause(event):
            if isinstance(event, Advanced):
                began.set()
                assert go_on.wait(60)
                assert blas_threads() == {1}

        with listening(pause):
            evaluate(X, Y, ["filter"], folds=2)
        first_ended.set()

    if (before := blas_threads()) == {1}:
        pytest.skip("BLAS has one thread as it is")
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(fit, first_began, second_began)
        first_began.wait(60)
        second = pool.submit(fit, second_began, first_ended)
        first.result(), second.result()
        assert blas_threads() == before


@pytest.mark.parametrize("granularity", ["fold", "search", "candidates"])
def test_prepared_matrices_are_freed_with_their_folds(
    granularity, workflow, expected, matrices, tmp_path
):
    with use_scheduler(workers=2, granularity=granularity):
        run(workflow, tmp_path)
    assert len(matrices) >= 3
    wait_for(lambda: not any(matrix() is not None for matrix in matrices))


def test_a_study_of_ten_thousand_fits_holds_only_a_few_matrices(matrices):
    class Enough(BaseException):
        pass

    fits, held = count(1), []

    def stop(event):
        if isinstance(event, Advanced):
            held.append(sum(matrix() is not None for matrix in matrices))
            if next(fits) == 150:
                raise Enough

    with use_scheduler(workers=2), listening(stop), pytest.raises(Enough):
        evaluate(X, Y, ["filter"], folds=9, repeats=1000)
    assert 150 <= len(matrices) <= 154 and max(held) <= 4


def test_graphs_in_two_threads_each_get_their_own_results_as_they_come():
    both_drawn, one_running, other_ended = (
        threading.Barrier(2),
        threading.Event(),
        threading.Event(),
    )

    def scheduler(graph, keys, **options):
        if both_drawn.wait(60) == 0:
            assert one_running.wait(60)
        return dask.get(graph, keys, **options)

    def received_before_each_task(_):
        received, seen = [], []

        def look():
            seen.append(len(received))
            if not one_running.is_set():
                one_running.set()
                other_ended.wait(60)

        graph = {name: task("look", look) for name in "ab"}
        compute_each([graph], lambda name, _: received.append(name))
        other_ended.set()
        return seen

    with dask.config.set(scheduler=scheduler), ThreadPoolExecutor(2) as pool:
        assert list(pool.map(received_before_each_task, range(2))) == [[0, 1], [0, 1]]
    assert not Callback.active


def test_fits_in_two_threads_can_both_ask_for_processes():
    def fit(_):
        return make_method("filter").fit(X, Y).feature_sets_

    with dask.config.set(scheduler="processes", num_workers=1), ThreadPoolExecutor(2) as pool:
        found = list(pool.map(fit, range(2)))
        assert dask.config.get("scheduler") == "processes"
    assert found == [fit(None)] * 2
