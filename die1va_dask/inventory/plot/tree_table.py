"""The inventory's row for each tree."""

import numpy as np
import pandas as pd

FIRST_COLUMNS = (
    *("tree_id", "final_species", "named_by", "probability", "plausible", "typicality", "check"),
    *("x", "y", "height", "dbh", "volume", "visit", "why"),
)
# Of `predict`'s columns, these only repeat others, or tell of the fit on all trees.
_SPARE = ["species", "label", "runner_up", "runner_up_probability", "votes", "voters"]
_DECIMALS = 6  # A sapling's volume is a few ten-thousandths of a cubic metre.


def tree_table(
    predicted: pd.DataFrame, measured: pd.DataFrame, held_out: pd.DataFrame
) -> pd.DataFrame:
    """A column of the user's gives way to one of ours, as `height` becomes `field_height`.

    `held_out` has the probabilities, by species, of the trees that the model was trained on.
    """
    taken = {*measured, "visit"} & set(predicted)
    trees = predicted.rename(columns={name: _free_name(name, predicted) for name in taken})
    trees = trees.join(measured.round(_DECIMALS))
    _speak_of_field_trees_as_held_out(trees, held_out.round(_DECIMALS))
    return trees.drop(columns=_SPARE)


def in_order(trees: pd.DataFrame) -> pd.DataFrame:
    return trees[list(dict.fromkeys([*FIRST_COLUMNS, *trees]))]


def _free_name(name: str, table: pd.DataFrame) -> str:
    while name in table:
        name = f"field_{name}"
    return name


def _speak_of_field_trees_as_held_out(trees: pd.DataFrame, held_out: pd.DataFrame) -> None:
    """What a model says of its own training trees is no evidence, so that gives way."""
    in_field = trees["named_by"] == "field"
    explained = trees["most_probable"].copy()
    trees.loc[in_field, ["plausible", "check"]] = ""
    trees.loc[in_field, "probability"] = np.nan
    rows, chances = held_out.index, held_out.to_numpy()
    trees.loc[rows, "typicality"] = np.nan
    trees.loc[rows, [f"p_{name}" for name in held_out]] = chances
    trees.loc[rows, "most_probable"] = held_out.idxmax(axis=1)
    own = held_out.columns.get_indexer(trees.loc[rows, "final_species"])
    trees.loc[rows, "probability"] = chances[np.arange(len(rows)), own]
    upheld = (explained == trees["final_species"]) & (trees["most_probable"] == explained)
    trees.loc[in_field & ~upheld, "why"] = ""
