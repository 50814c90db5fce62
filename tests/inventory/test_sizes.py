"""Heights, diameters and volumes from a table's columns, whatever their names and units."""

import numpy as np
import pandas as pd
import pytest

from die1va_dask import InputError
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inventory.plot.sizes import basal_area, tree_sizes
from die1va_dask.inventory.plot.slips import find_slips

HEIGHT = np.array([12.5, 18.25, 24.5, 9.75, 30.5, 21.125])
DBH = HEIGHT / [80, 70, 60, 110, 55, 75]
VOLUME = 0.5 * np.pi / 4 * DBH**2 * HEIGHT


@pytest.fixture
def sizes_of(tmp_path):
    def read(columns, ignore=(), hints=(), **asked):
        table = pd.DataFrame({"species": list("aabbab"), "bark": [3, 1, 4, 1, 5, 9.5], **columns})
        table.to_csv(tmp_path / "trees.csv", index=False)
        dataset = load_data([tmp_path / "trees.csv"], InputOptions(ignore=ignore))
        return tree_sizes(dataset, asked, hints)

    return read


@pytest.mark.parametrize(
    ("names", "factors"),
    [
        (("height_m", "DBH_QSM_m", "tot_volume_m3"), (1, 1, 1)),
        (("Height", "DBH", "Volume"), (1, 100, 1)),
        (("Tree height (m)", "DBH [mm]", "Volume (dm³)"), (1, 1000, 1000)),
        (("H", "d1.3", "vol"), (100, 1000, 1000)),
        (("TreeHeight", "DBHcyl", "TotalVolume"), (1, 1, 1000)),
        (("ht_ft", "dbh_in", "volume ft3"), (1 / 0.3048, 1 / 0.0254, 1 / 0.3048**3)),
        (("Höhe in m", "BHD in cm", "Volumen"), (1, 100, 1)),
    ],
)
def test_names_and_units(sizes_of, names, factors):
    truth = np.column_stack([HEIGHT, DBH, VOLUME])
    parts = {"Vol_D0_25mm_m3": VOLUME / 9, "crown_height": HEIGHT / 2}
    sizes = sizes_of(dict(zip(names, (truth * factors).T, strict=True)) | parts)
    assert sizes.values.to_numpy() == pytest.approx(truth)
    assert not sizes.warnings


def test_a_column_that_is_no_feature_still_counts(sizes_of):
    sizes = sizes_of({"height": HEIGHT, "dbh": DBH}, ignore="dbh")
    assert sizes.values["dbh"].to_numpy() == pytest.approx(DBH)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"height": HEIGHT, "dbh_m": DBH * 100}, "'dbh_m' cannot be in m"),
        ({"height": HEIGHT / 0.3048, "dbh": DBH / 0.0254}, "no unit that its values make clear"),
        ({"dbh": DBH * 300}, "no unit that its values make clear"),
        ({"dbh_tls": DBH, "dbh_field": DBH * 1.01}, "could be dbh_tls, dbh_field"),
        ({"height_ft": HEIGHT / 0.3048, "dbh": DBH / 0.0254}, "'height_ft' is not metric"),
        ({"height": HEIGHT * 10, "dbh": DBH * 100}, "no unit that its values make clear"),
        ({"height": HEIGHT}, "no column is named like it"),
    ],
)
def test_a_doubtful_diameter_is_not_guessed(sizes_of, columns, cause):
    sizes = sizes_of(columns)
    assert sizes.values["dbh"].isna().all()
    assert any(cause in warning and "--dbh" in warning for warning in sizes.warnings)


def test_the_user_settles_it(sizes_of):
    columns = {"dbh_tls": DBH, "dbh_field": DBH * 2, "girth/pi": DBH * 100}
    for settled in (sizes_of(columns, hints=["dbh_tls"]), sizes_of(columns, dbh="Girth/pi:cm")):
        assert settled.values["dbh"].to_numpy() == pytest.approx(DBH)
    with pytest.raises(InputError, match="unit must be one of"):
        sizes_of(columns, dbh="dbh_tls:yards")
    with pytest.raises(InputError, match="no column 'dhb'"):
        sizes_of(columns, dbh="dhb")


def test_a_code_for_a_gap_is_no_size(sizes_of):
    sizes = sizes_of({"height": HEIGHT, "dbh": np.r_[-999, 0, DBH[2:]]})
    assert sizes.values["dbh"].isna().tolist() == [True, True, False, False, False, False]


def test_a_girth_is_not_taken_for_a_diameter(sizes_of):
    sizes = sizes_of({"height": HEIGHT, "Girth (cm)": 100 * np.pi * DBH}, dbh="Girth (cm)")
    assert sizes.values["dbh"].to_numpy() == pytest.approx(DBH)


def real_trees(count=200):
    rng = np.random.default_rng(0)
    height = rng.uniform(5, 35, count)
    dbh = height / rng.lognormal(np.log(80), 0.2, count)
    volume = basal_area(dbh) * height * rng.lognormal(np.log(0.7), 0.2, count)
    return pd.DataFrame({"height": height, "dbh": dbh, "volume": volume})


@pytest.mark.parametrize(
    ("measure", "factor"),
    [("dbh", 10), ("dbh", 0.1), ("dbh", 100), ("height", 10), ("volume", 1000), ("volume", 1e-3)],
)
def test_a_slip_is_found_in_its_own_measure(measure, factor):
    sizes = real_trees()
    sizes.loc[:29, measure] *= factor
    impossible = find_slips(sizes).impossible
    assert impossible.sum().sum() == impossible[measure][:30].sum() >= 29


def test_a_snag_is_counted():
    sizes = real_trees()
    sizes.loc[0] = 5, 0.6, 1.2
    slips = find_slips(sizes)
    assert not (slips.impossible | slips.odd).any(axis=None)
    # Without its volume, it could as well be a slip.
    slips = find_slips(sizes.assign(volume=np.nan))
    assert not slips.impossible.any(axis=None)
    assert slips.odd.sum(axis=None) == slips.odd.loc[0, "dbh"] == 1
