import numpy as np
import pytest
import xarray as xr
import zarr

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.feature_table import read_feature_table
from die1va_dask.inputs.labels.reading import Roles
from die1va_dask.store import features
from die1va_dask.store.features import open_features, save_features, write_features
from die1va_dask.store.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[[], ["b"]], ids=["no fields", "fields"])
def dataset(tmp_path, request):
    text = "id,species,a,b,c\n007,Mänty,1,2,\n2,,0,0,0\n3,Ash,5,6,7\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return read_feature_table(tmp_path / "t.csv", Roles(), ignore=request.param)


def write(dataset, path):
    write_features(dataset.drop_vars("features"), path, lambda band: dataset.features.values[band])


@pytest.mark.parametrize("band_rows", [2, 512])
def test_round_trip(band_rows, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "BAND_ROWS", band_rows)
    write(dataset, tmp_path / "å b.zarr")
    opened = open_features(tmp_path / "å b.zarr")
    xr.testing.assert_identical(opened, dataset)
    assert opened.features.species.dtype == object
    plain = xr.open_zarr(tmp_path / "å b.zarr", consolidated=False)
    np.testing.assert_array_equal(plain.features, dataset.features)


def test_a_part_can_be_saved_also_over_its_whole(dataset, tmp_path):
    write(dataset, tmp_path / "s")
    part = open_features(tmp_path / "s").isel(sample=[1])
    with pytest.raises(InputError, match="--overwrite"):
        save_features(part, tmp_path / "s")
    save_features(part, tmp_path / "s", overwrite=True)
    xr.testing.assert_identical(open_features(tmp_path / "s"), dataset.isel(sample=[1]))


def test_a_half_copied_store_can_be_replaced(dataset, tmp_path):
    write(dataset, tmp_path / "s")
    (tmp_path / "s" / "zarr.json").unlink()
    save_features(dataset, tmp_path / "s", overwrite=True)
    xr.testing.assert_identical(open_features(tmp_path / "s"), dataset)


def test_other_stores_are_refused(dataset, tmp_path):
    write(dataset, tmp_path / "s")
    with pytest.raises(InputError, match="is a feature store, not a model"):
        Schema("model", 1, ()).open(tmp_path / "s")
    with pytest.raises(InputError, match="is not a feature store"):
        open_features(tmp_path / "t.csv")
    del zarr.open_group(tmp_path / "s")["species"]
    with pytest.raises(InputError, match="is damaged: species/"):
        open_features(tmp_path / "s")
    zarr.open_group(tmp_path / "s").attrs["format_version"] = 2
    with pytest.raises(InputError, match="upgrade"):
        open_features(tmp_path / "s")
