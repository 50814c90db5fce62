"""Each file of a store, a model and a run is lost, cut and partly zeroed in turn.

The command then gives the right output or refuses in one line. The trees are simulated.
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from die1va_dask import InputError, load_model, open_features, open_results
from die1va_dask.features import catalogue
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from tests.runtime.support import assert_same

RELEASED = Path(__file__).parents[1] / "store" / "released" / "version-1.zip"
LEAST_ZEROED = 1024
"""A disk loses whole sectors. Our checksums see any change, but those of version 0.1.0 are none."""


def damages(folder, rng, kinds=("lost", "cut", "zeroed"), pattern="*"):
    """Do each kind of damage to each file, and mend it again before the next."""
    for file in sorted(path for path in folder.rglob(pattern) if path.is_file()):
        for kind in kinds:
            with damaged(file, kind, rng):
                yield f"{file.relative_to(folder)} {kind}"


@contextmanager
def damaged(file, kind, rng):
    whole = file.read_bytes()
    if kind == "lost":
        file.unlink()
    elif kind == "cut":
        file.write_bytes(whole[: rng.integers(max(len(whole), 1))])
    else:
        size = min(len(whole), max(len(whole) // 4, LEAST_ZEROED))
        start = rng.integers(len(whole) - size + 1)
        file.write_bytes(whole[:start] + bytes(size) + whole[start + size :])
    yield
    file.write_bytes(whole)


def is_refusal(result):
    return result.status == 2 and result.err.startswith("Error: ") and result.err.count("\n") == 1


@pytest.fixture
def plot(die1va):
    write_forest(simulate_forest(12, n_species=2, cylinders=60), "plot")
    return "plot/qsms", "--labels", "plot/labels.csv"


@pytest.mark.parametrize("victim", ["model", "f.zarr"])
def test_a_damaged_model_or_store_never_changes_a_prediction(victim, die1va, plot):
    die1va("extract", *plot, "-o", "f.zarr")
    die1va("fit", "f.zarr", "--method", "filter", "-o", "model")
    command = "predict", "model", "f.zarr", "-o", "p.csv", "--overwrite"
    die1va(*command)
    right, refused = Path("p.csv").read_bytes(), 0
    for case in damages(Path(victim), np.random.default_rng(0)):
        result = die1va(*command, status=None)
        assert result.status == 0 or (is_refusal(result) and "is damaged" in result.err), case
        assert Path("p.csv").read_bytes() == right, case
        refused += bool(result.status)
    assert refused > 20


@pytest.fixture
def run(die1va, plot):
    command = "evaluate", *plot, "--method", "size-only", "--folds", 2, "-o", "run"
    die1va(*command)
    return command, open_results("run")


def test_a_damaged_cube_is_refused(run):
    for _ in damages(Path("run/results.zarr"), np.random.default_rng(1)):
        with pytest.raises(InputError, match="is damaged"):
            open_results("run")
    xr.testing.assert_identical(open_results("run"), run[1])


def test_a_damaged_run_is_finished_rightly(run, die1va):
    """The two stores are checked file by file above, so a few of their files stand for all."""
    command, right = run
    rng, tables = np.random.default_rng(2), Path("run/tables/trees.csv").read_bytes()
    files = sorted(path for path in Path("run").rglob("*") if path.is_file())
    in_stores = [file for file in files if ".zarr" in str(file.parent)]
    chosen = [file for file in files if file not in in_stores or file.parent.suffix == ".zarr"]
    shutil.copytree("run", "whole")
    for kind in ("lost", "cut", "zeroed"):
        for file in [*chosen, *rng.choice(in_stores, 2)]:
            shutil.rmtree("run")
            shutil.copytree("whole", "run")
            damaged(file, kind, rng).__enter__()
            result = die1va(*command, status=None)
            if not is_refusal(result):
                assert result.status == 0, (file, kind, result.err)
                assert_same(open_results("run"), right)
                assert Path("run/tables/trees.csv").read_bytes() == tables


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(RELEASED, tmp_path / "released")
    return tmp_path / "released"


def test_a_released_model_and_store_get_every_check_that_they_allow(released):
    store, model = released / "features.zarr", min(released.glob("models/*"))

    def predict():
        dataset = open_features(store)
        return load_model(model).predict_proba(dataset), dataset["species"].values.tolist()

    right, rng, refused = predict(), np.random.default_rng(3), 0
    for folder in (model, store):
        for case in damages(folder, rng):
            try:
                probabilities, species = predict()
            except InputError as error:
                assert "is damaged" in str(error), case
                refused += 1
            else:
                assert (probabilities == right[0]).all() and species == right[1], case
    assert refused > 80


def test_a_later_catalogue_opens_old_models_and_an_earlier_one_refuses_new(released, monkeypatch):
    store, model = released / "features.zarr", min(released.glob("models/*"))
    right = load_model(model).predict(open_features(store))
    monkeypatch.setattr(catalogue, "CATALOGUE_VERSION", 2)
    assert (load_model(model).predict(open_features(store)) == right).all()
    monkeypatch.setattr(catalogue, "CATALOGUE_VERSION", 0)
    with pytest.raises(InputError, match="upgrade"):
        load_model(model)
