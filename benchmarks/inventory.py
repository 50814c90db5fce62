"""`die1va inventory`: whether its intervals and its expected accuracy hold, and what it costs."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.accuracy import NO_TRAITS, SEED, markdown
from benchmarks.timing import SHARED, Figure, at_most, command, peak_memory
from die1va_dask.qsm.simulation import simulate_forest, write_forest

Hiding = Callable[[pd.DataFrame, np.random.Generator], np.ndarray]
TOTALS = {"stems": "stems", "volume": "tot_volume_m3"}
_RANDOM_DRAWS, _OTHER_DRAWS = 40, 6


def at_random(trees: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(len(trees)) < 0.6 * len(trees)


def mostly_thin(trees: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    thin = trees["DBH_QSM_m"].rank(pct=True) < 0.4
    return rng.random(len(trees)) < np.where(thin, 0.85, 0.1)


def mostly_short(trees: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    rank = trees["height_m"].rank(pct=True).to_numpy()
    return rng.random(len(trees)) < 0.95 * (1 - rank) ** 1.5


def beyond_a_quota(trees: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    place = trees.sample(frac=1, random_state=rng).groupby("species").cumcount()[trees.index]
    quota = np.minimum(30, 0.6 * trees.groupby("species")["species"].transform("size"))
    return (place >= quota).to_numpy()


def tables() -> Iterator[str]:
    if not SHARED.exists():
        return
    trees = pd.read_csv(SHARED / "data/tables/wytham.csv", index_col=0, dtype={"Tree_ID": str})
    trees = trees[trees["species"] != "Unknown"].drop(columns=["latin_name", "common_name"])
    ways = {
        "60% at random": (at_random, _RANDOM_DRAWS),
        "Mostly thin trees": (mostly_thin, _OTHER_DRAWS),
        "Mostly short trees": (mostly_short, _OTHER_DRAWS),
        "All but 30 of each species": (beyond_a_quota, _OTHER_DRAWS),
    }
    summary = {}
    for name, (hiding, count) in ways.items():
        draws = [_draw(trees, hiding, np.random.default_rng([SEED, n])) for n in range(count)]
        accuracy, totals = pd.DataFrame([a for a, _ in draws]), pd.concat([t for _, t in draws])
        covered = 100 * totals.filter(like="covered").mean()
        summary[name] = {"Draws": count, **(100 * accuracy.mean()).round(1), **covered.round()}
        if hiding is at_random:
            yield markdown(totals.groupby(level=0).mean().round(2))
    yield markdown(pd.DataFrame(summary).T.map("{:g}".format))


def _draw(
    trees: pd.DataFrame, hiding: Hiding, rng: np.random.Generator
) -> tuple[dict[str, float], pd.DataFrame]:
    hidden = hiding(trees, rng)
    with TemporaryDirectory() as scratch:
        table, folder = Path(scratch, "trees.csv"), Path(scratch, "inventory")
        trees.assign(species=trees["species"].mask(hidden)).to_csv(table, index=False)
        command("inventory", table, "--id", "Tree_ID", "--ignore", NO_TRAITS, "-o", folder)
        named = pd.read_csv(folder / "trees.csv")
        composition = pd.read_csv(folder / "composition.csv", index_col="species")
        expected, held_out = pd.read_excel(
            folder / "inventory.xlsx", "accuracy", engine="calamine"
        )["share"]
    right = named["final_species"] == trees["species"].to_numpy()
    real = right[named["named_by"] == "model"].mean()
    accuracy = {"On the labelled": held_out, "Expected": expected, "Real": real}
    accuracy["Mean error"] = abs(expected - real)
    return accuracy, _totals_against_truth(trees.assign(stems=1), hidden, composition)


def _totals_against_truth(
    trees: pd.DataFrame, hidden: np.ndarray, composition: pd.DataFrame
) -> pd.DataFrame:
    """For the species of 20 trees or more. The labels alone are a sample without replacement."""
    counts = trees["species"].value_counts()
    species, columns = counts.index[counts >= 20], {}
    for total, column in TOTALS.items():
        each = pd.get_dummies(trees["species"])[species].mul(trees[column], axis=0)
        ends = composition.reindex(species, fill_value=0)
        low, high, truth = ends[f"{total}_low"], ends[f"{total}_high"], each.sum()
        error = each[~hidden].std() * np.sqrt(hidden.mean() / np.sum(~hidden))
        columns[f"{total} covered"] = (low - 1e-3 <= truth) & (truth <= high + 1e-3)
        columns[f"{total} width"] = high - low
        columns[f"{total}, labels alone"] = 2 * 1.96 * len(trees) * error
    return pd.DataFrame(columns)


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        folder, labels = Path(scratch), Path(scratch, "half.csv")
        if SHARED.exists():
            seidel = SHARED / "data/seidel"
            pd.read_csv(seidel / "labels.csv")[::2].to_csv(labels, index=False)
            line = "inventory", seidel / "clouds", "--labels", labels, "-o"
            seconds = min(command(*line, folder / name) for name in ("first", "second"))
            yield at_most("The `seidel` scans, with half of their labels", seconds, 60, "s")
        write_forest(simulate_forest(7500, cylinders=300), folder)
        pd.read_csv(folder / "labels.csv")[::2].to_csv(labels, index=False)
        line = "inventory", folder / "qsms", "--labels", labels, "-o"
        gigabytes, seconds = peak_memory(*line, folder / "large")
        work = f"7,500 simulated QSMs, half of them labelled ({seconds:.0f} s)"
        yield at_most(work, gigabytes, 4, "GB")
        megabytes = (folder / "large/inventory.html").stat().st_size / 1e6
        yield Figure("... and their page", f"{megabytes:.1f} MB")
