"""Sizes that no tree of the stand can have, such as a diameter with a slipped decimal point.

One of them can outweigh all other trees in a total.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

_RECORDS = pd.Series({"height": 130, "dbh": 15, "volume": 2500})  # Beyond any tree ever measured
# How a factor on each measure changes the logs of height/dbh, and of volume/(dbh² × height)
_EFFECTS = pd.DataFrame({"height": [1, -1], "dbh": [-1, -2], "volume": [0, 1]})
_SPREADS = np.array([0.4, 0.5])  # Of those logs within a stand
_ODD = 6
_IMPOSSIBLE_ALONE = 20  # Where only one ratio shows it: a snag is stout, and a shrub is bulky.
_FEWEST_TREES = 5


class Slips(NamedTuple):
    """Each is trees by measures."""

    impossible: pd.DataFrame
    odd: pd.DataFrame
    """Far out of proportion and large, but not so far that no real tree could be."""


def find_slips(sizes: pd.DataFrame) -> Slips:
    """`sizes` has `height`, `dbh` and `volume`, in metres."""
    beyond_records = sizes > _RECORDS[sizes.columns]
    logs = np.log(sizes.where((sizes > 0) & ~beyond_records))
    ratios = pd.DataFrame(
        {
            "slenderness": logs["height"] - logs["dbh"],
            "form": logs["volume"] - 2 * logs["dbh"] - logs["height"],
        }
    )
    excess = (ratios - ratios.median().where(ratios.count() >= _FEWEST_TREES)).to_numpy()
    measure, factor = _likeliest_slip(excess)
    blamed = pd.DataFrame(measure[:, None] == sizes.columns.to_numpy(), sizes.index, sizes.columns)
    shown_twice = np.isfinite(excess).all(axis=1) & (measure != "volume")
    impossible = factor > np.where(shown_twice, _ODD, _IMPOSSIBLE_ALONE)
    odd = blamed.mul((factor > _ODD) & ~impossible, axis=0)
    impossible = beyond_records | blamed.mul(impossible, axis=0)
    return Slips(impossible, odd & (sizes > sizes.mask(impossible).mean()))


def _likeliest_slip(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each tree, the measure that best explains its two ratios, and by what factor it is off.

    Without a volume it could be either of the others, and the diameter is the one that is summed.
    """
    effects, scores = _EFFECTS.to_numpy() / _SPREADS[:, None], excess / _SPREADS
    products, squares = scores @ effects, np.square(effects).sum(axis=0)
    best = np.nan_to_num(products**2 / squares).argmax(axis=1)
    log_factors = (products / squares)[np.arange(len(best)), best]
    lacks_volume = np.isnan(excess[:, 1])
    measure = np.where(lacks_volume, "dbh", _EFFECTS.columns[best])
    return measure, np.exp(abs(np.where(lacks_volume, excess[:, 0], log_factors)))
