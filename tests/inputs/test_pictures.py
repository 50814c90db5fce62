"""The side views that are kept in a feature store. The trees are simulated."""

from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from die1va_dask import evaluate, export_features, extract_features, open_features, save_features
from die1va_dask.inputs.pictures import picture_of_points, picture_of_qsm
from die1va_dask.inputs.sources import qsm_files
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.simulation import simulate_forest, write_forest

MAP = np.array([634_000.0, 4_881_000.0, 250.0])


def decoded(picture):
    """The metres in a pixel, and the ink from 0 to 255 with the ground in the first row."""
    metres, png = picture.split(" ")
    return float(metres), 255 - np.array(Image.open(BytesIO(b64decode(png))).convert("L"))[::-1]


@pytest.mark.parametrize("way", [(1, 0, 0), (0, 1, 0)])
@pytest.mark.parametrize("kind", ["qsm", "points"])
def test_a_pole_with_one_arm_is_drawn_to_scale_from_its_wide_side(way, kind):
    """It is 20 m tall, and its arm of 6 m leaves at 15 m."""
    start, axis, length = MAP + np.array([[0, 0, 0], [0, 0, 15]]), [(0, 0, 1), way], [20, 6]
    qsm = QSM(np.array([0.1, 0.02]), length, start, axis, parent=[-1, 0])
    along = np.linspace(0, 1, 40_000)[:, None, None]
    points = (qsm.start + along * qsm.axis * qsm.length[:, None]).transpose(1, 0, 2).reshape(-1, 3)
    metres, ink = decoded(picture_of_qsm(qsm) if kind == "qsm" else picture_of_points(points))
    assert np.array(ink.shape) * metres == pytest.approx([20, 6], abs=0.4)
    assert ink[:, :2].any(axis=1).all()
    assert ink[:, 3:].any(axis=0)[:-1].all()
    assert np.flatnonzero(ink[:, 3:].any(axis=1)) * metres == pytest.approx(15, abs=0.3)


def test_thick_wood_is_wide_and_dark():
    stump = QSM([0.5], [2.0], [MAP], [(0, 0, 1)], parent=[-1])
    metres, ink = decoded(picture_of_qsm(stump))
    assert (ink == 255).sum() * metres**2 == pytest.approx(2, rel=0.05)


def test_what_has_no_size_is_still_a_picture():
    assert decoded(picture_of_points(np.zeros((3, 3))))[1].shape == (1, 1)
    assert decoded(picture_of_qsm(QSM([0.0], [0.0], [MAP], [(0, 0, 1)], parent=[-1])))[1].size


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_forest(simulate_forest(10, n_species=2, cylinders=100), tmp_path)
    return sorted(Path("qsms").iterdir())


def test_pictures_stay_in_the_store(files):
    store = extract_features("qsms", "labels.csv", families=["classic"], store="f.zarr")
    assert "crs" not in store
    for picture, height in zip(store["picture"].values, store["height"].values, strict=True):
        metres, ink = decoded(picture)
        assert len(ink) * metres == pytest.approx(height, rel=0.15)
        assert len(picture) < 1500
    save_features(store.isel(sample=[3]), "part.zarr")
    assert open_features("part.zarr")["picture"].item() == store["picture"].values[3]
    export_features(store, "f.csv")
    assert store["picture"].values[0] not in Path("f.csv").read_text()
    assert "picture" not in evaluate(store, methods=["logistic"], folds=2, repeats=1)


def test_a_store_without_pictures_grows(files, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(qsm_files, "picture_of_qsm", lambda qsm: "")
        assert "picture" not in extract_features(files[:5], families=["classic"], store="f.zarr")
    grown = extract_features(files, families=["classic"], store="f.zarr")
    assert list(map(bool, grown["picture"].values)) == [False] * 5 + [True] * 5
