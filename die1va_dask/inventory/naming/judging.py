"""Reading the features, a block of rows at a time, and keeping what the model says of them."""

from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from dask.system import CPU_COUNT

from die1va_dask.analysis.metrics import pool
from die1va_dask.models.reading.reasons import Explainer, Reasons, leading_pair
from die1va_dask.models.trust.judge import Findings
from die1va_dask.preparation.scaling import many_undefined
from die1va_dask.runtime.arrays import read_matrix, row_slices
from die1va_dask.store.model import Fitted

MEASURES = ("resolution", "height", "point_spacing")
_MOST_THREADS = 4  # each holds a block of rows, so more would let memory grow with the forest


def needed_features(model: Fitted) -> list[str]:
    """What the voters read, and the size columns whose training range is known."""
    return list(dict.fromkeys([*map(str, model.features), *size_features(model)]))


def size_features(model: Fitted) -> list[str]:
    return [name for name in model.provenance["ranges"] if name not in MEASURES]


class Judged(NamedTuple):
    """All that naming needs of the features, per sample. It is far narrower than they are."""

    probabilities: np.ndarray
    votes: np.ndarray
    any_defined: np.ndarray
    many_undefined: np.ndarray
    sizes: np.ndarray
    """Samples by `size_features`."""
    reasons: Reasons
    """For each sample's own leading pair."""
    findings: Findings | None
    prints: np.ndarray | None
    telling: np.ndarray | None
    """Each is None from a model of an earlier release."""


def judge(model: Fitted, explainer: Explainer, matrix: Any, workers: int | None) -> Judged:
    """A task for each block of rows, on this machine, which alone need see the store."""
    needed = needed_features(model)
    sizes = [needed.index(name) for name in size_features(model)]

    def judge_block(rows: slice) -> Judged:
        block = read_matrix(matrix, rows, slice(len(needed)))
        raw = block[:, : len(model.features)]
        gaps = np.isfinite(raw).any(axis=1), many_undefined(raw)
        probabilities, votes = model.ensemble.judge(raw)
        reasons = explainer.reasons(raw, leading_pair(probabilities))
        findings = model.trust.examine(raw) if model.trust else None
        roster = model.roster
        prints = (roster.prints_of(raw), roster.are_telling(raw)) if roster else (None, None)
        return Judged(probabilities, votes, *gaps, block[:, sizes], reasons, findings, *prints)

    tasks = map(dask.delayed(judge_block, name="predict"), row_slices(len(matrix)))
    threads = min(workers or CPU_COUNT, _MOST_THREADS)
    return _joined(dask.compute(*tasks, scheduler="threads", num_workers=threads))


def _joined(blocks: tuple[Any, ...]) -> Any:
    """Arrays, or named tuples of them, end to end."""
    if isinstance(first := blocks[0], tuple):
        return type(first)(*map(_joined, zip(*blocks, strict=True)))
    return None if first is None else np.concatenate(blocks)


def tree_reasons(
    model: Fitted,
    explainer: Explainer,
    matrix: Any,
    judged: Judged,
    trees: np.ndarray,
    pairs: np.ndarray,
) -> Reasons:
    """Each tree's are those of its model that most favours its name over the runner-up."""
    own, rival = np.take_along_axis(judged.probabilities, pairs[trees], axis=1).T
    rows = pd.Series(own - rival).groupby(trees).idxmax().to_numpy()
    reasons = Reasons(*(part[rows] for part in judged.reasons))
    # A model whose own leading pair is not its tree's is read again.
    again = np.flatnonzero((leading_pair(judged.probabilities[rows]) != pairs).any(axis=1))
    again = again[np.argsort(rows[again])]
    for block in row_slices(len(again)):
        some = again[block]
        raw = read_matrix(matrix, rows[some], slice(len(model.features)))
        for whole, part in zip(reasons, explainer.reasons(raw, pairs[some]), strict=True):
            whole[some] = part
    return reasons


def tree_means(values: np.ndarray, trees: np.ndarray) -> np.ndarray:
    """Over each tree's models."""
    return pool(values[:, None] * 1.0, trees)[:, 0]
