"""Stores that a release wrote open, whole, in every later one. Never regenerate these files.

They hold simulated trees. `expected.npz` has what the release itself read and predicted.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from die1va_dask import feature_sets, load_model, open_features, open_results
from die1va_dask.report.writing import write_report


@pytest.fixture(
    scope="module",
    params=sorted(Path(__file__).parent.glob("released/*.zip")),
    ids=lambda p: p.stem,
)
def release(request, tmp_path_factory):
    shutil.unpack_archive(request.param, folder := tmp_path_factory.mktemp("release"))
    with np.load(folder / "expected.npz") as expected:
        return folder, dict(expected)


def test_feature_store(release):
    folder, expected = release
    store = open_features(folder / "features.zarr")
    np.testing.assert_array_equal(store["features"], expected["features"])
    assert store["species"].values.tolist() == expected["species"].tolist()


def test_results_cube(release):
    folder, expected = release
    cube = open_results(folder / "run")
    np.testing.assert_array_equal(cube["probability"], expected["probability"])
    assert set(feature_sets(cube)["method"]) == {"die1va-published"}
    assert write_report(cube, folder / "run").stat().st_size


def test_models(release):
    folder, expected = release
    store, paths = open_features(folder / "features.zarr"), sorted(folder.glob("models/*"))
    assert paths
    for path in paths:
        assert load_model(path).predict_proba(store) == pytest.approx(expected[path.name], abs=1e-5)


def test_the_released_default_is_checked_in_both_of_its_votes(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released/clouds-0.3.0.zip", tmp_path)
    model = load_model(tmp_path / "models/die1va")
    margins = model.ensemble_.hear(model.used_values(open_features(tmp_path / "features.zarr")))[1]
    familiar = margins[-1] >= model.ensemble_.tally.least_nearness
    assert 0 < familiar.mean() < 1


@pytest.mark.parametrize("name", ["die1va", "compact", "pca"])
def test_released_models_keep_their_trust_and_importances(name, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released/trust-0.4.0.zip", tmp_path)
    model, store = load_model(tmp_path / "models" / name), open_features(tmp_path / "features.zarr")
    with np.load(tmp_path / "expected.npz") as expected:
        assert model.typicality(store) == pytest.approx(expected[f"{name} typicality"], abs=1e-4)
        assert list(map("|".join, model.plausible(store))) == list(expected[f"{name} plausible"])
        assert (model.feature_importances_ == expected[f"{name} importances"]).all()


def test_models_from_before_normal_scores_had_open_tails(tmp_path):
    """Many of these rows lie beyond the training range."""
    shutil.unpack_archive(Path(__file__).parent / "released/models/closed-tails.zip", tmp_path)
    with np.load(tmp_path / "expected.npz") as expected:
        for name in ("default", "logistic"):
            probabilities = load_model(tmp_path / name).predict_proba(expected["X"])
            assert probabilities == pytest.approx(expected[name], abs=1e-6)
