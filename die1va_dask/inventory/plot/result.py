"""What an inventory holds, ready to be written and shown."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

TOTALS = {"stems": "", "basal_area": "m²", "volume": "m³"}
"""What is summed for each species, and its unit."""
NOT_NAMED = "(unnamed)"


class Accuracy(NamedTuple):
    """A share of right names among so many trees, with its 95% interval."""

    trees: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Inventory:
    trees: pd.DataFrame
    """A row for each tree. It begins with `tree_id`, `final_species`, `named_by`, `probability`,
    `plausible`, `typicality`, `check`, `x`, `y`, `height` (m), `dbh` (m), `volume` (m³), `visit`
    and `why`. Unknown text is empty, and an unknown number is NaN."""
    composition: pd.DataFrame
    """A row for each species: `species`, `field_stems`, `model_stems`, and each of `TOTALS` that is
    known, as in `stems`, `stems_low` and `stems_high`."""
    to_visit: pd.DataFrame
    """Trees without a field name, the most useful visit first: `visit` (1, 2, …), `tree_id`,
    `reason`, and some columns of `trees`."""
    doubted: pd.DataFrame
    """Field names that held-out models doubt, the most first: `tree_id`, `field_species`,
    `field_probability`, `model_species`, `model_probability`, `x` and `y`."""
    expected: Accuracy | None
    """Of the names that the model gave; None if it gave none."""
    held_out: Accuracy
    """On the labelled trees."""
    warnings: list[str]
    notes: list[str]
    """What was counted, and which columns were taken. Both hold whole sentences."""
