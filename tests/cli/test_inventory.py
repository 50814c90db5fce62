"""`die1va inventory`, as a forester runs it."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

from die1va_dask import load_model, open_results, read_qsms
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from tests.inventory.test_points import read as read_points
from tests.runtime.support import KILLED, command

QUICK = ("--folds", 3, "--families", "classic")
FILES = {"trees.csv", "composition.csv", "inventory.xlsx", "inventory.html", "trees.gpkg", "model"}


@pytest.fixture(scope="module")
def plot(tmp_path_factory):
    """Sixty simulated trees. The field sheet names 42, one of them of a species of its own."""
    folder = tmp_path_factory.mktemp("plot")
    write_forest(simulate_forest(60, n_species=3, cylinders=300), folder)
    sheet = pd.read_csv(folder / "labels.csv")[:42].assign(height="tall")
    sheet.loc[41, "species"] = "yew"
    sheet.to_csv(folder / "field.csv", index=False)
    return folder


def stand(trees=240, seed=0):
    """A table of three species, which `bark` and `twigs` tell apart fairly well."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, trees, p=[0.55, 0.3, 0.15])
    height = rng.uniform(8, 30, trees)
    dbh = 100 * height / rng.normal(80, 8, trees)
    table = pd.DataFrame(
        {
            "tree_id": [f"{number:03d}" for number in range(trees)],
            "species": np.array(["beech", "oak", "ash"])[codes],
            "easting": rng.uniform(0, 100, trees) + 400_000,
            "northing": rng.uniform(0, 100, trees) + 5_600_000,
            "height_m": height,
            "DBH (cm)": dbh,
            "volume_m3": height * (dbh / 100) ** 2 * rng.normal(0.4, 0.03, trees),
            "bark": rng.normal(10 + 4 * (codes == 1)),
            "twigs": rng.normal(10 + 4 * (codes == 2)),
        }
    )
    return table.round(4)


def save(table, labelled=120):
    table.assign(species=table["species"][:labelled]).to_csv("stand.csv", index=False)
    return "stand.csv", "--id", "tree_id"


def trees_of(folder):
    table = pd.read_csv(Path(folder, "trees.csv"), dtype={"tree_id": str})
    return table.set_index("tree_id")


def composition_of(folder):
    return pd.read_csv(Path(folder, "composition.csv"), index_col="species")


def test_from_qsms_and_a_field_sheet(die1va, plot):
    out = die1va(
        "inventory", plot / "qsms", "--labels", plot / "field.csv", *QUICK, "-o", "inv"
    ).out
    assert {path.name for path in Path("inv").iterdir()} >= FILES | {"report.html"}
    trees, truth = trees_of("inv"), pd.read_csv(plot / "labels.csv", index_col="tree_id")
    sheet = pd.read_csv(plot / "field.csv", index_col="tree_id")
    assert list(trees.index[trees["named_by"] == "field"]) == list(sheet.index)
    assert (trees["final_species"][:42] == sheet["species"]).all()
    assert (trees["final_species"] == truth["species"])[42:].mean() > 0.7
    assert (trees["field_height"][:42] == "tall").all()
    [qsm] = read_qsms(plot / "qsms/sim0050.mat")
    one = trees.loc["sim0050"]
    assert one["volume"] == pytest.approx(np.sum(np.pi * qsm.radius**2 * qsm.length), rel=1e-4)
    assert [one["x"], one["y"]] == pytest.approx(qsm.position[:2], abs=1e-5)
    assert 10 < one["height"] < 30 and 0.05 < one["dbh"] < 1

    composition = composition_of("inv")
    assert composition["stems"].sum() == pytest.approx(60, abs=0.01)
    assert composition["volume"].sum() == pytest.approx(trees["volume"].sum(), abs=0.01)
    area = np.sum(np.pi / 4 * trees["dbh"] ** 2)
    assert composition["basal_area"].sum() == pytest.approx(area, abs=0.01)
    assert composition.loc["yew", ["stems", "stems_low", "field_stems"]].tolist() == [1, 1, 1]
    assert "yew" in out and "Expected accuracy" in out
    # The sizes were measured for the totals alone.
    assert "TreeHeight" not in load_model("inv/model").used_features_
    book = pd.read_excel("inv/inventory.xlsx", sheet_name=None, engine="openpyxl")
    assert book["trees"]["tree_id"].tolist() == list(trees.index)
    assert book["composition"]["stems"].tolist() == composition["stems"].tolist()


def test_totals_of_a_table_cover_the_truth(die1va):
    table = stand()
    die1va("inventory", *save(table), "-o", "inv")
    composition, trees = composition_of("inv"), trees_of("inv")
    amounts = {"stems": 1, "volume": table["volume_m3"]}
    amounts["basal_area"] = np.pi * (table["DBH (cm)"] / 200) ** 2
    for total, amount in amounts.items():
        truth = table.assign(amount=amount).groupby("species")["amount"].sum()
        low, high = (composition.loc[truth.index, f"{total}_{end}"] for end in ("low", "high"))
        assert ((low - 1e-3 <= truth) & (truth <= high + 1e-3)).all()
        assert (high - low < 0.6 * truth).all()
    np.testing.assert_allclose(trees["x"], table["easting"])
    # What the table says of a field tree is what a model that never saw it said.
    held_out = open_results("inv")["probability"].sel({"method": "die1va", "species": "oak"})
    np.testing.assert_allclose(trees["p_oak"][:120], held_out.values[0], atol=1e-5)


def test_a_wrong_field_name_is_kept_and_doubted(die1va):
    table = stand()
    clear_oak = table["bark"][:120].idxmax()
    table.loc[clear_oak, "species"] = "ash"
    out = die1va("inventory", *save(table), "-o", "inv").out
    tree = trees_of("inv").iloc[clear_oak]
    assert (tree["final_species"], tree["named_by"]) == ("ash", "field")
    assert "looks like oak" in tree["check"] and tree["probability"] < 0.1
    doubted = pd.read_excel(
        "inv/inventory.xlsx", "doubted field names", dtype=str, engine="openpyxl"
    )
    assert tree.name in doubted["tree_id"][:2].tolist() and tree.name in out


def test_a_stranger_is_unnamed_visited_first_and_counted_apart(die1va):
    table = stand()
    table.loc[200, ["bark", "twigs"]] = 40, -20
    die1va("inventory", *save(table), "-o", "inv")
    trees, composition = trees_of("inv"), composition_of("inv")
    stranger, unnamed = trees.loc["200"], trees["named_by"].isna()
    assert pd.isna(stranger["final_species"]) and stranger["check"]
    assert stranger["visit"] <= unnamed.sum()
    assert composition.loc["(unnamed)", "stems"] == pytest.approx(unnamed.sum(), abs=0.01)
    visits = trees[trees["named_by"] == "model"].dropna(subset="visit").sort_values("visit")
    assert visits["probability"].is_monotonic_increasing


def test_with_every_tree_labelled_the_totals_are_exact(die1va):
    table = stand(90)
    out = die1va("inventory", *save(table), "--folds", 2, "-o", "inv").out
    composition = composition_of("inv")
    for column in ("stems", "stems_low", "stems_high"):
        assert composition[column].to_dict() == table["species"].value_counts().to_dict()
    assert "Expected accuracy" not in out


def test_a_column_filled_in_only_with_the_species_is_not_used(die1va):
    table = stand()
    table["wood density"] = table["species"][:120].map({"beech": 0.71, "oak": 0.67, "ash": 0.69})
    out = die1va("inventory", *save(table), "--folds", 2, "-o", "inv").out
    assert "wood density" not in load_model("inv/model").used_features_
    assert "no value there: wood density" in out
    assert (trees_of("inv")["final_species"].values == table["species"])[120:].mean() > 0.85


def test_excluded_trees_are_not_counted(die1va):
    table = stand().assign(dead=["no", "no", "no", "yes"] * 60)
    table.loc[[0, 1, 2, 4, 5, 6], "dead"] = "", "NA", "n/a", "#N/A", "?", "none"
    out = die1va("inventory", *save(table), "--exclude", "dead=yes", "--folds", 2, "-o", "inv").out
    assert composition_of("inv")["stems"].sum() == pytest.approx(180, abs=0.01)
    assert "Not counted: 60 trees with dead=yes" in out
    assert "Counted, though dead is blank: 5 trees" in out


def test_several_models_of_a_tree_count_once(die1va):
    table = stand(100)
    table["species"] = table["species"][:60]
    again = table.assign(volume_m3=table["volume_m3"] * 1.1, bark=table["bark"] + 0.01)
    die1va("inventory", *save(pd.concat([table, again], ignore_index=True), 200), "-o", "inv")
    totals = composition_of("inv").sum()
    assert totals["stems"] == pytest.approx(100, abs=0.01)
    assert totals["volume"] == pytest.approx(1.05 * table["volume_m3"].sum(), abs=0.01)


def test_a_tree_under_two_ids_is_pointed_out(die1va):
    table = stand()
    table.iloc[230, 2:] = table.iloc[200, 2:]
    out = die1va("inventory", *save(table), "--folds", 2, "-o", "inv").out
    assert trees_of("inv")["same_as"].dropna().index.tolist() == ["230"]
    assert "may only repeat another" in out


def test_the_users_changes_are_never_lost(die1va):
    data = *save(stand(150), 100), "--folds", 2, "-o", "inv"
    die1va("inventory", *data)
    before, model = Path("inv/trees.csv").read_bytes(), Path("inv/model/zarr.json").stat()
    Path("inv/trees.csv").write_bytes(before + b"my note\r\n")
    assert "trees (earlier).csv" in die1va("inventory", *data).out
    assert Path("inv/trees (earlier).csv").read_bytes().endswith(b"my note\r\n")
    assert Path("inv/trees.csv").read_bytes() == before
    assert Path("inv/model/zarr.json").stat().st_mtime_ns == model.st_mtime_ns

    save(stand(150), 110)
    assert "--overwrite" in die1va("inventory", *data, status=2).err
    assert Path("inv/trees.csv").read_bytes() == before
    die1va("inventory", *data, "--overwrite")
    assert (trees_of("inv")["named_by"] == "field").sum() == 110
    assert len(list(Path("inv").glob("*earlier*"))) == 1
    refused = die1va("inventory", *data, "--labels", "inv/trees.csv", "--overwrite", status=2)
    assert "is an input" in refused.err


def test_a_killed_inventory_resumes_to_the_same_result_on_processes(die1va):
    table, *options = *save(stand(150), 100), "--folds", 3
    die1va("inventory", table, *options, "-o", "whole")
    again = "inventory", Path(table).resolve(), *options, "-o", Path("killed").resolve()
    assert command(*again, when=("Advanced", 2), do="kill").returncode == KILLED
    saved = {path: path.stat().st_mtime_ns for path in Path("killed").glob("fits/*/*.npz")}
    assert saved and not Path("killed/trees.csv").exists()
    die1va(*again, "--scheduler", "processes", "--workers", 2)
    assert saved == {path: path.stat().st_mtime_ns for path in saved}
    pd.testing.assert_frame_equal(composition_of("killed"), composition_of("whole"))
    pd.testing.assert_frame_equal(
        *(trees_of(f).drop(columns="source") for f in ("killed", "whole"))
    )


R_SCRIPT = """
read <- function(file) read.csv(file, colClasses = c(tree_id = "character"))
both <- merge(read("stand.csv"), read("inv/trees.csv"), by = "tree_id")
composition <- read.csv("inv/composition.csv")
stopifnot(abs(both$volume - both$volume_m3) < 1e-6, is.numeric(composition$stems_low))
cat(nrow(both), round(sum(composition$stems)))
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_matches_every_id(die1va, monkeypatch):
    table = stand(150)
    table.loc[[3, 4, 120, 121, 122], "tree_id"] = "1e5", "Mänty 7", "樹木9", "3-04", 'a "b", c'
    die1va("inventory", *save(table, 100), "--folds", 2, "-o", "inv")
    Path("read.R").write_text(R_SCRIPT)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    assert subprocess.check_output(["Rscript", "read.R"], text=True).split() == ["150", "150"]


def test_wytham_expects_less_of_its_small_unnamed_trees(die1va, shared):
    table = shared / "data/tables/wytham.csv"
    no_traits = "stem_count,stemlocx_m,stemlocy_m,QSM_iteration"
    die1va("inventory", table, "--id", "Tree_ID", "--ignore", no_traits, "--ratios", "-o", "inv")
    accuracy = pd.read_excel("inv/inventory.xlsx", "accuracy", engine="openpyxl")
    expected, held_out = accuracy["share"]
    assert 0.68 < expected < 0.8 and held_out > 0.83
    trees, field = trees_of("inv"), pd.read_csv(table, dtype=str, index_col="Tree_ID")["species"]
    named = field[field != "Unknown"]
    assert trees["final_species"][named.index].tolist() == named.tolist()
    assert composition_of("inv").loc["ACERCA", "stems"] == 2


@pytest.mark.parametrize("headers", [("longitude", "latitude"), ("X", "Y")])
def test_degrees_land_in_their_place_on_the_earth(die1va, headers):
    table = stand(150)
    degrees = [25.3, 61.8] + (table[["easting", "northing"]].to_numpy() % 1000) / 50_000
    table = table.drop(columns=["easting", "northing"])
    table[list(headers)] = degrees
    out = die1va("inventory", *save(table, 100), "--folds", 2, "-o", "inv").out
    _, points, system = read_points("inv/trees.gpkg")
    assert system == "EPSG:32635" and system in out
    back = Transformer.from_crs(system, "EPSG:4326", always_xy=True).transform(*points.T)
    np.testing.assert_allclose(np.transpose(back), degrees, atol=1e-7)


def test_the_sheet_places_trees_that_were_moved_to_the_origin(die1va):
    def centred(tree):
        return replace(tree, qsm=replace(tree.qsm, start=tree.qsm.start - tree.qsm.position))

    write_forest(map(centred, simulate_forest(30, n_species=2, cylinders=100)), ".")
    sheet = pd.read_csv("labels.csv")
    sheet["species"] = sheet["species"][:24]
    sheet[["x", "y"]] = np.random.default_rng(0).uniform(0, 80, (30, 2)).round(2)
    sheet.to_csv("field.csv", index=False)
    die1va("inventory", "qsms", "--labels", "field.csv", *QUICK, "-o", "inv")
    np.testing.assert_allclose(trees_of("inv")[["x", "y"]], sheet[["x", "y"]])
    np.testing.assert_allclose(read_points("inv/trees.gpkg")[1], sheet[["x", "y"]])
