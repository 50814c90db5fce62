"""Users' own estimators: code that changes, fits that fail, and random states."""

import importlib
import subprocess
import sys
from argparse import Namespace
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from die1va_dask import evaluate, make_method
from die1va_dask.inputs.generated import waveform
from die1va_dask.runtime.events import Advanced
from die1va_dask.runtime.schedulers import use_scheduler
from die1va_dask.study.code_digest import code_digest
from tests.runtime.support import assert_same, recorded

X, Y = waveform(60, 0)
MODULES = {
    "own_model": """
from sklearn.naive_bayes import GaussianNB
import own_helpers

SCALE = {"by": 1}

class Own(GaussianNB):
    def predict(self, X):
        from own_late import LATE
        return (super().predict(X) * SCALE["by"] + own_helpers.shift() + LATE + 0) % 3
""",
    "own_helpers": "def shift():\n    return 0\n",
    "own_late": "LATE = 0\n",
}


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Writes the user's modules, with one piece of text replaced, and gives their estimator."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(old="", new=""):
        for name, text in MODULES.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return {"own": importlib.import_module("own_model").Own()}

    return load


@pytest.mark.parametrize(
    "change",
    [("+ 0)", "+ 1)"), ('"by": 1', '"by": 2'), ("return 0", "return 1"), ("LATE = 0", "LATE = 1")],
)
def test_changed_code_is_refitted_and_unchanged_code_is_not(change, own, tmp_path):
    first = evaluate(X, Y, own(), folds=2, output=tmp_path / "run")
    with recorded(Advanced) as advanced:
        assert_same(evaluate(X, Y, own(), folds=2, output=tmp_path / "run"), first)
    assert not advanced
    changed = evaluate(X, Y, own(*change), folds=2, output=tmp_path / "run")
    assert_same(changed, evaluate(X, Y, own(*change), folds=2))
    assert changed["accuracy"].item() < first["accuracy"].item() - 0.2


def test_the_digest_of_code_is_the_same_in_another_process(own, tmp_path):
    code = "import own_model, die1va_dask.study.code_digest as f; "
    code += "print(f.code_digest(own_model.Own()))"
    here = code_digest(own()["own"])
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip().decode() == here
    )


def test_the_digest_sees_a_function_in_a_pipeline():
    def scaled_by(factor):
        return make_pipeline(FunctionTransformer(lambda X: X * factor), GaussianNB())

    assert code_digest(scaled_by(1)) == code_digest(scaled_by(1)) != code_digest(scaled_by(2))


@dataclass(slots=True)
class Slotted:
    k: int


@pytest.mark.parametrize(
    "holding",
    [lambda k: Namespace(k=k), Slotted, range, lambda k: Path(str(k)), KFold, lambda k: deque([k])],
)
def test_the_digest_sees_settings_in_any_object(holding):
    def reading(k):
        settings = holding(k)
        return FunctionTransformer(lambda X: settings)

    assert code_digest(reading(2)) == code_digest(reading(2)) != code_digest(reading(3))


class FailsWithoutFirstRow(GaussianNB):
    def fit(self, X_train, y):
        if X[0, 0] not in X_train.to_numpy():
            raise ZeroDivisionError("in the user's own code")
        return super().fit(X_train, y)


def test_a_method_that_fails_in_one_fold_has_no_figures_but_a_traceback():
    with pytest.warns(UserWarning, match="brittle failed"):
        cube = evaluate(X, Y, {"bayes": GaussianNB(), "brittle": FailsWithoutFirstRow()}, folds=4)
    brittle = cube.sel({"method": "brittle"})
    for name in ("mean_accuracy", "accuracy_interval", "accuracy_difference", "apparent_accuracy"):
        assert brittle[name].isnull().all()
    assert cube["accuracy_difference"].sel(other="brittle").isnull().all()
    assert cube["mean_accuracy"].values[0] > 0.6
    assert 'raise ZeroDivisionError("in the user' in cube.attrs["tracebacks"]["brittle"]


@pytest.mark.parametrize(
    "make",
    [
        lambda state: DummyClassifier(strategy="uniform", random_state=state),
        lambda state: make_method("die1va", n_sets=3, random_state=state),
    ],
)
def test_a_random_state_gives_one_result_and_is_left_as_it_was(make):
    state, cubes = np.random.RandomState(0), []
    for workers in (1, 2):
        with use_scheduler(workers=workers):
            cubes.append(evaluate(X, Y, {"random": make(state)}, folds=3))
    assert_same(*cubes)
    assert state.rand() == np.random.RandomState(0).rand()
