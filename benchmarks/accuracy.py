"""The default beside the published method and the baselines: `workflows/baselines.toml`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import xarray as xr

from benchmarks.timing import SHARED, command
from die1va_dask import feature_sets, open_results

WORKFLOWS = Path(__file__).parents[1] / "workflows"
UNTOUCHED = ["Prostate-GE", "Yale", "lung_small"]
WYTHAM = """id = "Tree_ID"
ignore = "stem_count,stemlocx_m,stemlocy_m,QSM_iteration"
ratios = true
"""


def run(workflow: str, *options: object, settings: str = "") -> xr.Dataset:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "study.toml"
        path.write_text(settings + (WORKFLOWS / f"{workflow}.toml").read_text())
        command("run", path, "-o", Path(folder) / "run", *options)
        return open_results(Path(folder) / "run")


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
    table.loc["Mean of the other three"] = wide.loc[UNTOUCHED].mean()
    table.loc["**Mean of all ten**"] = wide.mean()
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


def forest_tables() -> Iterator[str]:
    """The features that each search leaves on all rows, and its held-out accuracy."""
    rows = {}
    for data in ("waveform", "digits"):
        cube = run(f"forest-contribution-{data}", "--scheduler", "processes")
        left = feature_sets(cube).query("fold == -1")["features"].map(len)
        cells = zip(left, cube["mean_accuracy"].values, strict=True)
        rows[data] = [f"{count} ({accuracy:.1%})" for count, accuracy in cells]
    yield markdown(pd.DataFrame(rows, index=cube["method"].values).T)
