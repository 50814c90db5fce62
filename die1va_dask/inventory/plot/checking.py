"""What to check in the field: the model's weakest names, and the field names that it doubts."""

import numpy as np
import pandas as pd

_WORTH_A_VISIT_BELOW = 0.8  # The probability of the model's name
_DOUBTED_BELOW = 0.2  # The held-out probability of a field name
_SHOWN_WITH_A_VISIT = ["most_probable", "plausible", "typicality", "x", "y", "height", "dbh"]


def trees_to_visit(trees: pd.DataFrame) -> pd.DataFrame:
    """The unnamed trees, those unlike any training tree, and then the weakest names.

    The least typical lead, since they may be of a species that the labels lack.
    """
    unnamed = trees[trees["named_by"] == ""].sort_values("typicality", kind="stable")
    named = trees[trees["named_by"] == "model"].sort_values("probability", kind="stable")
    is_unlike = named["check"] != ""
    unlike = named["check"][is_unlike]
    weak = named["probability"][~is_unlike & (named["probability"] < _WORTH_A_VISIT_BELOW)]
    reasons = [
        *(f"unnamed: {cause}" for cause in unnamed["check"]),
        *unlike,
        *(f"its name has a probability of {probability:.0%}" for probability in weak),
    ]
    chosen = trees.loc[[*unnamed.index, *unlike.index, *weak.index]]
    first = {
        "visit": np.arange(1, len(chosen) + 1),
        "tree_id": chosen["tree_id"],
        "reason": reasons,
    }
    return pd.DataFrame(first | dict(chosen[_SHOWN_WITH_A_VISIT].items()), chosen.index)


def doubted_names(trees: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """`held_out` has the probabilities, by species, of the trees that the model was trained on."""
    own = trees.loc[held_out.index]
    table = pd.DataFrame(
        {
            "tree_id": own["tree_id"],
            "field_species": own["final_species"],
            "field_probability": own["probability"],
            "model_species": held_out.idxmax(axis=1),
            "model_probability": held_out.max(axis=1),
            "x": own["x"],
            "y": own["y"],
        }
    )
    # A rare name is improbable for any tree, so the tree's own traits must speak against it.
    shares = own["final_species"].map(own["final_species"].value_counts(normalize=True))
    improbable = table["field_probability"] < np.minimum(_DOUBTED_BELOW, shares / 2)
    doubted = table[improbable & (table["model_species"] != table["field_species"])]
    return doubted.sort_values("field_probability", kind="stable")
