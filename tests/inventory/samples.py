"""Made-up inventories, with the parts of a feature store that showing them needs."""

import numpy as np
import pandas as pd

from die1va_dask.inputs.pictures import picture_of_qsm
from die1va_dask.inventory.plot.result import Accuracy, Inventory
from die1va_dask.qsm.simulation import simulate_forest
from die1va_dask.store.features import FEATURE_STORE

CORNER = np.array([634_000.0, 4_881_000.0])
SPECIES = ["Acer pseudoplatanus", "Fraxinus excelsior", "Quercus robur", "Corylus avellana"]
_PICTURES = 7


def made_up(count=60, species=SPECIES, crs="", **columns):
    """An inventory and its store. Of ten trees, five have field names and one has no name."""
    trees = _trees(count, species).assign(**columns)
    labelled = trees[trees["named_by"] == "field"]
    visits = trees.dropna(subset="visit").sort_values("visit")
    doubted = labelled.iloc[::7][["tree_id", "x", "y"]].assign(
        field_species=labelled["final_species"],
        field_probability=0.03,
        model_species=species[-1],
        model_probability=0.91,
    )
    inventory = Inventory(
        trees=trees,
        composition=_composition(trees),
        to_visit=visits[["visit", "tree_id"]].assign(reason="A large tree with an unsure name."),
        doubted=doubted,
        expected=Accuracy(int((trees["named_by"] == "model").sum()), 0.74, 0.66, 0.81),
        held_out=Accuracy(len(labelled), 0.85, 0.82, 0.88),
        warnings=["The trees without field names are smaller than those with them."],
        notes=["Each tree's dbh is from the column 'D', in cm."],
    )
    forest = simulate_forest(_PICTURES, cylinders=300)
    pictures = np.resize([picture_of_qsm(tree.qsm) for tree in forest], count)
    arrays = {"tree_id": trees["tree_id"], "picture": pictures, "crs": np.resize(crs, count)}
    # In another order than the inventory's
    return inventory, FEATURE_STORE.build(arrays, {}).isel(sample=slice(None, None, -1))


def _trees(count, species):
    rng, rows = np.random.default_rng(0), np.arange(count)
    shares = 1 / np.arange(1, len(species) + 1)
    names = rng.choice(species, count, p=shares / shares.sum())
    names[: len(species)] = species[:count]
    named_by = np.resize(["field"] * 5 + ["model"] * 4 + [""], count)
    x, y = (CORNER + rng.random((count, 2)) * [7, 4] * np.sqrt(count)).T
    dbh = rng.lognormal(-1.5, 0.6, count)
    ranks = pd.Series(-dbh).where(named_by != "field").rank()
    return pd.DataFrame(
        {
            "tree_id": [f"t{row}" for row in rows],
            "final_species": np.where(named_by == "", "", names),
            "named_by": named_by,
            "probability": rng.uniform(0.4, 1, count),
            "plausible": [f"{name}; {species[0]}" for name in names],
            "typicality": rng.random(count),
            "check": np.where(named_by == "", "unlike the known trees", ""),
            "x": x,
            "y": y,
            "height": 35 * np.sqrt(dbh) * rng.uniform(0.8, 1.2, count),
            "dbh": dbh,
            "volume": 10 * dbh**2.3,
            "visit": ranks,
            "why": [f"Its branches rise at {row}°, against 61° in {species[0]}." for row in rows],
        }
    )


def _composition(trees):
    named = trees[trees["final_species"] != ""]
    parts = {
        "field_stems": named["named_by"] == "field",
        "model_stems": named["named_by"] == "model",
        "stems": 1.1,
        "basal_area": np.pi * named["dbh"] ** 2 / 4,
        "volume": named["volume"],
    }
    table = pd.DataFrame(parts).groupby(named["final_species"].rename("species")).sum(min_count=1)
    table = table.dropna(axis=1, how="all").sort_values("stems", ascending=False)
    for total in table.columns[2:]:
        table[f"{total}_low"], table[f"{total}_high"] = 0.85 * table[total], 1.2 * table[total]
    return table.reset_index()
