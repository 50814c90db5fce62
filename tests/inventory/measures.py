"""A table of simulated trees, whose measures grow together as real ones do."""

import numpy as np
import pandas as pd

SPECIES = ["ash", "elm", "oak", "yew"]
# A measure's value for a stem of 0.2 m, and the power of the diameter that it follows.
ALLOMETRY = {
    "dbh": (0.2, 1.0),
    "height": (16, 0.6),
    "crown_area": (18, 1.3),
    "crown_depth": (7, 0.7),
    "volume": (0.4, 2.4),
    "branch_volume": (0.1, 2.2),
    "branch_length": (200, 1.5),
    "tips": (400, 1.4),
    "forks": (300, 1.4),
    "bend": (0.3, 0.0),
}
OF_BRANCHES = ["branch_volume", "branch_length", "forks"]


def measured_trees(count: int, seed: int = 0, species: int = 3) -> pd.DataFrame:
    """The species are the same for every seed, and so are the ids."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % species
    values, powers = np.array(list(ALLOMETRY.values())).T
    habits = np.random.default_rng(7).normal(0, 0.25, (len(SPECIES), len(values)))
    logs = rng.normal(0, 0.5, (count, 1)) * powers + rng.normal(0, 0.1, (count, len(values)))
    table = pd.DataFrame(values * np.exp(logs + habits[labels]), columns=list(ALLOMETRY))
    ids = [f"t{number}" for number in range(count)]
    return table.assign(tree_id=ids, species=np.array(SPECIES)[labels])
