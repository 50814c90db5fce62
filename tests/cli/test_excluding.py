"""Leaving rows and columns out, alike in every command. The trees are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from die1va_dask import extract_features, load_model
from die1va_dask.qsm.simulation import simulate_forest, write_forest


@pytest.mark.parametrize("width", [3, 150])
def test_rules_may_overlap_and_name_any_column_of_a_table(die1va, width):
    rows = np.arange(40)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, width))).add_prefix("trait")
    table = table.assign(species=np.where(rows % 2, "ash", "elm"), tree_id=[f"t{n}" for n in rows])
    table[["trait0", "trait1", "species"]].to_csv("train.csv", index=False)
    table.assign(dead=np.where(rows < 6, "Y", "N"), lean=np.where(rows < 3, 1.5, 0.25)).to_csv(
        "all.csv", index=False, float_format="%.2f"
    )
    die1va("fit", "train.csv", "--method", "filter", "-o", "model")

    rules = "--exclude", "dead=y", "--exclude", "Lean=1.5"
    out = die1va("predict", "model", "all.csv", *rules, "-o", "named.csv").out
    assert "Left out 6 samples: dead=y\nLeft out 0 samples: Lean=1.5" in out
    assert pd.read_csv("named.csv")["tree_id"].tolist() == [f"t{n}" for n in rows[6:]]
    assert (
        "Left out: 6 trees" in die1va("fit", "all.csv", *rules, "--method", "filter", "-o", "m").out
    )

    for *command, output in (["fit", "other"], ["predict", "model", "other.csv"]):
        both = "--exclude", "dead=y", "--exclude", "dead=n"
        assert "leaves no tree" in die1va(*command, "all.csv", *both, "-o", output, status=None).err


@pytest.mark.parametrize("data", ["f.zarr", "qsms"])
def test_a_rule_may_name_a_feature_that_the_model_does_not_read(die1va, data):
    write_forest(simulate_forest(12, n_species=2, cylinders=60), Path())
    store = extract_features("qsms", "labels.csv", store="f.zarr")
    die1va("fit", "f.zarr", "--method", "size-only", "-o", "model")
    assert "NumberBranches" not in load_model("model").used_features_
    branches = store["features"].sel(feature="NumberBranches").values
    rule = f"numberbranches={branches[0]:g}"
    die1va("predict", "model", data, "-o", "all.csv")
    die1va("predict", "model", data, "--exclude", rule, "-o", "some.csv")
    expected = pd.read_csv("all.csv")[branches != branches[0]].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("some.csv"), expected)


def test_columns_taken_for_ids_are_named_once(die1va):
    rows = np.arange(40)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3))).add_prefix("trait")
    table.assign(species=np.where(rows % 2, "ash", "elm"), plot_no=rows // 10).to_csv(
        "t.csv", index=False
    )
    for command in ("fit", "evaluate"):
        result = die1va(command, "t.csv", "--method", "filter", "-o", command)
        assert (result.out + result.err).count("plot_no") == 1
        assert "can pass for species: 'plot_no' (named like a plot)" in result.out
