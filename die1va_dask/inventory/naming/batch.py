"""What is off about a whole batch of trees, and the likely cause."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from die1va_dask.inventory.naming.judging import MEASURES
from die1va_dask.inventory.naming.unlike import Unlike
from die1va_dask.inventory.naming.verdicts import ATYPICAL, TOO_LITTLE, Verdicts, times
from die1va_dask.models.reading.portrait import in_words
from die1va_dask.models.trust.judge import LEAST_TYPICALITY, WITHOUT_TRUST, Trust
from die1va_dask.models.trust.proportions import FEWEST_IN_BATCH
from die1va_dask.runtime.arrays import BLOCK, read_matrix
from die1va_dask.store.model import Fitted
from die1va_dask.tables.text import counted, grouped

# A batch is off if too many of its trees are below either typicality. A batch of small trees, or of
# one species, has several times its share there, and is not off.
_TOO_MANY_BELOW = {LEAST_TYPICALITY: 0.3, 0.1: 0.6}
_ORDINARY_EXCESS = 2.5
_CHANCE = 1e-3
_CHANCE_WITHOUT_CAUSE = 1e-5  # a few trees of one rare species are strange together
_FEATURES_CITED = 3


class Batch(NamedTuple):
    warnings: list[str]
    is_strange: bool
    """Whether so many of its new trees are strange that all their names are in doubt."""


def judge_batch(
    model: Fitted,
    matrix: Any,
    first: np.ndarray,
    verdicts: Verdicts,
    new: np.ndarray,
    unlike: Unlike,
) -> Batch:
    """`first` is each tree's first row of `matrix`, and `new` masks those not trained on."""
    if model.trust is None:
        return Batch([WITHOUT_TRUST, *unlike.warnings()], is_strange=False)
    warnings = list(_unit_warnings(verdicts))
    judged = new & np.isin(verdicts.checks, ["", ATYPICAL])
    if found := _strange_batch(verdicts, judged, unlike):
        limit, cause = found
        strange = judged & (verdicts.typicality < limit)
        if cause is None:
            raw = read_matrix(matrix, first[strange][:BLOCK], slice(len(model.features)))
            cause = _unknown_cause(model, model.trust, raw)
        warnings.append(
            f"{strange.sum():,} of {judged.sum():,} new trees are less typical than "
            f"{1 - limit:.0%} of known ones, so doubt all of these names. {cause}"
        )
    lacking = verdicts.checks == TOO_LITTLE
    if len(lacking) >= FEWEST_IN_BATCH and lacking.mean() > 0.5:
        warnings.append(
            f"{lacking.sum():,} of {len(lacking):,} trees have {TOO_LITTLE}. Unless they are bare "
            "poles, columns are empty, or the tool that measured them lost their branches."
        )
    return Batch([*warnings, *unlike.warnings()], is_strange=found is not None)


def _unit_warnings(verdicts: Verdicts) -> Iterator[str]:
    if verdicts.other_units:
        faults = "; ".join(
            f"{column} is {times(factor)}" for column, factor in verdicts.other_units
        )
        yield (
            f"Against these trees' other measures, {faults}. The likely cause is another unit than "
            "in training. No name can be trusted until it is converted."
        )
        return
    by_fault = grouped(verdicts.odd_columns.values(), lambda odd: (odd.column, odd.factor > 1))
    for (column, _), shifts in by_fault.items():
        if len(shifts) >= FEWEST_IN_BATCH:
            factor = float(np.median([shift.factor for shift in shifts]))
            yield (
                f"In {counted(len(shifts), 'tree')}, {column} is {times(factor)} for the other "
                "measures. Part of the table may be in another unit (column check)."
            )


def _strange_batch(
    verdicts: Verdicts, judged: np.ndarray, unlike: Unlike
) -> tuple[float, str | None] | None:
    """The typicality that too many `judged` trees are below, and the cause if one is known."""
    for limit, too_many in _TOO_MANY_BELOW.items():
        strange = judged & (verdicts.typicality < limit)
        if strange.sum() >= max(too_many * judged.sum(), 1):
            cause = _known_cause(unlike, strange)
            by_chance = bdtrc(strange.sum() - 1, judged.sum(), _ORDINARY_EXCESS * limit)
            if by_chance < (_CHANCE if cause else _CHANCE_WITHOUT_CAUSE):
                return limit, cause
    return None


def _known_cause(unlike: Unlike, strange: np.ndarray) -> str | None:
    """From the ways in which most of the strange trees are unlike all training trees."""
    ways = [way for way, mask in unlike.flags.items() if mask[strange].mean() > 0.5]
    if "point_spacing" in ways or unlike.unusual_spacing():
        return "The likely cause is another scanner or thinning: the points' spacing differs."
    if "format" in ways:
        return "The likely cause is another tool: the files are of another format."
    if "resolution" in ways:
        return "The likely cause is another tool, or other settings: the cylinders' lengths differ."
    if sizes := [way for way in ways if way == "height" or way not in MEASURES]:
        return f"The likely cause is that no training tree is like them in {' or '.join(sizes)}."
    return None


def _unknown_cause(model: Fitted, trust: Trust, raw: np.ndarray) -> str:
    shifts = np.median(trust.scores(raw), axis=0)
    places = np.argsort(-abs(shifts), kind="stable")[:_FEATURES_CITED]
    words = in_words([model.features[place] for place in trust.scaling.columns[places]])
    traits = "; ".join(
        f"{meaning} ({'high' if shift > 0 else 'low'})"
        for (meaning, _), shift in zip(words, shifts[places], strict=True)
    )
    return (
        "They may be of a species that the model lacks, or be measured with another tool, scanner "
        f"or unit. They differ most in: {traits}."
    )
