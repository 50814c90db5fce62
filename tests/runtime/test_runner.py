"""The runner holds little, and starts at once however much is to come."""

import gc
import weakref
from itertools import count, islice

import pytest

from die1va_dask import evaluate
from die1va_dask.estimators import base
from die1va_dask.inputs.generated import waveform
from die1va_dask.runtime.events import Advanced, listening
from die1va_dask.runtime.plan import Call
from die1va_dask.runtime.runner import TASKS_PER_WORKER, Runner
from die1va_dask.runtime.schedulers import use_scheduler
from tests.runtime.support import run, wait_for


@pytest.fixture
def matrices(monkeypatch):
    """Weak references to every prepared matrix, with no collector of cycles to free them."""
    references, prepare = [], base.prepare

    def prepare_and_watch(*args):
        training = prepare(*args)
        references.append(weakref.ref(training.matrix.values))
        return training

    monkeypatch.setattr(base, "prepare", prepare_and_watch)
    gc.disable()
    yield references
    gc.enable()


def test_calls_are_drawn_only_as_workers_need_them():
    drawn = count()
    with use_scheduler(workers=2), Runner() as runner:
        results = list(islice(runner.completed(Call("abs", abs, (-n,)) for n in drawn), 50))
    assert all(result == -call.args[0] for call, result in results)
    assert next(drawn) <= 50 + 2 * TASKS_PER_WORKER


def test_an_error_reaches_the_plan_that_asked():
    def plan():
        try:
            yield [Call("fine", abs, (1,)), Call("wrong", abs, ("one",))]
        except TypeError:
            return (yield [Call("fine", abs, (-2,))])

    with use_scheduler(workers=2), Runner() as runner:
        assert runner.run(Call("plan", plan, expand=True)) == [2]


@pytest.mark.parametrize("granularity", ["fold", "search", "candidates"])
def test_prepared_matrices_are_freed_with_their_folds(
    granularity, workflow, expected, matrices, tmp_path
):
    with use_scheduler(workers=2, granularity=granularity):
        run(workflow, tmp_path)
    assert len(matrices) >= 3
    wait_for(lambda: not any(matrix() is not None for matrix in matrices))


def test_a_study_of_ten_thousand_fits_prepares_only_a_window(matrices):
    class Enough(BaseException):
        pass

    fits = count(1)

    def stop(event):
        if isinstance(event, Advanced) and next(fits) == 30:
            raise Enough

    with use_scheduler(workers=2), listening(stop), pytest.raises(Enough):
        evaluate(*waveform(60, 0), ["filter"], folds=9, repeats=1000)
    assert 30 <= len(matrices) <= 30 + 2 * TASKS_PER_WORKER
