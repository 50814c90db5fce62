"""Which equal rows are copies, and which are equal by chance?"""

import numpy as np
import pandas as pd

from die1va_dask.analysis.repeats.likeness import (
    CLEAR_LEAP,
    FAINT_LEAP,
    FEWEST_SETS,
    WIDE_COLUMNS,
    Neighbours,
    Ranks,
    lookalikes,
)

_CHANCE_OF_EQUALS = 0.01  # of two distinct trees having equal rows, anywhere in the table
_EXCESS_OF_EQUALS = 4  # times as many equal rows as chance gives are no chance


def copies_and_lookalikes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that are equal beyond chance, and pairs far more alike than their neighbours.

    Equal rows are not always copies: counts and presences are often equal by chance.
    """
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)  # a copy that went through text differs in its last bits
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
    kind = pd.factorize(hashes)[0]
    _, first, occurrences = np.unique(kind, return_index=True, return_counts=True)
    distinct = pd.DataFrame(values[first], dtype=float)
    distinct = distinct.loc[:, distinct.nunique() > 1]
    if distinct.empty or len(distinct) < FEWEST_SETS:
        return np.empty((0, 2), int), np.empty((0, 2), int)
    ranks = Ranks.of(distinct)
    plain = ranks.search(np.ones(distinct.shape[1], np.float32))
    alike = lookalikes(ranks, plain)
    copied = _too_fine_for_chance(distinct, occurrences > 1)
    copied |= _too_lonely_for_chance(ranks, plain, occurrences > 1)
    copied[alike] = True
    copies = np.flatnonzero(copied[kind])
    return np.column_stack([copies, first[kind[copies]]]), first[alike]


def _too_fine_for_chance(distinct: pd.DataFrame, again: np.ndarray) -> np.ndarray:
    """Which rows hold values that would not occur `again` by chance?

    Only a row's two finest values count, since columns can follow from each other.
    """
    chances = np.column_stack([_chance_of_value(column) for column in distinct.to_numpy().T])
    finest = np.sort(chances, axis=1)[:, :2]
    of_a_twin = finest.prod(axis=1) * len(distinct)
    unshared = (finest < 1).sum(axis=1)
    if _in_excess(again[unshared == 2], of_a_twin[unshared == 2]):
        return unshared > 0
    return of_a_twin * len(distinct) / 2 < _CHANCE_OF_EQUALS


def _in_excess(again: np.ndarray, chances: np.ndarray) -> bool:
    return bool(again.sum() > _EXCESS_OF_EQUALS * chances.sum() + 2)  # two prove nothing


def _chance_of_value(column: np.ndarray) -> np.ndarray:
    """The column's finest step as a share of its spread; 1 for a value that distinct rows share."""
    distinct = np.unique(column[np.isfinite(column)])
    if len(distinct) < 2:
        return np.ones(len(column))
    step = np.diff(distinct).min() / np.ptp(np.quantile(distinct, [0.25, 0.75]))
    return np.where(pd.Series(column).duplicated(keep=False) | np.isnan(column), 1, min(step, 1))


def _too_lonely_for_chance(ranks: Ranks, plain: Neighbours, again: np.ndarray) -> np.ndarray:
    """Rows that occur `again` by chance have near misses beside them. Which rows have none?"""
    gaps = ranks.gaps(plain.rows[:, 0])
    leaps = plain.distances[:, 0] / ranks.blur.mean(axis=1)
    lonely = leaps > CLEAR_LEAP
    in_excess = _in_excess(again[lonely], leaps[lonely] ** -plain.dimensions)
    return (np.count_nonzero(gaps, axis=1) >= WIDE_COLUMNS) | (in_excess & (leaps > FAINT_LEAP))
