"""Stems, basal area and volume of each species, with 95% intervals."""

import numpy as np
import pandas as pd

from die1va_dask.analysis.composition.forests import Forests
from die1va_dask.inventory.plot.result import NOT_NAMED
from die1va_dask.inventory.plot.sizes import basal_area

_LOW, _HIGH = 0.025, 0.975


def composition_table(
    trees: pd.DataFrame, species: list[str], labels: np.ndarray, forests: Forests
) -> pd.DataFrame:
    """`labels` are places among `species`, which begins with the model's, or -1.

    A last row has what no species is credited with: the trees that were left unnamed, and those
    that are expected to be of species too rare to train on. So each total adds up to the plot's.
    """
    names = pd.Index([*species, NOT_NAMED], name="species")
    table = pd.DataFrame(index=names)
    for namer in ("field", "model"):
        counts = trees["final_species"][trees["named_by"] == namer].value_counts()
        table[f"{namer}_stems"] = counts.reindex(names, fill_value=0)
    named = (trees["named_by"] == "model").to_numpy()[labels < 0]
    amounts = {
        "stems": pd.Series(1.0, trees.index),
        "basal_area": basal_area(trees["dbh"]),
        "volume": trees["volume"],
    }
    for total, amount in amounts.items():
        if amount.notna().any():
            each = amount.fillna(0).to_numpy()
            in_field = np.bincount(labels[labels >= 0], each[labels >= 0], len(names))
            beyond = _beyond_the_field(each[labels < 0], named, forests, len(species))
            table[[total, f"{total}_low", f"{total}_high"]] = in_field[:, None] + beyond
    has_rest = table.at[NOT_NAMED, "stems"] > 1e-6
    rows = table.iloc[:-1].sort_values("stems", ascending=False, kind="stable")
    return pd.concat([rows, table.iloc[-1:]] if has_rest else [rows]).reset_index()


def _beyond_the_field(
    amounts: np.ndarray, named: np.ndarray, forests: Forests, species: int
) -> np.ndarray:
    """Among the unlabelled trees: each species and the rest, by estimate, low and high.

    An unnamed tree may be of a species that no label has, so it counts towards the highs alone.
    """
    known = forests.chances.shape[1]
    estimate = np.zeros(species + 1)
    estimate[:known] = amounts[named] @ forests.chances[named]
    estimate[species] = max(amounts.sum() - estimate.sum(), 0)

    def drawn_totals(counted: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(draw, counted, species + 1) for draw in forests.species])

    least, most = drawn_totals(amounts * named), drawn_totals(amounts)
    least[:, species] = most[:, species] = amounts.sum() - least[:, :known].sum(axis=1)
    low = np.quantile(least, _LOW, axis=0, method="lower").clip(0)
    high = np.quantile(most, _HIGH, axis=0, method="higher")
    return np.column_stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])
