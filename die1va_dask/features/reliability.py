"""How well each feature survives when its tree is scanned or reconstructed again.

Many features describe the tool that made a model more than the tree. The table comes from
`python -m benchmarks.reliability`, which compares models of the same trees and uses no labels.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

TABLE = Path(__file__).with_name("reliability.csv.gz")


def reliability(names: Iterable[object]) -> np.ndarray:
    """From 0 to 1 for each name, and 1 for a name that is not the catalogue's.

    All are 1 unless most are the catalogue's, since a user's column may share a name by chance.
    """
    known = _table().reindex(pd.Index(names, dtype=object)).to_numpy()
    unknown = np.isnan(known)
    return np.where(unknown | (2 * unknown.sum() > len(known)), 1.0, known)


@cache
def _table() -> pd.Series:
    return pd.read_csv(TABLE, index_col="feature")["reliability"]
