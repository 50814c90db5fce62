"""Joining labels to the numbered trees of plot files."""

import numpy as np
import pytest

from die1va_dask import InputError
from die1va_dask.inputs.labels.joining import identify_models
from die1va_dask.inputs.options import InputOptions
from die1va_dask.store.features import FEATURE_STORE

NUMBERED = "plot,tree_id,species 1,1,ash 1,2,elm 2,1,oak 2,3,fir"
NAMED = "plot,tree_id,species north,1,ash north,2,elm"


@pytest.fixture
def join(tmp_path):
    def species(files, table):
        trees = [(f"/scans/{file}", str(n)) for file, numbers in files.items() for n in numbers]
        sources, numbers = zip(*trees, strict=True)
        places = dict.fromkeys(("x", "y"), 5.0 * np.arange(len(trees)))
        arrays = {"source": sources, "name_in_file": numbers, "height": [20.0] * len(trees)}
        (path := tmp_path / "field.csv").write_text(table.replace(" ", "\n"))
        models = FEATURE_STORE.build(arrays | places, {"notes": []})
        joined = identify_models(models, InputOptions(labels=path).read_labels(), None)
        assert len(set(joined["tree_id"].values)) == len(trees)
        return joined["species"].values.tolist()

    return species


@pytest.mark.parametrize("file", ["plot.laz", "plot_2023.laz", "17.laz", "tree_plot_1.pts"])
def test_a_plots_name_is_no_id(join, file):
    table = "treeID,species 1,ash 2,elm 17,oak"
    assert join({file: [1, 2, 17, 18]}, table) == ["ash", "elm", "oak", ""]


@pytest.mark.parametrize(
    ("files", "table", "expected"),
    [
        ({"plot2.laz": [1, 2, 3]}, NUMBERED, ["oak", "", "fir"]),
        ({"Plot_01_2021.laz": [2, 3], "Plot_03_2021.laz": [1, 2]}, NUMBERED, ["elm", "", "", ""]),
        ({"north.laz": [1, 9], "west.laz": [2, 5]}, NAMED, ["ash", "", "", ""]),
        ({"north.laz": [1, 9], "west.laz": [1]}, NAMED.replace("h,", "h.laz,", 1), ["ash", "", ""]),
        ({"plot.laz": [1, 2]}, "plot,tree_id,species 5,1,ash 5,2,elm", ["ash", "elm"]),
        ({"P1.laz": [1, 2], "P2.laz": [1]}, "tree_id,species P1,ash P2,elm", ["", "", ""]),
        (
            {"P1.laz": [1, 2], "P2.laz": [1]},
            "tree_id,species P1_2,ash P2_1,elm",
            ["", "ash", "elm"],
        ),
    ],
)
def test_no_tree_takes_a_label_from_another_plot(join, files, table, expected):
    assert join(files, table) == expected


def test_plots_that_cannot_be_told_apart_are_refused(join):
    for one, other in (("north.laz", "west.laz"), ("plot1.laz", "plot2.laz")):
        with pytest.raises(InputError, match="a column plot"):
            join({one: [1, 2], other: [1, 3]}, "tree_id,species 1,ash 2,elm")
    with pytest.raises(InputError, match="put its plot in its name"):
        join({"scan.laz": [1, 2]}, NUMBERED)
