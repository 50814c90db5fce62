"""The default beside the published method and the baselines: `workflows/baselines.toml`."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.planted import CASES, rare_species
from benchmarks.timing import SHARED, command
from die1va_dask import StudyWarning, evaluate, feature_sets, open_results

WORKFLOWS = Path(__file__).parents[1] / "workflows"
UNTOUCHED = ["Prostate-GE", "lung_small", "warpAR10P", "warpPIE10P"]
METHODS = ["die1va", "die1va-published", "random-forest", "logistic", "svm"]
_MORE_METHODS = ["compact", "single-set", "hfs", "pca", "discriminant-tree"]
_MORE_METHODS += ["filter", "sequential", "stepwise"]  # forest-elimination would take hours
SEED = 2027
_PLANTED_DRAWS = 3
NO_TRAITS = "stem_count,stemlocx_m,stemlocy_m,QSM_iteration"
WYTHAM = f"""id = "Tree_ID"
ignore = "{NO_TRAITS}"
ratios = true
"""


def run(workflow: str, *options: object, settings: str = "") -> xr.Dataset:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "study.toml"
        path.write_text(settings + (WORKFLOWS / f"{workflow}.toml").read_text())
        command("run", path, "-o", Path(folder) / "run", *options)
        return open_results(Path(folder) / "run")


def study(X: Any, y: Any = None, methods: list[str] = METHODS, **options: Any) -> xr.Dataset:
    """The design of `baselines.toml`, for data in memory."""
    with warnings.catch_warnings(action="ignore", category=StudyWarning):
        return evaluate(X, y, methods, folds=5, repeats=3, seed=SEED, **options)


def counts_table(cube: xr.Dataset) -> str:
    """The default's held-out probabilities, summed over the trees, beside the true counts."""
    summed = cube["probability"].sel({"method": "die1va"}).sum("sample").mean("repeat")
    species = cube["species"].values
    true = [np.sum(cube["true_species"].values == name) for name in species]
    rows = {"Trees": true, "Summed probabilities": summed.values.round(1)}
    return markdown(pd.DataFrame(rows, index=species).astype(str).T)


def markdown(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def tables() -> Iterator[str]:
    if not SHARED.exists():
        return
    files = sorted((SHARED / "data/wide").glob("*.mat"))
    cubes = {path.stem: run("baselines", "--data", path) for path in files}
    wide = pd.DataFrame({name: 100 * c["mean_accuracy"].to_pandas() for name, c in cubes.items()}).T
    development = wide.drop(UNTOUCHED)
    table = pd.concat([development, wide.loc[UNTOUCHED]])
    table.loc["Mean of the development data"] = development.mean()
    table.loc["Mean of the other four"] = wide.loc[UNTOUCHED].mean()
    table.loc["**Mean of all ten**"] = wide.mean()
    madelon = run("baselines", "--data", SHARED / "data/tables/madelon.mat")
    table.loc["**Madelon**"] = 100 * madelon["mean_accuracy"].values
    cube = run("baselines", "--data", SHARED / "data/tables/wytham.csv", settings=WYTHAM)
    for title, name in (
        ("accuracy", "accuracy"),
        ("balanced", "balanced_accuracy"),
        ("worst recall", "worst_recall"),
    ):
        table.loc[f"**Wytham, {title}**"] = 100 * cube[name].mean("repeat").values
    table = table.map("{:.1f}".format)
    losses = sum(c["log_loss"].mean("repeat").values for c in cubes.values()) / len(cubes)
    table.loc["Log loss, mean of all ten"] = [f"{loss:.2f}" for loss in losses]
    table.loc["Log loss, Wytham"] = [
        f"{loss:.2f}" for loss in cube["log_loss"].mean("repeat").values
    ]
    yield markdown(table)
    yield counts_table(cube)
    yield _favouring_balance()


def _favouring_balance() -> str:
    options = ["--id", "Tree_ID", "--ignore", NO_TRAITS, "--ratios", "--favour", "balanced"]
    options += ["--repeats", "3", "--seed", str(SEED)]
    with TemporaryDirectory() as folder:
        command("evaluate", SHARED / "data/tables/wytham.csv", *options, "-o", f"{folder}/run")
        cube = open_results(f"{folder}/run").sel({"method": "die1va"})
    measures = ("accuracy", "balanced_accuracy", "worst_recall")
    row = {name.replace("_", " "): f"{100 * float(cube[name].mean()):.1f}" for name in measures}
    return markdown(pd.DataFrame(row, index=["Wytham, `--favour balanced`"]))


def planted_tables() -> Iterator[str]:
    """Each case is drawn a few times. For the rare species the figure is its recall."""
    rows, methods = {}, [*METHODS, *_MORE_METHODS]
    for name, draw in CASES.items():
        figures = []
        for number in range(_PLANTED_DRAWS):
            cube = study(*draw(np.random.default_rng([SEED, number])), methods, min_trees=2)
            rare = draw is rare_species
            measure = cube["producer_accuracy"].isel(species=-1) if rare else cube["accuracy"]
            figures.append(100 * measure.mean("repeat").to_pandas())
        rows[name] = sum(figures) / len(figures)
    table = pd.DataFrame(rows).T
    more = table[_MORE_METHODS]
    best = more.max(axis=1).map("{:.1f}".format) + " (" + more.idxmax(axis=1) + ")"
    yield markdown(table[METHODS].map("{:.1f}".format).assign(**{"Best of the rest": best}))


def forest_tables() -> Iterator[str]:
    """The features that each search leaves on all rows, and its held-out accuracy."""
    rows = {}
    for data in ("waveform", "digits"):
        cube = run(f"forest-contribution-{data}", "--scheduler", "processes")
        left = feature_sets(cube).query("fold == -1")["features"].map(len)
        cells = zip(left, cube["mean_accuracy"].values, strict=True)
        rows[data] = [f"{count} ({accuracy:.1%})" for count, accuracy in cells]
    yield markdown(pd.DataFrame(rows, index=cube["method"].values).T)
