"""The doubts that a reviewer will raise: does something other than the tree give its species?

Each check yields its findings. Unless it says otherwise, its arrays hold one value per tree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from die1va_dask.filters.scatter import Scatter, fisher_scores
from die1va_dask.inputs.columns.identifiers import identifier_columns
from die1va_dask.inputs.contents import built_on
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.runtime.arrays import column_blocks, read_matrix
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.problem import Problem
from die1va_dask.tables.text import counted, listing

# On the scale of `_skill`.
_TRACKS = 0.3
_COINCIDES = 0.7
_GIVES_AWAY = 0.97

_SUSPECTS = 50
_PLOT_TREES = 4


@dataclass(frozen=True)
class Finding:
    id: str
    """The check that made it, such as `repeats`."""
    statistic: float
    sentence: str
    action: str = ""
    """What was done about it, as a sentence; empty if nothing."""

    def __str__(self) -> str:
        return f"{self.sentence} {self.action}".strip()


def size_alone(
    accuracy: float, lead_over_chance: float, method: str, lead_of_method: float
) -> Iterator[Finding]:
    """From the `accuracy` of size alone. Each lead is the low end of its interval."""
    if lead_over_chance > 0 and not lead_of_method > 0:
        yield Finding(
            "size",
            accuracy,
            f"Size alone names {accuracy:.1%} of the trees, and {method} is not clearly better: "
            "these species may differ in size only.",
        )


def _skill(values: np.ndarray, labels: np.ndarray) -> float:
    """How well each tree's nearest other tree names it: 0 by chance and 1 if always.

    Two standard errors are taken off, so that a few trees raise no alarm.
    """
    known = np.isfinite(values).all(axis=1)
    labels = np.unique(labels[known], return_inverse=True)[1]
    if labels.max(initial=0) < 1:
        return 0.0
    problem = Problem(labels, np.arange(len(labels)))
    scorer = Neighbours().scorer(Matrix.of(values[known]), problem)
    error = scorer.losses([tuple(range(values.shape[1]))])[0]
    by_chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    return float(1 - (error + 2 * np.sqrt(error * (1 - error) / len(labels))) / by_chance)


def _category_skill(categories: np.ndarray, labels: np.ndarray) -> float:
    return _skill(pd.factorize(categories)[0].astype(float)[:, None], labels)


def repeats(ids: np.ndarray, sets: np.ndarray, units: np.ndarray) -> Iterator[Finding]:
    """Sets of repeats that the user's own `units` hold together already are not worth a word."""
    trees = pd.DataFrame({"id": ids, "set": sets, "unit": units})
    trees = trees[(trees["set"] >= 0) & (trees.groupby("set")["unit"].transform("nunique") > 1)]
    if len(trees):
        example = " and ".join(trees["id"][trees["set"] == trees["set"].iloc[0]][:2])
        yield Finding(
            "repeats",
            len(trees),
            f"{len(trees):,} trees look like repeats of one another, in "
            f"{counted(trees['set'].nunique(), 'set')}, such as {example}.",
            "Each set is kept in one fold, since repeats in different folds give a falsely high "
            "accuracy.",
        )


def columns_left_out(reasons: Mapping[str, str]) -> Iterator[Finding]:
    if reasons:
        columns = ", ".join(f"{name!r} ({reason})" for name, reason in reasons.items())
        yield Finding(
            "columns-left-out",
            len(reasons),
            f"Row numbers, ids, plots and coordinates can pass for species: {columns}.",
            "They were left out of the features. Name any that is a measure in `use` (--use).",
        )


def in_plots(groups: np.ndarray) -> np.ndarray:
    """Which trees stand in a group that is large enough to be a plot."""
    return (groups >= 0) & (np.bincount(groups + 1)[groups + 1] >= _PLOT_TREES)


def group_gives_species(groups: np.ndarray, labels: np.ndarray) -> Iterator[Finding]:
    if (skill := _category_skill(groups, labels)) > _COINCIDES:
        yield Finding(
            "group",
            skill,
            "Species and group coincide: most groups hold one species. Whole groups are held "
            "out, but a trait of the site can still pass for a trait of the species.",
        )


def position_gives_species(places: np.ndarray, labels: np.ndarray) -> Iterator[Finding]:
    if (skill := _skill(places, labels)) > _TRACKS:
        yield Finding(
            "position",
            skill,
            "Position alone tells much of the species: neighbours tend to be of one species, and "
            "they fall in different folds. Hold out whole areas with --block METRES or --group "
            "(in Python, block= or groups=).",
        )


def format_tracks_species(formats: np.ndarray, labels: np.ndarray) -> Iterator[Finding]:
    table = pd.crosstab(formats, labels, normalize="columns")
    if len(table) > 1 and (gap := float(np.ptp(table, axis=1).max())) > 0.5:
        yield Finding(
            "format",
            gap,
            "File format tracks species: the species come from different tools, so the features "
            "may tell the tools apart, not the trees.",
        )


def resolution_tracks_species(
    lengths: np.ndarray, labels: np.ndarray, classes: np.ndarray
) -> Iterator[Finding]:
    """`lengths` are those of the trees' typical cylinders, and `classes` name the labels."""
    if (medians := _medians_apart(lengths, labels)) is not None:
        fine, coarse = classes[medians.idxmin()], classes[medians.idxmax()]
        yield Finding(
            "resolution",
            float(medians.max() / medians.min()),
            f"Resolution tracks species: the median cylinder is {medians.min():.2f} m long in "
            f"{fine} and {medians.max():.2f} m in {coarse}. If they were reconstructed with "
            "different settings, the features may tell those apart, not the trees.",
        )


def density_tracks_species(
    spacings: np.ndarray, labels: np.ndarray, classes: np.ndarray
) -> Iterator[Finding]:
    """`spacings` are the typical distances between each tree's points."""
    if (medians := _medians_apart(spacings, labels)) is not None:
        dense, sparse = (
            f"{classes[label]} ({counted(np.sum(labels == label), 'tree')})"
            for label in (medians.idxmin(), medians.idxmax())
        )
        share = "much" if _skill(spacings[:, None], labels) > _TRACKS else "little"
        yield Finding(
            "density",
            float(medians.max() / medians.min()),
            f"Scan density tracks species: points lie {medians.min():.2g} m apart in {dense} and "
            f"{medians.max():.2g} m in {sparse}, so the features may tell these two apart by "
            f"their scans. Over all trees, spacing alone tells {share} of the species. To rule it "
            "out, thin all scans to one spacing.",
        )


def _medians_apart(lengths: np.ndarray, labels: np.ndarray) -> pd.Series | None:
    """Each species' median, if they differ clearly."""
    known = pd.Series(lengths).where(lengths > 0)
    if not known.notna().any():
        return None
    medians = known.groupby(labels).median()
    spread = (np.log(known) - np.log(medians)[labels].to_numpy()).abs().median()
    # Beyond the spread within species, and beyond what a few trees' median can stray.
    bar = spread * (2 + 4 / np.sqrt(np.bincount(labels).min()))
    return medians if np.ptp(np.log(medians)) > max(bar, np.log(1.25)) else None


def giveaways(
    matrix: Any,
    rows: np.ndarray,
    labels: np.ndarray,
    names: np.ndarray,
    candidates: np.ndarray,
    is_ratio: np.ndarray,
) -> Iterator[Finding]:
    """Single columns that name nearly every tree, and ratios that do so when neither part does.

    `rows` holds one row of the matrix per tree. `candidates` and `is_ratio` are masks of columns.
    """
    scores = np.full(len(names), np.nan)
    for block, values in column_blocks(matrix, rows, np.flatnonzero(candidates)):
        filled = Matrix.of(np.nan_to_num(values, posinf=0, neginf=0))
        scores[block] = fisher_scores(Scatter(filled, labels))
    best_first = np.argsort(-scores, kind="stable")

    def giving_away(among: np.ndarray) -> dict[str, float]:
        suspects = best_first[(candidates & among)[best_first]][:_SUSPECTS]
        values = read_matrix(matrix, rows, suspects).astype(float)
        skills = {name: _skill(values[:, [c]], labels) for c, name in enumerate(names[suspects])}
        return {name: skill for name, skill in skills.items() if skill > _GIVES_AWAY}

    columns = giving_away(~is_ratio)
    for name, skill in columns.items():
        yield Finding(
            "giveaway",
            skill,
            f"The column {name!r} alone gives the species away. If it is a code, or was worked "
            "out from the species, --ignore it (in Python, drop it).",
        )
    for name, skill in giving_away(is_ratio & ~built_on(names, set(columns))).items():
        yield Finding(
            "giveaway",
            skill,
            f"The ratio {name!r} alone gives the species away. If one of its columns was worked "
            "out from the species, as biomass is from wood density, --ignore that column "
            "(in Python, drop it).",
        )


def identifiers_in_use(names: np.ndarray, values: np.ndarray) -> Iterator[Finding]:
    """Those that `use` kept, or that came in an array or store. `values` is samples by names."""
    if suspects := [names[column] for column in identifier_columns(names.tolist(), values)]:
        yield Finding(
            "identifiers-in-use",
            len(suspects),
            "Some features look like row numbers, ids, plots or coordinates, which can pass for "
            f"species: {listing(suspects)}.",
        )
