"""`~` is the home folder in every path that Python takes, and nothing in any other name."""

import pytest

import die1va_dask as d1
from die1va_dask.qsm.simulation import simulate_forest, write_forest


@pytest.fixture
def home(tmp_path, monkeypatch):
    for folder in ("home", "here"):
        (tmp_path / folder).mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "here")
    write_forest(simulate_forest(24, n_species=2, cylinders=60), tmp_path / "home")
    return tmp_path / "home"


def test_what_is_written_there_is_read_there(home):
    store = d1.extract_features("~/qsms", "~/labels.csv", store="~/store", families=["classic"])
    d1.save_features(store, "~/copy")
    assert d1.open_features("~/copy").sizes["sample"] == 24
    d1.save_model(d1.make_method("filter").fit(store), "~/model")
    assert len(d1.load_model("~/model").classes_) == 2
    cube = d1.evaluate(store, methods=["filter"], folds=2, output="~/run")
    assert d1.open_results("~/run").sizes == cube.sizes
    assert d1.read_qsms(f"~/qsms/{next((home / 'qsms').iterdir()).name}")
    assert not any(home.with_name("here").iterdir())


@pytest.mark.skipif("sys.platform == 'win32'", reason="there, every ~name is a user's folder")
def test_a_name_may_begin_with_it(home):
    (home / "labels.csv").rename("~old labels.csv")
    store = d1.extract_features("~/qsms", "~old labels.csv", families=["classic"])
    assert (store["species"] != "").all()
