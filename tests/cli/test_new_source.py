"""A new kind of source is one class and one line. This one measures simulated lists of heights."""

from pathlib import Path

import numpy as np
import pandas as pd

from die1va_dask import open_features, open_results
from die1va_dask.inputs.sources import registry
from die1va_dask.inputs.sources.interface import Measured, MeasuredSource, Sample, problem_with


class HeightLists(MeasuredSource):
    origin = "heights"
    noun = "height list"

    def recognises(self, given):
        return bool(self.files(given))

    def files(self, given):
        return [file for file in given.found.files if file.suffix == ".xyz"]

    def features(self):
        return {"mean": "profile", "spread": "profile", "top": "extent"}

    def measure(self, files, columns):
        measured = Measured()
        for path in files:
            try:
                z = np.loadtxt(path)
            except ValueError as error:
                measured.failures.append(problem_with(path, error))
                continue
            measured.rows.append(np.array([z.mean(), z.std(), z.max()])[columns])
            measured.samples.append(Sample(str(path), "heights", height=z.max()))
        return measured


def test_every_command_takes_a_new_source(die1va, monkeypatch):
    monkeypatch.setattr(
        registry, "SOURCES", [registry.SOURCES[0], HeightLists(), *registry.SOURCES[1:]]
    )
    rng = np.random.default_rng(0)
    species = {f"tree{n:02}": ("simulated-low", "simulated-high")[n % 2] for n in range(30)}
    heights = {
        tree: rng.normal(10 + 9 * (n % 2), 1 + 3 * (n % 2), 200) for n, tree in enumerate(species)
    }
    Path("scans").mkdir()
    for tree, z in heights.items():
        np.savetxt(f"scans/{tree}.xyz", z)
    Path("scans/broken.xyz").write_text("no numbers")
    pd.Series(species, name="species").rename_axis("tree_id").to_csv("labels.csv")
    labels = "--labels", "labels.csv"

    die1va("extract", "scans/tree0*", *labels, "-o", "f.zarr")
    assert "broken.xyz" in die1va("extract", "scans", *labels, "-o", "f.zarr").out
    store = open_features("f.zarr")
    assert store.attrs["origin"] == "heights"
    assert dict(zip(store["tree_id"].values, store["species"].values, strict=True)) == species
    assert store["features"].values[:, 2].tolist() == [z.max() for z in heights.values()]

    die1va("evaluate", "scans", *labels, "--method", "filter", "--folds", 3, "-o", "run")
    assert open_results("run")["mean_accuracy"].item() == 1
    assert "3 features: 3 measured from the trees" in Path("run/report.html").read_text("utf-8")

    die1va("fit", "f.zarr", "-o", "model")
    die1va("predict", "model", "scans", "-o", "all.csv")
    assert pd.read_csv("all.csv", index_col="tree_id")["species"].to_dict() == species
    die1va("predict", "model", "scans/tree07.xyz", "-o", "one.csv")
    assert pd.read_csv("one.csv")["species"].tolist() == ["simulated-high"]
