"""Whether a column is in proportion to a tree's other measures, as one in another unit is not.

A small tree is small in every column, so no column can be judged alone. In logarithms the measures
of trees lie near a plane, and another unit shifts all trees off it by one step.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_LEAST_FACTOR = 2.2  # for a batch; inches against centimetres are 2.54
_LEAST_SPREADS = 4.0
_LEAST_FACTOR_ALONE = 6.0  # for a single tree, or a column that follows no other
_FOLLOWING = 0.8  # of its own spread is left of a column that follows the others
_LEAST_SPREADS_ALONE = 8.0
_BEYOND_TRAINING = 1.5  # times the greatest shift of any training tree
FEWEST_IN_BATCH = 5
_MOST_IN_BATCH = 1000  # more would tell no more
_MOST_COLUMNS = 8  # that are named for one batch


class Shift(NamedTuple):
    column: str
    factor: float


@dataclass(frozen=True)
class Proportions:
    places: np.ndarray
    """Positive features, among those that the model reads."""
    columns: np.ndarray
    """The names of the user's columns from which they are made."""
    powers: np.ndarray
    """Columns by features: 1 for the column itself or a numerator, and -1 for a denominator."""
    mean: np.ndarray
    covariance: np.ndarray
    """Of the features' logarithms."""
    species_means: np.ndarray
    greatest: np.ndarray
    """For each column, the greatest shift of any training tree, either way."""

    def logs(self, raw: np.ndarray) -> np.ndarray:
        """Rows by its features; NaN where a value is missing or not positive."""
        values = raw[:, self.places].astype(float)
        return np.log(np.where((values > 0) & (values < np.inf), values, np.nan))

    def shifts(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows by columns: the log factor that each seems to have, and its spread among trees.

        Each row is judged by the features that it has. Where those say nothing, the shift is 0.
        """
        shifts = np.zeros((len(logs), len(self.columns)))
        spreads = np.full(shifts.shape, np.inf)
        patterns, kinds = np.unique(np.isfinite(logs), axis=0, return_inverse=True)
        for kind, known in enumerate(patterns):
            powers, rows = self.powers[:, known], kinds == kind
            pulls = np.linalg.solve(self.covariance[np.ix_(known, known)], powers.T)
            precisions = np.einsum("cf,fc->c", powers, pulls).clip(1e-12)
            shifts[rows] = (logs[rows] - self.mean)[:, known] @ pulls / precisions
            spreads[rows] = precisions**-0.5
        return shifts, spreads

    def of_trees(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the column that is grossly out of proportion, or -1, and its factor."""
        shifts, spreads = self.shifts(logs)
        worst = (abs(shifts) / spreads).argmax(axis=1)
        shift, spread = (each[np.arange(len(logs)), worst] for each in (shifts, spreads))
        limit = np.maximum(_LEAST_SPREADS_ALONE * spread, _BEYOND_TRAINING * self.greatest[worst])
        gross = abs(shift) > np.maximum(limit, np.log(_LEAST_FACTOR_ALONE))
        return np.where(gross, worst, -1), np.exp(shift.clip(-700, 700))

    def of_batch(self, logs: np.ndarray) -> list[Shift]:
        """The columns that most of these trees have in another unit, the clearest first."""
        found: list[int] = []
        if len(logs) < FEWEST_IN_BATCH:
            return []
        logs = logs[:: -(-len(logs) // _MOST_IN_BATCH)]
        mended, steps = logs, np.zeros(0)
        while len(found) < _MOST_COLUMNS and (column := self._most_shifted(mended)) is not None:
            if column in found:
                break
            found.append(column)
            steps = self._joint_steps(logs, found)
            mended = logs - steps @ self.powers[found]
        return [
            Shift(self.columns[column], float(np.exp(step)))
            for column, step in zip(found, steps, strict=True)
            if abs(step) > np.log(_LEAST_FACTOR)
        ]

    def _most_shifted(self, logs: np.ndarray) -> int | None:
        """A shift must set the batch apart from every species, since it may be all of one."""
        shifts, spreads = self.shifts(logs)
        middle, spread = _middle(shifts, spreads)
        apart = abs(middle - self.shifts(self.species_means)[0]).min(axis=0)
        # A column that follows no other, such as the elevation, may well differ at another site.
        spread_alone = (self.powers**2 / self.covariance.diagonal()).max(axis=1) ** -0.5
        least = np.where(spread < _FOLLOWING * spread_alone, _LEAST_FACTOR, _LEAST_FACTOR_ALONE)
        clear = apart > np.maximum(np.log(least), _LEAST_SPREADS * spread)
        return int(np.where(clear, abs(middle) / spread, 0).argmax()) if clear.any() else None

    def _joint_steps(self, logs: np.ndarray, columns: list[int]) -> np.ndarray:
        """One column's shift misleads the estimate of another's, so they are fitted together."""
        known = np.isfinite(logs).sum(axis=0) >= FEWEST_IN_BATCH
        whole = np.isfinite(logs[:, known]).all(axis=1)
        away = logs[:, known] - self.mean[known]
        away = away[whole] if whole.sum() >= FEWEST_IN_BATCH else np.nanmedian(away, axis=0)[None]
        powers = self.powers[np.ix_(columns, known)]
        pulls = np.linalg.solve(self.covariance[np.ix_(known, known)], powers.T)
        return np.median(away @ pulls @ np.linalg.pinv(powers @ pulls), axis=0)


def _middle(shifts: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median shift and spread, among the trees that have it, if enough do."""
    told = spreads < 1e5
    enough = told.sum(axis=0) >= FEWEST_IN_BATCH
    middle, spread = np.zeros(len(enough)), np.full(len(enough), np.inf)
    for whole, values in ((middle, shifts), (spread, spreads)):
        whole[enough] = np.nanmedian(np.where(told, values, np.nan)[:, enough], axis=0)
    return middle, spread
