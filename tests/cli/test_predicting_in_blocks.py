"""`predict` works a block of rows at a time. The trees are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

from die1va_dask import extract_features, load_model
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.runtime import arrays
from die1va_dask.tables import writing


def test_blocks_give_the_probabilities_of_the_whole(die1va, monkeypatch):
    write_forest(simulate_forest(12, n_species=2, cylinders=60), Path())
    store = extract_features("qsms", "labels.csv", store="f.zarr")
    die1va("fit", "f.zarr", "--method", "filter", "-o", "model")
    monkeypatch.setattr(arrays, "BLOCK", 5)
    monkeypatch.setattr(writing, "_TEXT_ROWS", 5)
    die1va("predict", "model", "f.zarr", "-o", "named.csv")
    named = pd.read_csv("named.csv")
    assert named["tree_id"].tolist() == store["tree_id"].values.tolist()
    expected = load_model("model").predict_proba(store)
    np.testing.assert_allclose(named.filter(regex="^p_"), expected, atol=1e-6)
