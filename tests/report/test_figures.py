import numpy as np
import pytest
from bokeh.models import ColumnDataSource

from die1va_dask import read_qsms
from die1va_dask.errors import InputError
from die1va_dask.report import figures
from die1va_dask.report.figures.style import label


def data_with(plot, column):
    [data] = [each.data for each in plot.select(ColumnDataSource) if column in each.data]
    return data


@pytest.mark.parametrize(
    ("change", "scale"),
    [(lambda x: x, np.asarray), (lambda x: 1e7 + x * 1e4, np.asarray), (lambda x: 50**x, np.log)],
    ids=["plain", "far from zero", "many orders of magnitude"],
)
def test_medians_read_rightly_against_their_panels_ticks(awkward_cube, change, scale):
    cube = awkward_cube.assign(trait_values=change(awkward_cube["trait_values"]))
    traits, species = cube["trait"].values[:2].tolist(), cube["species"].values
    plot = figures.features_figure(cube, features=traits)
    marks = data_with(plot, "mark")
    ticks = {x: float(text) for x, text in zip(marks["tick"], marks["mark"], strict=True) if x > 1}
    line = np.polynomial.Polynomial.fit(scale(list(ticks.values())), list(ticks), 1)
    values = cube["trait_values"].sel(trait=traits[1]).values
    medians = [np.median(values[cube["true_species"].values == name]) for name in species]
    drawn = data_with(plot, "median")["median"][len(species) :]
    np.testing.assert_allclose(drawn, line(scale(medians)), atol=1e-3)


@pytest.mark.parametrize(("value", "boxes"), [(3.0, 4), (np.nan, 0), (np.inf, 0)])
def test_constant_and_undefined_features(awkward_cube, value, boxes):
    cube = awkward_cube.assign(trait_values=awkward_cube["trait_values"] * 0 + value)
    plot = figures.features_figure(cube, features=cube["trait"].values[:1].tolist())
    assert list(data_with(plot, "median")["median"]) == [0.5] * boxes


def test_on_a_phone_the_same_boxes_stand_one_below_the_other(awkward_cube):
    traits = awkward_cube["trait"].values[:2].tolist()
    wide, narrow = (
        data_with(figures.features_figure(awkward_cube, features=traits, narrow=each), "median")
        for each in (False, True)
    )
    np.testing.assert_allclose(narrow["median"], np.mod(wide["median"], 1))
    assert (np.diff(narrow["y"]) > 0.99).all()


def test_a_sweep_joins_methods_that_differ_in_nothing_else(forest_cube):
    lines = data_with(figures.sweep_figure(forest_cube, "n_features", "seconds"), "ys")["ys"]
    np.testing.assert_allclose(lines, forest_cube["mean_seconds"].values[[[2, 3], [0, 1]]])


def test_a_tree_is_drawn_to_its_height(forest_cube):
    [qsm] = read_qsms(forest_cube["source"].values[5])
    data = data_with(figures.tree_figure(forest_cube, forest_cube["tree_id"].values[5]), "y1")
    assert len(data["y1"]) == len(qsm.radius)
    assert max(data["y1"]) == pytest.approx(qsm.height, rel=0.05)


def test_unknown_names_are_refused(forest_cube):
    for draw in (
        figures.confusion_figure,
        figures.features_figure,
        figures.sweep_figure,
        figures.tree_figure,
    ):
        with pytest.raises(InputError, match="'nothing'"):
            draw(forest_cube, "nothing")


def test_names_too_long_for_a_label_keep_their_ends():
    lines = label("Quercus " * 30 + "robur", width=20, lines=2).split("\n")
    assert lines == ["Quercus Quercus", "…ercus Quercus robur"]
