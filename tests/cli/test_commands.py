import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from die1va_dask import open_features, open_results
from die1va_dask.cli import main
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from tests import naive


@pytest.fixture(scope="module")
def plot(tmp_path_factory):
    """60 simulated trees of three species. The field table names 45 and marks 3 as dead."""
    folder = tmp_path_factory.mktemp("plot")
    write_forest(simulate_forest(60, n_species=3, cylinders=300), folder)
    table = pd.read_csv(folder / "labels.csv").assign(Dead=["Y"] * 3 + ["N"] * 57)
    table[:45].to_csv(folder / "field.csv", index=False)
    (folder / "qsms" / "broken.mat").write_bytes(b"MATLAB 5.0 MAT-file")
    return folder


def write_table(name="table.csv", seed=0):
    X, y = naive.make_table(seed, 56, 4, 2, "continuous")
    table = pd.DataFrame(X + 2 * y[:, None], columns=list("abcd"))
    table = table.assign(
        species=np.array(["=1+1", "oak"])[y], tree_id=[f"{n:03d}" for n in range(60)]
    )
    table.to_csv(name, index=False)
    return table


def test_help_loads_nothing_heavy():
    code = (
        "import sys, die1va_dask.cli.main; print({'numpy', 'dask', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_predicting_and_reporting_do_without_scikit_learn():
    modules = [
        "cli.predicting",
        "cli.viewing",
        "report.writing",
        "models.committee",
        "models.stack",
        "scoring.smooth",
    ]
    code = (
        "".join(f"import die1va_dask.{name};" for name in modules)
        + "import sys; print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_from_files_to_predictions(die1va, plot):
    out = die1va("extract", plot / "qsms", "--labels", plot / "field.csv", "-o", "f.zarr").out
    assert "broken.mat" in out and open_features("f.zarr")["features"].shape == (60, 13567)

    out = die1va("fit", "f.zarr", "--exclude", "dead=y", "-o", "model").out
    assert "15 trees: no label" in out and "3 trees: dead=y" in out

    out = die1va("predict", "model", plot / "qsms", "-o", "files.csv").out
    assert "simulated-conical, simulated-spreading, simulated-upright" in out
    named = pd.read_csv("files.csv")
    assert list(named)[:3] == ["tree_id", "species", "probability"] and len(named) == 60
    assert (named["species"] == pd.read_csv(plot / "labels.csv")["species"])[45:].mean() > 0.7

    out = die1va("predict", "model", "f.zarr", "--min-probability", 0.95, "-o", "store.csv").out
    sure = pd.read_csv("store.csv")
    assert (sure["probability"] == named["probability"]).all() and sure["Dead"][0] == "Y"
    assert (
        sure["species"].isna() == (named["species"].isna() | (sure["probability"] < 0.95))
    ).all()
    assert sure["species"].isna().any() and "labels of 3 new trees" in out
    assert "It was trained on 42 of these 60 trees" in out and "Optimistic" not in out

    options = "--exclude", "Dead=N", "--by", "Dead", "-o", "dead.csv"
    out = die1va("predict", "model", "f.zarr", *options).out
    assert len(pd.read_csv("dead.csv")) == 18 and re.search(r"Dead: Y +3 ", out)


def test_predict_flags_unlike_trees_and_scores_unseen_species(die1va, plot):
    labelled = plot / "qsms", "--labels", plot / "labels.csv"
    die1va("fit", *labelled, "--method", "die1va-published", "-o", "model")
    assert "unlike" not in die1va("predict", "model", *labelled, "-o", "same.csv").out
    write_forest(simulate_forest(8, n_species=4, cylinders=3000, seed=1), "fine")
    out = die1va(
        "predict", "model", "fine/qsms", "--labels", "fine/labels.csv", "-o", "fine.csv"
    ).out
    assert "unlike the training trees in resolution" in out
    assert "simulated-drooping (never seen)" in out
    assert pd.read_csv("fine.csv")["outside_training"].str.contains("resolution").sum() >= 6

    assert "Only QSMs" not in out
    die1va("extract", "fine/qsms", "-o", "fine.zarr")
    open_features("fine.zarr")["features"].to_pandas().to_csv("table.csv", index=False)
    assert "Only QSMs" in die1va("predict", "model", "table.csv", "-o", "rows.csv").out


def test_evaluate_prints_the_answer_and_breaks_it_down(die1va, plot):
    command = "evaluate", plot / "qsms", "--labels", plot / "field.csv", "--folds", 3, "-o", "run"
    out = die1va(*command, "--method", "die1va-published", "--by", "Dead").out
    cube = open_results("run")
    assert f"Held-out accuracy:  {cube['accuracy'].values[0, 0]:.1%} (95% interval" in out
    for part in (
        "Commonest species:  33.3%",
        "optimistic",
        "PPV",
        "Dead: Y",
        "size-only",
        "15 trees",
    ):
        assert part in out
    assert Path("run/report.html").exists()
    assert "--overwrite" in die1va(*command, "--method", "pca", status=2).err


def test_a_table_model_matches_columns_by_name(die1va):
    write_table()
    die1va("fit", "table.csv", "--ratios", "--favour", "balanced", "-o", "model")
    new = write_table("new.csv", seed=1)
    new[new.columns[::-1]].to_csv("reversed.csv", index=False)
    for name in ("new", "reversed"):
        die1va("predict", "model", f"{name}.csv", "-o", f"{name}-named.csv")
    named, again = (pd.read_csv(f"{name}-named.csv", dtype=str) for name in ("new", "reversed"))
    assert named.drop(columns="source").equals(again.drop(columns="source"))
    assert set(named["species"].dropna()) == {"'=1+1", "oak"} and named["tree_id"][7] == "007"

    new.drop(columns="c").to_csv("lacking.csv", index=False)
    assert re.search(
        r"lacks.*\bc\b", die1va("predict", "model", "lacking.csv", "-o", "x.csv", status=2).err
    )
    assert (
        "input"
        in die1va("predict", "model", "new.csv", "-o", "new.csv", "--overwrite", status=2).err
    )


def test_the_log_loss_covers_only_species_that_the_model_knows(die1va):
    write_table()
    die1va("fit", "table.csv", "--method", "logistic", "-o", "model")
    new = write_table("new.csv", seed=1)

    def scored(table):
        table.to_csv("new.csv", index=False)
        return die1va("predict", "model", "new.csv", "-o", "p.csv", "--overwrite").out

    loss = re.search(r"Log loss: +\S+(?=\n)", scored(new[:50]))[0]
    new.loc[50:, "species"] = "elm"
    assert f"{loss} (only the 50 trees of species that the model knows)" in scored(new)
    out = scored(new.assign(species="elm"))
    assert "Log loss" not in out and "No label is a species of the model" in out


def test_field_measurements_stay_numbers_and_codes_stay_text(die1va):
    table = write_table()
    die1va("fit", "table.csv", "--method", "logistic", "-o", "model")
    fields = {"slope": ["-1.5", "12", ""], "quadrat": ["1.10", "1.1", "2"]}
    table[["tree_id", "species"]][:3].assign(**fields).to_csv("field.csv", index=False)
    die1va("predict", "model", "table.csv", "--labels", "field.csv", "-o", "p.csv")
    written = pd.read_csv("p.csv", dtype=str, keep_default_na=False)[:3]
    assert list(written["slope"]) == fields["slope"]
    assert list(written["quadrat"]) == fields["quadrat"]


def test_a_workflow_sweeps_parameters_and_a_dry_run_writes_nothing(die1va):
    write_table()
    grid = 'grid = { n_sets = [1, 2], ranker = ["fisher", "chi2"] }'
    Path("w.toml").write_text(
        f'data = "table.csv"\nfolds = 2\n[[method]]\nname = "die1va-published"\n{grid}'
    )
    assert "12 fits" in die1va("run", "w.toml", "--dry-run", "-o", "run").out
    assert not Path("run").exists()
    die1va("run", "w.toml", "-o", "run")
    cube = open_results("run")
    assert cube["n_sets"].values.tolist() == [1, 1, 2, 2] and cube["ranker"].values[1] == "chi2"


@pytest.mark.parametrize(
    "args",
    [
        ["evaluate", "missing.csv", "-o", "out"],
        ["evaluate", "table.csv", "--folds", "1", "-o", "out"],
        ["evaluate", "table.csv", "--method", "magic", "-o", "out"],
        ["evaluate", "table.csv", "--by", "nothing", "-o", "out"],
        ["evaluate", "table.csv", "--workers", "0", "-o", "out"],
        ["evaluate", "table.csv", "-o", "."],
        ["fit", "table.csv", "--method", "size-only", "-o", "out"],
        ["predict", "table.csv", "table.csv", "-o", "out"],
        ["extract", "table.csv", "-o", "out"],
        ["run", "missing.toml", "-o", "out"],
        ["report", "."],
        ["watch", "."],
        ["explain", "TreeHieght"],
    ],
    ids=" ".join,
)
def test_bad_input_gives_one_line_and_leaves_nothing(die1va, args):
    write_table()
    error = die1va(*args, status=2).err.splitlines()
    assert error[-1].startswith("Error: ") and len(error) <= 2
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_explain(die1va):
    assert "Unit: m" in die1va("explain", "TreeHeight").out


def test_a_stability_that_cannot_be_computed_is_said_in_words(die1va):
    write_table()
    out = die1va("evaluate", "table.csv", "--method", "filter", "--folds", 2, "-o", "run").out
    assert "(stability unknown)" in out and "nan" not in out  # all four features are always chosen


def test_wildcards_reach_the_command_on_windows_too(die1va, monkeypatch):
    """There typer, and not the shell, would expand them."""
    asked = {}
    monkeypatch.setattr(main, "app", lambda **options: asked.update(options) or sys.exit(0))
    die1va("explain", "Rel_*")
    assert asked == {"windows_expand_args": False}


@pytest.mark.skipif(sys.platform == "win32", reason="makes a symbolic link")
def test_a_path_that_was_skipped_is_named(die1va):
    write_forest(simulate_forest(2, cylinders=60), "plot")
    Path("plot/qsms/gone.mat").symlink_to("nowhere.mat")
    out = die1va("extract", "plot/qsms", "-o", "f.zarr").out
    assert re.search(r"Left out .*gone\.mat: it is a link", out)
    assert len(open_features("f.zarr").attrs["failures"]) == 1
