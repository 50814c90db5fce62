"""Any list of training and test rows, as the rounds of cross-validation that scorers can run."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from die1va_dask.errors import InputError

NEVER_TESTED = 0


class Round(NamedTuple):
    """Each fold but `NEVER_TESTED` is predicted from all the round's other rows."""

    rows: np.ndarray | None
    """None for all."""
    folds: np.ndarray

    @property
    def splits(self) -> int:
        return int(self.folds.max())


def rounds_of(splits: Iterable[tuple[Any, Any]], units: np.ndarray) -> tuple[Round, ...]:
    """Splits that train on all other rows share a round while their test rows differ.

    So k folds are one round, which a tuned member scores in one pass.
    """
    everything = np.arange(len(units))
    grouped = np.bincount(units)[units] > 1
    rounds: list[Round] = []
    for split in splits:
        train, test = (_row_numbers(part, everything) for part in split)
        if np.isin(units[test[grouped[test]]], units[train]).any():
            raise InputError("cv splits a group, or the models of one tree: use GroupKFold")
        rows = np.concatenate([train, test])
        if not np.array_equal(np.sort(rows), everything):
            rounds.append(Round(rows, np.repeat([NEVER_TESTED, 1], [len(train), len(test)])))
            continue
        if not rounds or rounds[-1].rows is not None or rounds[-1].folds[test].any():
            rounds.append(Round(None, np.full(len(units), NEVER_TESTED)))
        rounds[-1].folds[test] = rounds[-1].splits + 1
    if not rounds:
        raise InputError("cv gave no split: a generator can be used only once, so give a list")
    return tuple(rounds)


def _row_numbers(part: Any, everything: np.ndarray) -> np.ndarray:
    """From row numbers or a mask."""
    try:
        rows = everything[np.asarray(part)] if len(part) else everything[:0]
    except IndexError as error:
        raise InputError(f"cv does not fit these {len(everything)} samples: {error}") from None
    if not len(rows):
        raise InputError("cv has a split without training rows or without test rows")
    return rows
