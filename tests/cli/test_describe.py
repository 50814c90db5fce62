"""`describe`, the table of points, and the column `why`, as a user meets them."""

import csv

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from die1va_dask import load_model, save_model
from die1va_dask.cli.main import app

SPECIES = np.array(["=ash", "elm", "oak"])


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def forest(path, seed, trees=150, signal=2.5, noise=6):
    rng, labels = np.random.default_rng(seed), np.arange(trees) % 3
    frame = pd.DataFrame(rng.normal(size=(trees, noise))).add_prefix("noise")
    frame["=girth"] = np.exp(rng.normal(size=trees) + signal * (labels == 0))
    frame["lean"] = rng.normal(size=trees) + signal * (labels == 1)
    frame.loc[::17, "lean"] = np.nan
    frame.assign(tree_id=[f"t{n}" for n in range(trees)], species=SPECIES[labels]).to_csv(
        path, index=False
    )
    return pd.read_csv(path)


def fit(folder, n_features):
    how = "--method", "compact", "--set", f"n_features={n_features}"
    run("fit", folder / "trees.csv", *how, "-o", folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    forest(folder / "trees.csv", 0)
    return fit(folder, 2)


def name_by_lookups(rows, tree):
    taken = {"": rows[0]}
    for row in rows[1:]:
        value = tree[row["trait"].removeprefix("'")]
        if np.isnan(value) if row["range"] == "missing" else value >= float(row["from"]):
            taken[row["trait"]] = row
    return max(SPECIES, key=lambda name: sum(int(row[f"points_{name}"]) for row in taken.values()))


def test_the_written_points_name_new_trees_as_well_as_claimed(model, tmp_path):
    said = run("describe", model, "-o", tmp_path / "points.csv")
    with (tmp_path / "points.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["trait"] for row in rows} == {"", "'=girth", "lean"}
    new, loaded = forest(tmp_path / "new.csv", 1, 600), load_model(model)
    names = [name_by_lookups(rows, tree) for tree in new.to_dict("records")]
    sums = loaded.points_.sums(new[loaded.used_features_].to_numpy())
    assert names == SPECIES[sums.argmax(axis=1)].tolist()
    assert np.mean(names == new["species"]) == pytest.approx(loaded.points_.accuracy, abs=0.08)
    assert f"{loaded.points_.accuracy:.1%} of held-out trees" in said
    assert "fitted on 150 trees" in said


def test_points_on_noise_claim_no_more_than_chance(tmp_path):
    trees = forest(tmp_path / "trees.csv", 2, 90, signal=0, noise=300)
    loaded = load_model(fit(tmp_path, 10))
    named = SPECIES[loaded.points_.sums(trees[loaded.used_features_].to_numpy()).argmax(axis=1)]
    assert loaded.points_.accuracy < 0.5 < 0.7 < np.mean(named == trees["species"])


def test_the_traits_have_each_species_range(model, tmp_path):
    run("describe", model, "--traits", "-o", tmp_path / "traits.csv")
    lean = pd.read_csv(tmp_path / "traits.csv").set_index("trait").loc["lean"]
    trees = pd.read_csv(model.parent / "trees.csv").query("species == 'elm'")
    expected = trees["lean"].quantile([0.1, 0.5, 0.9]).tolist()
    assert lean[["low_elm", "typical_elm", "high_elm"]].tolist() == pytest.approx(
        expected, abs=0.01
    )


def test_why_speaks_of_each_trees_own_pair_and_stays_text(model, tmp_path):
    new = forest(tmp_path / "new.csv", 1, 180)
    new["tree_id"] = [f"t{n % 90}" for n in range(180)]  # two models of each, which often disagree
    new.to_csv(tmp_path / "new.csv", index=False)
    run("predict", model, tmp_path / "new.csv", "-o", tmp_path / "named.csv")
    named = pd.read_csv(tmp_path / "named.csv")
    assert len(named) == 90
    assert named["why"].str.startswith("'=girth: ").any()
    assert not named["why"].str.startswith("=").any()
    for tree in named[named["why"].str.contains("typical")].itertuples():
        assert f"(typical {tree.species.lstrip(chr(39))} " in tree.why
        assert f", {tree.runner_up.lstrip(chr(39))} " in tree.why


def test_a_model_without_a_portrait_says_what_it_lacks(model, tmp_path):
    old = load_model(model)
    del old.portrait_, old.points_
    save_model(old, tmp_path / "old")
    assert "fit it again" in run("describe", tmp_path / "old")
    said = run("predict", tmp_path / "old", model.parent / "trees.csv", "-o", tmp_path / "a.csv")
    assert "without each species' typical values" in said
    assert pd.read_csv(tmp_path / "a.csv")["why"].str.contains("median of all species").mean() > 0.8
