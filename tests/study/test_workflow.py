from pathlib import Path

import numpy as np
import pytest

from die1va_dask import InputError
from die1va_dask.inputs.generated import waveform
from die1va_dask.study.workflow import read_workflow

SHIPPED = sorted((Path(__file__).parents[2] / "workflows").glob("*.toml"))
METHOD = '[[method]]\nname = "die1va-published"\n'


def read(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8-sig")
    return read_workflow(tmp_path / "study.toml")


def test_grids_become_methods_and_paths_are_relative_to_the_file(tmp_path):
    grid = 'grid = { ranker = ["fisher", "chi2"], class_weight = ["none", "balanced"] }'
    workflow = read(tmp_path, f'data = "a.zarr"\nlabels = "b.csv"\nrepeats = 3\n{METHOD}{grid}')
    assert workflow.data == [tmp_path / "a.zarr"] and workflow.inputs.labels == tmp_path / "b.csv"
    assert workflow.design.repeats == 3 and len(workflow.methods) == 4
    assert workflow.methods[2].label == "die1va-published (ranker=chi2, class_weight=none)"
    assert workflow.methods[2].swept == {"ranker": "chi2", "class_weight": None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'data = "a"\nfold = 3\n{METHOD}', "unknown key 'fold': did you mean 'folds'"),
        (f'data = "a"\nfolds = 1\n{METHOD}', "folds = 1"),
        (f'data = "a"\nrepeats = true\n{METHOD}', "repeats = True"),
        (METHOD, "data must name"),
        ('data = "a"', r"\[\[method\]\]"),
        ('data = "a', "study.toml"),
        (r'data = "C:\Users\scans"', "single quotes"),
        (r'data = "D:\scans"', "single quotes"),
        (r'data = "plot\trees"', "single quotes"),
        (r'labels = "field\names.csv"', "single quotes"),
        (f'data = "a"\n{METHOD}{METHOD}', "method 2: .* twice"),
        (f'data = "a"\n{METHOD}folds = 3', "method 1: .* no parameter 'folds'"),
        (f'data = "a"\n{METHOD}grid = {{ n_sets = 3 }}', "grid.n_sets"),
        (f'data = "a"\n{METHOD}grid = {{ n_sets = [1, "x"] }}', "n_sets = 'x'"),
        (f'data = "a"\n{METHOD}classifier = "subprocess.Popen"', "unknown classifier"),
        (
            f'data = "a"\n{METHOD}classifier = "SVC"\nclassifier_params = {{ c = 1 }}',
            "classifier_params",
        ),
        (f'data = {{ generate = "forest", trees = 3 }}\n{METHOD}', "unknown key 'trees'"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_workflows_are_valid(path):
    assert read_workflow(path).methods


def test_waveform_has_breimans_class_means():
    X, y = waveform(30_000, 0)
    peaks = np.array([X[y == label].mean(axis=0)[[6, 10, 14]] for label in range(3)])
    assert peaks == pytest.approx(np.array([[1, 4, 4], [4, 4, 1], [3, 2, 3]]), abs=0.1)
