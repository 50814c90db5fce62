"""The GeoPackage, read back by GDAL. The trees are made up or simulated."""

import sqlite3
import struct
from contextlib import closing

import numpy as np
import pandas as pd
import pyproj
import pytest
from pyogrio import list_layers, raw

from die1va_dask import InputError, extract_features
from die1va_dask.inventory.plot.points import has_map, write_points
from tests.clouds.test_reading import US_FOOT, geo_keys, tree, wkt, write_las
from tests.inventory.samples import CORNER, made_up

UNDEFINED_CARTESIAN = -1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "métsä trees.gpkg"


def read(path, layer="trees"):
    """The layer's table, its points (NaN for none) and its system."""
    meta, _, shapes, fields = raw.read(str(path), layer=layer)
    points = [struct.unpack("<dd", shape[5:]) if shape else (np.nan,) * 2 for shape in shapes]
    table = pd.DataFrame(dict(zip(meta["fields"], fields, strict=True)))
    return table, np.array(points), meta["crs"]


def system_ids(path):
    with closing(sqlite3.connect(path)) as database:
        return dict(database.execute("SELECT table_name, srs_id FROM gpkg_geometry_columns"))


def test_every_column_reads_back_and_no_system_is_made_up(path):
    ids = ["001", "=1+1", "'); DROP TABLE trees; --", "Ärzte 木"]
    further = {"flag": [True, False] * 2, "mixed": [1, "a", None, 2.5]}
    further["forks"] = pd.array([1, None, 3, 4], object)
    inventory, store = made_up(4, tree_id=ids, **further)
    assert write_points(inventory, store, path) == []
    table, points, _ = read(path)
    trees = inventory.trees
    assert list(table) == list(trees)
    np.testing.assert_array_equal(points, trees[["x", "y"]])
    for name in "tree_id", "final_species", "why", "flag", "dbh", "visit":
        np.testing.assert_array_equal(table[name], trees[name])
    np.testing.assert_array_equal(table["forks"], [1, np.nan, 3, 4])
    assert table["mixed"].fillna("gap").tolist() == ["1", "a", "gap", "2.5"]
    assert system_ids(path) == {"trees": UNDEFINED_CARTESIAN}


@pytest.mark.parametrize(
    ("record", "unit_of_file", "up", "code", "unit_of_system"),
    [
        (wkt("EPSG:32632"), 1, 1, 32632, 1),
        (wkt("EPSG:2193"), 1, 1, 2193, 1),  # Its first axis is the northing.
        (wkt("EPSG:2263+5703"), US_FOOT, 1, 2263, US_FOOT),
        (wkt("EPSG:26918+6360"), 1, US_FOOT, 26918, 1),
        (geo_keys({1024: 1, 3072: 2263}), US_FOOT, US_FOOT, 2263, US_FOOT),
        (geo_keys({3072: 26918, 3076: 9003}), US_FOOT, US_FOOT, 26918, 1),
        (geo_keys({1024: 1, 3072: 32767, 3076: 9002}), 0.3048, 0.3048, None, 0.3048),
        (geo_keys({3072: 1234, 3076: 9001}), 1, 1, None, 1),
    ],
)
def test_points_land_where_the_scans_are(path, record, unit_of_file, up, code, unit_of_system):
    stems = CORNER + np.array([[0, 0], [30, 10]])
    for number, stem in enumerate(stems):
        points = tree((*stem, 0)) / (unit_of_file, unit_of_file, up)
        write_las(path.with_name(f"t{number}.laz"), points, [record])
    store = extract_features(path.parent, families=["shape_size"], store=path.with_name("f.zarr"))
    inventory, _ = made_up(2, tree_id=store["tree_id"].values, x=store["x"], y=store["y"])
    sentences = write_points(inventory, store, path)
    _, points, system = read(path)
    np.testing.assert_allclose(points, stems / unit_of_system, atol=0.2, rtol=0)
    if code:
        assert (system_ids(path)["trees"], sentences) == (code, [])
    else:
        assert "only its unit" in sentences[0]
        assert pyproj.CRS(system).axis_info[0].unit_conversion_factor == unit_of_system


def test_one_system_spelled_in_several_ways_is_one_layer(path):
    grid = pyproj.CRS("EPSG:27700")
    shift = "TOWGS84[446.448,-125.157,542.06,0.15,0.247,0.842,-20.489],"
    datum = 'AUTHORITY["EPSG","6277"]'
    shifted = grid.to_wkt("WKT1_GDAL").replace(datum, shift + datum)
    spellings = ["EPSG:27700", grid.to_wkt("WKT1_ESRI"), pyproj.CRS("EPSG:7405").to_wkt(), shifted]
    assert write_points(*made_up(8, crs=spellings), path) == []
    assert system_ids(path) == {"trees": 27700}


def test_a_system_without_a_code_is_kept(path):
    own = pyproj.CRS("+proj=tmerc +lon_0=24.3 +x_0=500000 +ellps=intl +towgs84=-96,-82,-141")
    assert write_points(*made_up(8, crs=own.to_wkt("WKT1_GDAL")), path) == []
    written, given = (
        pyproj.Transformer.from_crs(system, 4326).transform(*CORNER)
        for system in (read(path)[2], own)
    )
    assert written == pytest.approx(given, abs=1e-8)


def test_different_systems_are_not_mixed(path):
    systems = ["EPSG:32633", "EPSG:32632", "EPSG:32632", "", "EPSG:32632", "EPSG:32633"]
    [sentence] = write_points(*made_up(6, crs=systems), path)
    assert "trees_2 has 2 trees in WGS 84 / UTM zone 33N" in sentence
    assert system_ids(path) == {"trees": 32632, "trees_2": 32633, "trees_3": UNDEFINED_CARTESIAN}
    assert read(path, "trees_2")[0]["tree_id"].tolist() == ["t0", "t5"]
    write_points(*made_up(6), path)
    assert list_layers(str(path))[:, 0].tolist() == ["trees"]


def test_trees_without_a_position_have_no_point(path):
    inventory, store = made_up(10)
    inventory.trees.loc[[2, 5], ["x", "y"]] = [[np.nan, np.nan], [0.1, -0.2]]
    [sentence] = write_points(inventory, store, path)
    table, points, _ = read(path)
    assert "t2, t5" in sentence
    assert table["tree_id"][np.isnan(points[:, 0])].tolist() == ["t2", "t5"]


def test_names_that_a_geopackage_would_confuse(path):
    columns = {"X": 1.5, "X_2": 2.5, "fid": 7, "GEOM": "a", "p_Oak": 0.1, "p_oak": 0.2, 'a "b"': 3}
    [sentence] = write_points(*made_up(5, **columns), path)
    assert "X is X_3, p_oak is p_oak_2" in sentence
    table, points, _ = read(path)
    names = ["X_3", "X_2", "fid", "GEOM", "p_Oak", "p_oak_2", 'a "b"']
    assert table.loc[4, names].tolist() == list(columns.values())
    assert np.isfinite(points).all()


def test_scans_that_an_earlier_version_measured(path):
    inventory, store = made_up(5)
    earlier = store.drop_vars(["crs", "picture"]).assign_attrs(origin="cloud")
    [sentence] = write_points(inventory, earlier, path)
    assert "kept no coordinate system" in sentence


def test_a_place_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write_points(*made_up(5), tmp_path / "absent" / "trees.gpkg")


def test_has_map():
    near_origin = np.random.default_rng(0).normal(0, 0.4, 60)
    assert has_map(made_up()[0])
    assert not has_map(made_up(x=np.nan)[0])
    assert not has_map(made_up(x=near_origin, y=near_origin[::-1])[0])
