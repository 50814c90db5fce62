"""When `predict` does not name a tree, and whose name it keeps. Only Wytham's trees are real."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from die1va_dask import extract_features, open_features, save_features
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.simulation import SimulatedTree, simulate_forest, write_forest
from tests.inventory.measures import OF_BRANCHES, measured_trees

TOO_LITTLE = "too little structure to judge"


@pytest.fixture
def fit(die1va):
    def run(data, *options):
        if isinstance(data, pd.DataFrame):
            data.to_csv(data := "training.csv", index=False)
        die1va("fit", data, *options, "-o", "model", "--overwrite")

    return run


@pytest.fixture
def predict(die1va):
    """Gives the predictions, with empty text for empty cells, and what was printed."""

    def run(data, *options, model="model"):
        if isinstance(data, pd.DataFrame):
            data.to_csv(data := "new.csv", index=False)
        out = die1va("predict", model, data, *options, "-o", "named.csv", "--overwrite").out
        return pd.read_csv("named.csv", keep_default_na=False), " ".join(out.split())

    return run


def unlabelled(count, seed=1, species=3):
    return measured_trees(count, seed, species).drop(columns="species")


def unnamed(named):
    return (named["species"] == "").mean()


def test_an_unseen_species_is_left_unnamed_unless_asked(fit, predict):
    fit(measured_trees(150))
    new = unlabelled(120, species=4)
    named, out = predict(new)
    assert unnamed(named[3::4]) > 0.15 and unnamed(named.drop(named.index[3::4])) < 0.06
    flagged = named["typicality"] < 0.02
    assert (flagged == (named["species"] == "")).all() and "--name-anyway" in out
    assert set(named["check"][flagged]) == {"less typical than 98% of known trees"}
    assert set(named["named_by"][flagged]) == set(named["final_species"][flagged]) == {""}

    anyway, out = predict(new, "--name-anyway")
    assert (anyway["final_species"] == named["most_probable"]).all() and "Named anyway" in out
    assert anyway["check"].equals(named["check"]) and set(anyway["named_by"]) == {"model"}
    assert "a species that the model lacks" in predict(new[3::4])[1]


@pytest.mark.parametrize("options", [(), ("--ratios",), ("--method", "compact")])
def test_ordinary_batches_raise_no_alarm(fit, predict, options):
    fit(measured_trees(240), *options)
    new = unlabelled(300)
    gappy = new.mask(
        (np.random.default_rng(0).random(new.shape) < 0.05) & (new.columns != "tree_id")
    )
    for batch in (new, new[::3], new.nsmallest(90, "dbh"), new.nlargest(90, "dbh"), gappy):
        named, out = predict(batch, *(option for option in options if option == "--ratios"))
        assert unnamed(named) < 0.1 and "field" not in set(named["named_by"])
        assert "unit" not in out and "doubt" not in out
    named, out = predict(new[:1])
    assert named["final_species"].tolist() == ["ash"] and "Warning" not in out


@pytest.mark.parametrize("options", [(), ("--ratios",)])
def test_a_column_in_another_unit_is_named_and_no_tree_is(fit, predict, options):
    fit(measured_trees(150), *options)
    new = unlabelled(40)
    named, out = predict(new.assign(dbh=100 * new["dbh"]))
    assert "dbh is about 100 times too large" in out and unnamed(named) == 1
    assert set(named["check"]) == {"dbh seems to be in another unit"}

    named, out = predict(new.assign(height=new["height"] / 0.3048, volume=1000 * new["volume"]))
    assert re.search(r"height is about 3\.\d times too large", out) and unnamed(named) == 1
    assert "volume is about 1000 times too large" in out

    named, out = predict(new.assign(dbh=new["dbh"] * np.where(new.index < 6, 100, 1)))
    assert unnamed(named[:6]) == 1 and unnamed(named[6:]) < 0.1 and "In 6 trees, dbh is" in out
    assert predict(new[:1].assign(dbh=20.0))[0]["check"][0].startswith("dbh is about")


def test_treeqsms_own_column_names_are_checked_for_units(fit, predict):
    names = {"height": "TreeHeight", "volume": "TotalVolume"}
    fit(measured_trees(150).rename(columns=names))
    new = unlabelled(20)
    named, _ = predict(new.assign(volume=1000 * new["volume"]).rename(columns=names))
    assert set(named["check"]) == {"TotalVolume seems to be in another unit"}


def test_only_the_new_trees_of_a_sheet_have_another_unit(fit, predict):
    fit(old := measured_trees(150))
    new = unlabelled(170)[150:]
    named, _ = predict(pd.concat([old, new.assign(height=new["height"] / 0.3048)]))
    assert set(named["check"][150:]) == {"height seems to be in another unit"}
    assert not named["check"][:150].str.contains("unit").any()


def test_rows_without_branches_or_values_are_not_named(fit, predict):
    fit(measured_trees(150))
    new = unlabelled(20)
    new.loc[:2, OF_BRANCHES] = 0
    new.loc[3, new.columns.drop(["tree_id", "dbh"])] = np.nan
    named, _ = predict(new)
    assert set(named["check"][:4]) == {TOO_LITTLE} and unnamed(named[:4]) == 1
    assert TOO_LITTLE not in set(named["check"][4:])


def test_training_trees_keep_their_field_names_and_are_not_scored(fit, predict):
    trees = measured_trees(180)
    trees.loc[:11:3, "species"] = "oak"  # the model will take these for ash
    fit(old := trees[:150])
    named, out = predict(trees)
    assert (named["species"][:12:3] == "ash").any()
    assert (named["final_species"] == trees["species"]).all()
    assert "trained on 150 of these 180 trees" in out and "labels of 30 new trees" in out
    assert "none is scored" in predict(old)[1]

    shuffled = trees.sample(frac=1, random_state=0).round(4)
    renamed = shuffled.assign(tree_id=[f"x{number}" for number in range(180)])
    for batch in (shuffled, renamed, renamed.drop(columns="tree_id")):
        named = predict(batch.drop(columns="species"))[0].set_index(batch.index).sort_index()
        assert (named["final_species"][:150] == old["species"]).all()
        assert set(named["named_by"][:150]) == {"field"} and "field" not in set(
            named["named_by"][150:]
        )
    assert predict(old[:1].drop(columns="species"))[0]["final_species"][0] == "oak"
    assert predict(old[:1].assign(species="Elm"))[0]["final_species"][0] == "elm"


def test_only_an_unchanged_tree_is_given_its_field_name(fit, predict):
    fit(old := measured_trees(150))
    batch = pd.concat([old[:100], measured_trees(150, seed=1)[100:]]).drop(columns="species")
    batch.loc[0, "height"] *= 1.05
    by_field = predict(batch)[0]["named_by"] == "field"
    assert by_field.tolist() == [False] + [True] * 99 + [False] * 50


def test_remeasured_trees_never_take_their_neighbours_names(fit, predict):
    fit(old := measured_trees(150))
    again = old.drop(index=100, columns="species").assign(tree_id=old["tree_id"][:149].to_numpy())
    numbers = again.select_dtypes("number")
    again[numbers.columns] = numbers * np.random.default_rng(0).normal(1, 0.02, numbers.shape)
    named, _ = predict(again)
    by_field = (named["named_by"] == "field").to_numpy()
    assert (named["final_species"] == old["species"].drop(100).to_numpy())[by_field].all()
    assert (named["named_by"][100:] != "field").mean() > 0.9


def test_few_equal_values_under_another_id_are_not_one_tree(fit, predict):
    old = measured_trees(150)[["tree_id", "species", "height", "dbh", "volume"]]
    fit(old)
    twins = old[:5].drop(columns="species").assign(tree_id=list("abcde"))
    assert "field" not in set(predict(twins)[0]["named_by"])
    assert set(predict(old[:5].drop(columns="species"))[0]["named_by"]) == {"field"}


def test_a_column_that_follows_no_other_may_differ_at_another_site(fit, predict):
    elevations = np.random.default_rng(7).normal(100, 8, 150)
    fit(measured_trees(150).assign(elevation=elevations))
    assert "in another unit" not in predict(unlabelled(150).assign(elevation=2.6 * elevations))[1]


@pytest.mark.parametrize("columns", [slice(None), ["dbh", "height", "species"]])
def test_another_plot_that_is_numbered_alike_is_new(fit, predict, columns):
    old, new = (
        measured_trees(150, seed).sort_values(["species", "dbh"]).loc[:, columns] for seed in (0, 1)
    )
    ids = [f"t{number}" for number in range(150)]
    fit(old.assign(tree_id=ids))
    assert "labels of 150 trees" in predict(new.assign(tree_id=ids))[1]
    assert "labels of 1 tree" in predict(new.assign(tree_id=ids)[:1])[1]


def test_equal_rows_of_coarse_columns_are_not_one_tree(fit, predict):
    def sheet(seed):
        rng, oak = np.random.default_rng(seed), np.arange(100) < 50
        bark = np.where(rng.random(100) < np.where(oak, 0.9, 0.1), "rough", "smooth")
        columns = {"bark": bark, "stems": rng.poisson(1 + oak), "tree_id": range(100)}
        return pd.DataFrame(columns).assign(species=np.where(oak, "oak", "elm"))

    fit(sheet(0), "--use", "bark")
    named, out = predict(sheet(1))
    assert "labels of 100 trees" in out and unnamed(named) < 0.06
    assert "trained on 100 of these" in predict(sheet(0))[1]


@pytest.fixture(scope="module")
def plots(tmp_path_factory):
    """Stores of two plots with the same ids, and of the first plot's trees modelled anew."""
    folder = tmp_path_factory.mktemp("plots")
    for name, seed, cylinders in (("first", 0, 200), ("second", 1, 200), ("anew", 0, 260)):
        write_forest(
            simulate_forest(45, n_species=3, cylinders=cylinders, seed=seed), folder / name
        )
        extract_features(
            folder / name / "qsms", folder / name / "labels.csv", store=folder / f"{name}.zarr"
        )
    return folder


def pole(cylinders, height):
    lengths = np.full(cylinders, height / cylinders)
    up = np.tile([0.0, 0.0, 1.0], (cylinders, 1))
    starts = up * (lengths.cumsum() - lengths)[:, None]
    qsm = QSM(np.linspace(0.2, 0.05, cylinders), lengths, starts, up, np.arange(cylinders) - 1)
    return SimulatedTree(f"pole{cylinders}", "", qsm)


@pytest.mark.parametrize("method", ["die1va", "compact", "die1va-published"])
def test_bare_poles_are_not_named(fit, predict, plots, method):
    fit(plots / "first.zarr", "--method", method)
    write_forest([pole(count, 12 + count / 10) for count in (3, 10, 20, 40, 80)], "poles")
    named, out = predict("poles/qsms")
    assert set(named["check"]) == {TOO_LITTLE} and unnamed(named) == 1 and "bare poles" in out


def test_new_models_of_training_trees_are_known_by_their_ids(fit, predict, plots):
    fit(plots / "first.zarr")
    assert "trained on 45 of these" in predict(plots / "anew.zarr")[1]
    named, out = predict(plots / "second.zarr")
    assert "labels of 45 trees" in out and "doubt" not in out and unnamed(named) < 0.1
    # With any other sign, the file would begin with a mark that programs take for part of a name.
    assert Path("named.csv").read_bytes().isascii()


def test_a_field_column_in_another_unit(fit, predict, plots):
    def sheet(plot, scale):
        table = pd.read_csv(plots / plot / "labels.csv")
        girth = np.random.default_rng(len(plot)).normal(1, 0.1, 45) + np.arange(45) % 3 / 2
        table.assign(girth=scale * girth).to_csv("field.csv", index=False)
        return plots / f"{plot}.zarr", "--labels", "field.csv"

    fit(*sheet("first", 1), "--use", "girth")
    assert unnamed(predict(*sheet("second", 1))[0]) < 0.1
    named, _ = predict(*sheet("second", 100))
    assert set(named["check"]) == {"field:girth seems to be in another unit"}


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"format": "simpleforest"}, "another tool: the files are of another format"),
        ({"resolution": 0.01}, "another tool, or other settings"),
        ({"point_spacing": 0.1}, "another scanner"),
    ],
)
def test_a_strange_batch_gets_its_likely_cause(fit, predict, plots, changed, cause):
    """The batch has the bias of another pipeline: each feature is off by a factor of its own."""
    first, second = (
        open_features(plots / f"{name}.zarr")
        .load()
        .assign_coords(point_spacing=("sample", [0.02] * 45))
        for name in ("first", "second")
    )
    bias = np.random.default_rng(0).lognormal(0, 0.5, second.sizes["feature"])
    second["features"].values *= bias
    second = second.assign_coords({name: ("sample", [to] * 45) for name, to in changed.items()})
    save_features(first, "first.zarr")
    save_features(second, "second.zarr")
    fit("first.zarr")
    assert f"The likely cause is {cause}" in predict("second.zarr")[1]


def test_a_model_of_an_earlier_release_names_as_it_did(predict):
    shutil.unpack_archive(Path(__file__).parents[1] / "store/released/version-1.zip", "old")
    for model in Path("old/models").iterdir():
        named, out = predict("old/features.zarr", model=model)
        assert (named["species"] == named["most_probable"]).all()
        assert set(named["typicality"]) == set(named["plausible"]) == set(named["check"]) == {""}
        assert "earlier release" in out and "Optimistic if" in out


@pytest.fixture
def wytham(shared):
    """The named trees, and the 118 that are not."""
    table = pd.read_csv(shared / "data/tables/wytham.csv", index_col=0, dtype={"Tree_ID": str})
    spare = ["latin_name", "common_name", "stem_count", "stemlocx_m", "stemlocy_m", "QSM_iteration"]
    table = table.drop(columns=spare).rename(columns={"Tree_ID": "tree_id"})
    named = table["species"] != "Unknown"
    return table[named], table[~named].drop(columns="species")


@pytest.mark.parametrize("options", [(), ("--ratios",)])
def test_wythams_unnamed_trees(fit, predict, wytham, options):
    known, unknown = wytham
    fit(known, *options)
    named, out = predict(unknown)
    assert unnamed(named) < 0.12 and "doubt" not in out and "unit" not in out
    poles = named[unknown["n_leaves"].to_numpy() <= 2]
    assert len(poles) == 5 and set(poles["check"]) == {TOO_LITTLE}

    named, out = predict(unknown.assign(DBH_QSM_m=100 * unknown["DBH_QSM_m"]))
    assert "DBH_QSM_m is about 100 times too large" in out and unnamed(named) == 1

    named, out = predict(known)
    assert (named["final_species"] == known["species"].to_numpy()).all()
    assert "trained on 756 of these 758" in out and "Nothing is scored" in out


def test_wythams_oaks_when_the_model_has_seen_none(fit, predict, wytham):
    known, _ = wytham
    oak = known["species"] == "QUERRO"
    fit(known[~oak], "--ratios")
    named, out = predict(known[oak])
    assert unnamed(named) > 0.15 and named["typicality"].median() < 0.1
    assert "a species that the model lacks" in out
