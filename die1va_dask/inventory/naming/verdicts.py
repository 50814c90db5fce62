"""For each tree: how typical it is, what it may be, and any cause to leave it unnamed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from die1va_dask.analysis.metrics import pool
from die1va_dask.inventory.naming.judging import Judged, tree_means
from die1va_dask.models.reading.portrait import number
from die1va_dask.models.trust.judge import LEAST_TYPICALITY, Findings, Trust, most_probable_first
from die1va_dask.models.trust.proportions import Shift
from die1va_dask.store.model import Fitted
from die1va_dask.tables.text import listing

TOO_LITTLE = "too little structure to judge"
ATYPICAL = f"less typical than {1 - LEAST_TYPICALITY:.0%} of known trees"
_DIGITS = 4
_NEAR_A_POWER = 0.15  # in powers of ten


class Verdicts(NamedTuple):
    typicality: np.ndarray
    plausible: list[np.ndarray]
    """Each tree's class codes, the most probable first."""
    checks: np.ndarray
    """The cause in plain words, or nothing."""
    other_units: list[Shift]
    """The columns that the new trees seem to have in another unit."""
    odd_columns: dict[int, Shift]
    """For a tree with a column grossly out of proportion, that column."""


def verdicts_of(
    model: Fitted, judged: Judged, trees: np.ndarray, probabilities: np.ndarray, new: np.ndarray
) -> Verdicts:
    """`trees` holds each sample's tree code, and `new` masks the trees not trained on."""
    count, trust, findings = len(probabilities), model.trust, judged.findings
    checks = np.full(count, "", object)
    if trust is None or findings is None:
        checks[tree_means(judged.any_defined, trees) == 0] = TOO_LITTLE
        return Verdicts(np.full(count, np.nan), [np.zeros(0, int)] * count, checks, [], {})

    # A failed model of a tree counts only if most of its models failed.
    unjudged = tree_means(findings.unjudged, trees) > 0.5
    sound = tree_means(~findings.unjudged, trees).clip(0.5)
    typicality = np.where(unjudged, 0, tree_means(findings.typicality, trees) / sound)
    typicality = typicality.round(_DIGITS)
    checks[typicality < LEAST_TYPICALITY] = ATYPICAL
    odd_columns = _odd_columns(trust, findings, trees, unjudged)
    for tree, shift in odd_columns.items():
        checks[tree] = f"{shift.column} is {times(shift.factor)} for its other measures"
    if other_units := _other_units(trust, findings, trees, new):
        columns = listing(shift.column for shift in other_units)
        checks[new] = f"{columns} {'seem' if other_units[1:] else 'seems'} to be in another unit"
    checks[unjudged & (tree_means(findings.lacks_structure, trees) >= 0.5)] = TOO_LITTLE

    resemblance = pool(findings.resemblance, trees)
    plausible = trust.plausible(probabilities, resemblance, unjudged | (new & bool(other_units)))
    orders = most_probable_first(plausible, probabilities)
    return Verdicts(typicality, orders, checks, other_units, odd_columns)


def _odd_columns(
    trust: Trust, findings: Findings, trees: np.ndarray, unjudged: np.ndarray
) -> dict[int, Shift]:
    if trust.proportions is None:
        return {}
    rows = np.flatnonzero((findings.odd_column >= 0) & ~findings.lacks_structure & unjudged[trees])
    names = trust.proportions.columns[findings.odd_column[rows]]
    return dict(
        zip(trees[rows].tolist(), map(Shift, names, findings.odd_factor[rows]), strict=True)
    )


def _other_units(
    trust: Trust, findings: Findings, trees: np.ndarray, new: np.ndarray
) -> list[Shift]:
    """From one model of each new tree."""
    if trust.proportions is None:
        return []
    rows = np.flatnonzero(~findings.lacks_structure & new[trees])
    return trust.proportions.of_batch(findings.logs[rows[~pd.Index(trees[rows]).duplicated()]])


def times(factor: float) -> str:
    """As in "about 100 times too large". Most units differ by a power of ten."""
    power = abs(np.log10(factor))
    rough = 10.0 ** round(power) if abs(power - round(power)) < _NEAR_A_POWER else 10**power
    return f"about {number(float(f'{rough:.2g}'))} times too {'large' if factor > 1 else 'small'}"
