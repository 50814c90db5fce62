"""Row numbers, ids, plots and coordinates stay out of the features, and measures stay in."""

import numpy as np
import pandas as pd
import pytest

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import coordinate_pair, identifier_columns
from die1va_dask.inputs.columns.positions import positions_by_value
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.tables.reading import read_table
from die1va_dask.tables.table import Wanted

ROWS = 90
RNG = np.random.default_rng(0)
SMALL_NUMBERS = RNG.integers(1, 9, ROWS).astype(float)
DECIMALS = RNG.normal(20, 4, ROWS)
IDENTIFIERS = """FID OBJECTID OBJECTID_1 TreeNo Tree# tag Plot_ID plotnum subplot stand site
censusID id_arbre Baumnummer N°arbre easting X_UTM UTM_N utm32_x POINT_X lat decimalLatitude
stemlocx_m Rechtswert QSM_iteration"""
MEASURES = """crown_x_width stem_count num_stem n_leaves site_index stand_age plot_area max_x
branch_number point_number centroid x N n_pos local_n long X1 height_m"""


def found(**columns):
    names = list(columns)
    values = np.column_stack(list(columns.values())).astype(float)
    return [names[column] for column in identifier_columns(names, values)]


@pytest.mark.parametrize("name", IDENTIFIERS.split())
def test_by_name(name):
    assert found(**{name: SMALL_NUMBERS}) == [name]


@pytest.mark.parametrize("name", MEASURES.split())
def test_names_of_measures(name):
    assert found(**{name: SMALL_NUMBERS}) == []


def test_a_name_with_two_meanings_goes_by_its_values():
    assert found(stem=DECIMALS, index=DECIMALS, NO=DECIMALS) == []
    assert found(**{f"site_{n}": SMALL_NUMBERS for n in range(20)}) == []


@pytest.mark.parametrize(
    "values",
    [
        np.arange(ROWS) + 4001,
        np.arange(ROWS)[::-1] * 10,
        np.cumsum(RNG.integers(1, 8, ROWS)),
        np.concatenate([np.arange(1, size + 1) for size in (30, 1, 12, 47)]),
        np.concatenate([np.sort(RNG.choice(50, 30, replace=False)) for _ in range(3)]),
        np.arange(ROWS) // 30 * 1000 + np.arange(ROWS) % 30,
        RNG.permutation(ROWS),
        np.arange(ROWS) // 10,
        np.repeat([7, 2, 31, 9, 4], [10, 25, 15, 22, 18]),
        np.where(np.arange(ROWS) % 9, np.arange(ROWS), np.nan),
        RNG.uniform(5_734_000, 5_734_300, ROWS),
    ],
)
def test_by_value(values):
    assert found(height=DECIMALS, a=values, count=SMALL_NUMBERS) == ["a"]


def test_degrees_and_distant_sites_by_value():
    latitude, longitude = 51.77 + DECIMALS / 1e4, -1.33 + SMALL_NUMBERS / 1e3
    assert found(h=DECIMALS, a=latitude, b=longitude) == ["a", "b"]
    assert found(a=3e5 + 4e4 * SMALL_NUMBERS, b=5.7e6 + 1e3 * DECIMALS, h=DECIMALS) == ["a", "b"]


def test_sorted_measures_are_no_counters():
    rng = np.random.default_rng(1)
    measures = [
        np.sort(rng.lognormal(np.log(size), 0.5, ROWS)).round(digits)
        for size in (3, 30, 300, 30_000, 3_000_000)
        for digits in (0, 2)
        for _ in range(20)
    ]
    assert [found(m=values) for values in measures] == [[]] * len(measures)


def test_a_counter_amid_a_wide_table():
    values = np.random.default_rng(2).poisson(300, (40, 20_000)).astype(float)
    values[:, 7000] = np.arange(40)
    assert list(identifier_columns([f"X{n}" for n in range(20_000)], values)) == [7000]


@pytest.mark.parametrize(
    ("names", "pair"),
    [
        ("POINT_Y h POINT_X", ("POINT_X", "POINT_Y")),
        ("lat long", ("long", "lat")),
        ("x y z lx ly", ("x", "y")),
        ("x y easting northing", None),
        ("crown_x_width crown_y_width", None),
    ],
)
def test_coordinate_pair(names, pair):
    assert coordinate_pair(names.split()) == pair


@pytest.fixture
def table(tmp_path):
    columns = {
        "FID": np.arange(ROWS),
        "plot": np.arange(ROWS) // 30,
        "tag": [f"{n}{'b' * (n % 9 == 0)}" for n in range(ROWS)],
        "POINT_X": 4e5 + DECIMALS,
        "POINT_Y": 5e6 + DECIMALS,
        "height": DECIMALS,
        "stems": SMALL_NUMBERS,
        "species": np.repeat(["ash", "elm", "oak"], 30),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_they_travel_as_fields_and_get_no_ratios(table):
    dataset = load_data(table, InputOptions(ratios=True))
    assert list(dataset.feature.values) == ["height", "stems", "height/stems"]
    assert list(dataset.field.values) == ["FID", "plot", "tag", "POINT_X", "POINT_Y"]
    np.testing.assert_allclose(dataset.fields.sel(field="POINT_X").astype(float), 4e5 + DECIMALS)
    assert "Not features (named like an id; see --use): FID, tag" in dataset.notes


def test_use_keeps_them(table):
    dataset = load_data(table, InputOptions(use="fid,POINT_Y"))
    assert list(dataset.feature.values) == ["FID", "POINT_Y", "height", "stems"]
    for options in ({"use": "depth"}, {"use": "species"}, {"use": "FID", "ignore": "FID"}):
        with pytest.raises(InputError, match=options["use"]):
            load_data(table, InputOptions(**options))


def test_a_model_that_uses_one_still_finds_it(table):
    dataset = load_data(table, InputOptions(), features=["FID", "plot/height"], need_labels=False)
    expected = np.c_[np.arange(ROWS), np.arange(ROWS) // 30 / DECIMALS]
    np.testing.assert_allclose(dataset.features, expected)


def test_no_real_measure_is_left_out(shared):
    wytham = "Tree_ID stemlocx_m stemlocy_m QSM_iteration"
    expected = {
        "wytham.csv": wytham,
        "wytham-ten-models.csv.gz": wytham,
        "OneHectarePlot.xlsx": "Tree_ID x y censusID tag stemtag plotnum subplot lx ly TLS_ID_v2",
    }
    for path in [*(shared / "data/tables").iterdir(), *(shared / "data/wide").iterdir()]:
        table = read_table(path, Wanted(("tree_id", "species")))
        numeric = np.flatnonzero(np.isfinite(table.values).any(axis=0))
        columns = [column for column in numeric if table.names[column] not in ("", "Y")]
        names = [table.names[column] for column in columns]
        left_out = [names[c] for c in identifier_columns(names, table.values[:, columns])]
        assert left_out == expected.get(path.name, "").split()


def test_what_was_left_out_is_recorded(table):
    dataset = load_data(table, InputOptions(id="tag", group="plot", ignore="POINT_Y"))
    expected = {"FID": "named like an id", "POINT_X": "named like a coordinate"}
    assert dataset.attrs["identifier_columns"] == expected


def test_crown_radii_by_the_compass_are_no_coordinates():
    assert found(N=DECIMALS, E=DECIMALS) == ["N", "E"]
    assert found(N=DECIMALS, E=DECIMALS, S=DECIMALS, W=DECIMALS) == []


def test_a_measure_that_the_models_of_a_tree_share_is_no_plot():
    runs = np.repeat([312, 180, 455, 97, 260, 388], 3)
    assert found(dbh_mm=runs, stand_age=runs, unit=runs) == ["unit"]


def test_positions_from_columns_whose_names_say_nothing():
    metres = np.random.default_rng(0).uniform(0, 500, (ROWS, 2))
    grid = metres + np.array([4e5, 5e6])
    degrees = metres[:, ::-1] / 111_320 * [1, 2] + [60, 25]  # at 60° north
    for places in (grid, degrees):
        cells = np.column_stack([["oak"] * ROWS, places.astype(str)]).astype(object)
        positions = positions_by_value(cells)
        np.testing.assert_allclose(positions - positions[0], metres - metres[0], atol=0.5)
        assert np.isnan(positions_by_value(cells[:, :2])).all()
    assert np.isnan(positions_by_value(np.empty((ROWS, 0), object))).all()
