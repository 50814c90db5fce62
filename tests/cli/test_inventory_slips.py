"""What an inventory does with slips and gaps in the user's data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_inventory import composition_of, save, stand, trees_of
from tests.inventory.test_points import read as read_points

TO_FOLDER = "--folds", 2, "-o", "inv"


def sheet_of(name):
    return pd.read_excel("inv/inventory.xlsx", name, engine="openpyxl")


def test_impossible_sizes_and_places_are_left_out_and_named(die1va):
    table = stand(150)
    truth = table["volume_m3"].drop(3).sum(), np.sum(np.pi * (table["DBH (cm)"].drop(5) / 200) ** 2)
    table.loc[3, "volume_m3"], table.loc[7, ["easting", "northing"]] = 9999, -9999
    table.loc[5, "DBH (cm)"] *= 10
    out = die1va("inventory", *save(table, 100), *TO_FOLDER).out
    totals = composition_of("inv").sum()
    assert (totals["volume"], totals["basal_area"]) == pytest.approx(truth, abs=0.01)
    assert "volume of 1 tree cannot be right, and is left out: 003" in out
    assert "dbh of 1 tree cannot be right, and is left out: 005" in out
    assert np.isnan(read_points("inv/trees.gpkg")[1][:, 0]).tolist() == [n == 7 for n in range(150)]


def test_trees_of_the_sheet_that_have_no_data_are_in_the_warnings(die1va):
    table = stand(150)
    table.drop(columns="species")[:140].to_csv("stand.csv", index=False)
    table[["tree_id", "species"]][50:].to_csv("field.csv", index=False)
    die1va("inventory", "stand.csv", "--id", "tree_id", "--labels", "field.csv", *TO_FOLDER)
    [warning] = [note for note in sheet_of("notes")["note"] if "no scan or row" in note]
    assert "(10): 140" in warning and warning[:20] in Path("inv/inventory.html").read_text("utf-8")


def test_a_new_category_is_checked_and_visited(die1va):
    table = stand(150)
    table["skin"] = np.where(table["bark"] > 11, "rough", "smooth")
    table.loc[[120, 130], "skin"] = "flaky"
    die1va("inventory", *save(table, 100), "--use", "skin", *TO_FOLDER)
    trees = trees_of("inv").loc[["120", "130"]]
    assert trees["check"].notna().all() and trees["visit"].notna().all()

    die1va("export", *save(table, 100), "--use", "skin", "-o", "exported.csv")
    die1va("inventory", "exported.csv", "--folds", 2, "-o", "again")
    assert (trees_of("again")["named_by"] == "model").sum() > 40


def test_the_name_of_the_last_row_is_no_species(die1va):
    table = stand(150).replace({"species": {"ash": "(unnamed)"}})
    assert "is no species" in die1va("inventory", *save(table), *TO_FOLDER, status=2).err


def test_points_that_are_no_longer_written_do_not_pass_for_current(die1va):
    table = stand(150)
    die1va("inventory", *save(table, 100), *TO_FOLDER)
    Path("inv/trees.gpkg").write_bytes(b"styled in QGIS")
    die1va("inventory", *save(table.drop(columns=["easting", "northing"]), 100), *TO_FOLDER)
    assert not Path("inv/trees.gpkg").exists()
    assert Path("inv/trees (earlier).gpkg").read_bytes() == b"styled in QGIS"


def test_another_study_does_not_replace_the_test_of_an_inventory(die1va):
    data = save(stand(150), 100)
    die1va("inventory", *data, *TO_FOLDER)
    before = Path("inv/report.html").read_bytes()
    other = "evaluate", *data, "--method", "filter", *TO_FOLDER, "--overwrite"
    assert "holds an inventory" in die1va(*other, status=2).err
    assert Path("inv/report.html").read_bytes() == before


@pytest.mark.parametrize("among_the_labelled", [True, False])
def test_groups_are_held_out_as_the_trees_to_be_named_are(die1va, among_the_labelled):
    """Each plot has one species and its own soil, which tells nothing about another plot."""
    rng = np.random.default_rng(0)
    plots = np.arange(360) % 24 if among_the_labelled else np.arange(360) // 15
    table = pd.DataFrame(rng.normal(size=(24, 40))[plots] + rng.normal(size=(360, 40)))
    table = table.add_prefix("soil_").assign(tree_id=range(360), site=plots)
    table["species"] = np.array(["beech", "oak"])[plots % 2]
    options = "--group", "site", "--method", "svm", "--folds", 4, "-o", "inv"
    die1va("inventory", *save(table, 240), *options)
    expected, held_out = sheet_of("accuracy")["share"]
    assert held_out < 0.75
    assert expected > 0.9 if among_the_labelled else expected < 0.75
