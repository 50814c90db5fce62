"""Joining labels to the numbered trees of plot files."""

import numpy as np
import pytest

from die1va_dask import InputError
from die1va_dask.inputs.labels.joining import identify_models
from die1va_dask.inputs.labels.plots import Plots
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
        species.notes = joined.notes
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


@pytest.mark.parametrize("word", ["T", "tree_00", "Tree-"])
def test_a_sheet_may_put_a_word_before_the_number(join, word):
    table = f"tree_id,species {word}1,ash {word}2,elm"
    assert join({"plot.laz": [1, 2, 3]}, table) == ["ash", "elm", ""]
    table = f"plot,tree_id,species 1,{word}1,ash 2,{word}1,oak 2,{word}2,elm"
    assert join({"plot1.laz": [1, 2], "plot2.laz": [1, 2]}, table) == ["ash", "", "oak", "elm"]


def test_other_letters_before_a_number_are_no_match(join):
    assert join({"plot.laz": [1, 2]}, "tree_id,species A1,ash B2,elm") == ["", ""]


def test_labels_that_list_scans_serve_for_their_qsms(join):
    table = "file,species oak.laz,oak 7.LAS,elm twice.las,ash twice.ply,fir"
    files = {"oak.csv": [""], "7.csv": [""], "twice.csv": [""], "twice_ply.csv": [""]}
    assert join(files, table) == ["oak", "elm", "", "fir"]


@pytest.mark.parametrize("files", [{"south_T1.laz": [""]}, {"south.laz": [1, 2]}])
def test_a_lone_file_of_the_south_takes_no_label_from_the_north(join, files):
    with pytest.raises(InputError, match="other plots"):
        join(files, "site,tree_id,species north,T1,ash north,T2,elm")


@pytest.mark.parametrize(
    ("file", "number", "noted"),
    [
        ("bartlett_T1.laz", "", True),
        ("bartlett.laz", 1, True),
        ("wytham_T1.laz", "", False),
        ("wytham.laz", 1, False),
        ("T1.laz", "", False),
    ],
)
def test_a_name_that_may_be_another_sites_is_noted(join, file, number, noted):
    assert join({file: [number]}, "site,tree_id,species Wytham,T1,ash") == ["ash"]
    assert any("do not hold the plot" in note for note in join.notes) == noted


@pytest.mark.parametrize("file", ["plot{}.laz", "{}.laz"])
def test_a_tree_is_not_tried_against_every_plot(join, monkeypatch, file):
    plots, tries, agree = range(1, 61), [], Plots._agree
    monkeypatch.setattr(Plots, "_agree", lambda *given: tries.append(given) or agree(*given))
    table = " ".join(f"{plot},{tree},s{plot}" for plot in plots[::2] for tree in (1, 2))
    species = join({file.format(plot): [1, 2] for plot in plots}, f"plot,tree_id,species {table}")
    assert species == [f"s{plot}" if plot % 2 else "" for plot in plots for _ in (1, 2)]
    assert len(tries) < 5 * len(species)
