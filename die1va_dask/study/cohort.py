"""The trees and features that take part, settled before any fold is drawn."""

import re
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.places import CENTRED_METRES, spread_of
from die1va_dask.analysis.repeats.finding import columns_to_compare, find_repeats
from die1va_dask.errors import InputError
from die1va_dask.estimators.inputs import codes, tree_codes, usable_columns
from die1va_dask.features.catalogue import SIZE_FEATURES, compass_features, shape_families_like
from die1va_dask.features.fields import FIELD
from die1va_dask.inputs.contents import RATIO, built_on, from_columns
from die1va_dask.preparation.folds import whole_units
from die1va_dask.preparation.training import Samples
from die1va_dask.runtime.arrays import read_matrix, row_blocks
from die1va_dask.runtime.memory import refuse_beyond_memory
from die1va_dask.study.columns import feature_values, match_name
from die1va_dask.study.exclusion import excluded_by_rule
from die1va_dask.study.positions import find_positions, own_positions
from die1va_dask.study.settings import CohortOptions
from die1va_dask.tables.text import option

_FEW_FEATURES = 10  # among so few, such as counts or presences, all zeros is an ordinary row
_GLANCE_FEATURES = 256  # within one chunk of a store, and enough to clear nearly every row
_POSITION = option("position", "X,Y")


@dataclass(frozen=True)
class Cohort:
    dataset: xr.Dataset
    """Its `sample` coordinate holds each row's position in the input. Dask-backed `features` stay
    so: read them, and `samples.X`, through `runtime.arrays`."""
    places: np.ndarray
    sizes: pd.DataFrame
    """The size measures per sample; no columns if none is known."""
    left_out: list[dict[str, Any]]
    options: CohortOptions
    repeats: np.ndarray
    """Per sample, a code shared by trees that seem to be one tree; -1 for a tree like no other."""

    @cached_property
    def groups(self) -> np.ndarray:
        """Codes of the groups that the user asked for; -1 for none."""
        return codes(self.dataset["group"].values, self.dataset.sizes["sample"], "groups")

    @cached_property
    def classes(self) -> np.ndarray:
        names = np.unique(self.dataset["species"].values)
        numbers = pd.to_numeric(names, errors="coerce")
        return names if np.isnan(numbers).any() else names[np.argsort(numbers, kind="stable")]

    @cached_property
    def samples(self) -> Samples:
        """Its groups are all that must share a fold: the user's groups, and the repeats."""
        data, rows = self.dataset, self.dataset.sizes["sample"]
        names = data["feature"].values
        return Samples(
            data["features"].data,
            pd.Index(self.classes).get_indexer(data["species"].values),
            tree_codes(data["tree_id"].values, rows),
            _joined(self.groups, self.repeats),
            usable_columns(names, len(names)) & ~data["excluded"].values,
            names,
            self.repeats,
        )

    @cached_property
    def units(self) -> np.ndarray:
        """Per sample, a code from 0. The samples of one unit are held out together."""
        units = whole_units(self.samples.trees, self.samples.groups)
        return np.unique(units, return_inverse=True)[1]

    @cached_property
    def first_models(self) -> np.ndarray:
        """The first sample of each tree."""
        return np.unique(self.samples.trees, return_index=True)[1]

    @cached_property
    def distinct_trees(self) -> np.ndarray:
        """The first sample of each tree, where a set of repeats is one tree."""
        return np.unique(_joined(self.samples.trees, self.repeats), return_index=True)[1]

    @cached_property
    def size(self) -> np.ndarray:
        """Each sample's mean rank among the size measures, from 0 to 1."""
        return self.sizes.rank(pct=True).mean(axis=1).to_numpy(float)


def select_cohort(dataset: xr.Dataset, options: CohortOptions, fewest: int = 2) -> Cohort:
    """Whatever the options say, a species needs `fewest` trees: to hold one out, it needs two."""
    options = options.model_copy(update={"min_trees": max(options.min_trees, fewest)})
    if isinstance(matrix := dataset["features"].data, np.ndarray):  # leaving rows out copies it
        refuse_beyond_memory(2 * matrix.nbytes, "this data", "use fewer trees or features")
    dataset = dataset.assign_coords(sample=np.arange(dataset.sizes["sample"]))
    trees, species = dataset["tree_id"].values, dataset["species"].values
    _refuse_conflicts(trees, species)
    kept, left_out = np.ones(len(trees), bool), []

    def leave_out(rows: np.ndarray, reason: str) -> None:
        if (rows := rows & kept).any():
            kept[rows] = False
            lost = sorted(set(species[rows]) - set(species[kept]) - {""})
            count = len(set(trees[rows]) - set(trees[kept]))
            entry = {"reason": reason, "trees": count, "samples": int(rows.sum()), "species": lost}
            left_out.append(entry)

    leave_out(species == "", "no label")
    for rule, rows in ruled_out(dataset, options).items():
        leave_out(rows, rule)
    leave_out(_empty_rows(_measured(dataset)), "every feature is zero or missing")
    counts = pd.Series(trees[kept]).groupby(species[kept]).nunique()
    rare = np.isin(species, counts.index[counts < options.min_trees])
    leave_out(rare, f"a species with fewer than {options.min_trees} trees")
    repeats = np.full(len(trees), -1)
    if kept.any():
        repeats[kept] = repeats_among(dataset, np.flatnonzero(kept))
    distinct = pd.Series(_joined(tree_codes(trees, len(trees)), repeats)[kept])
    counts = distinct.groupby(species[kept]).nunique()
    leave_out(np.isin(species, counts.index[counts < fewest]), "a species of one repeated tree")
    if (enough := len(set(species[kept]))) < 2:
        raise InputError(
            f"two species with {options.min_trees} or more labelled trees are needed, but the data "
            f"has {enough} (see --min-trees, or in Python min_trees)"
        )
    dataset = dataset if kept.all() else dataset.isel(sample=kept)
    places, sizes = find_positions(dataset, options.position).metres, _sizes(dataset, options)
    dataset = dataset.assign_coords(
        group=("sample", groups_of(dataset, places, options)),
        excluded=("feature", _excluded_features(dataset, options.exclude_features)),
    )
    return Cohort(dataset, places, sizes, left_out, options, repeats[kept])


def ruled_out(dataset: xr.Dataset, options: CohortOptions) -> dict[str, np.ndarray]:
    """The samples that the user asks to leave out, as a mask for each reason."""
    reasons = excluded_by_rule(dataset, options.exclude)
    for setting, feature in (("min_height", "TreeHeight"), ("min_branches", "NumberBranches")):
        if (least := getattr(options, setting)) is not None:
            place = match_name(feature, dataset["feature"].values.tolist(), setting)
            reasons[f"{feature} up to {least:g}"] = feature_values(dataset, [place])[:, 0] <= least
    return reasons


def _joined(groups: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Codes that samples share if either code links them; -1 where both are -1."""
    if repeats.max() < 0:
        return groups
    units = whole_units(whole_units(np.arange(len(groups)), groups), repeats)
    return np.where((groups < 0) & (repeats < 0), -1, units)


def repeats_among(dataset: xr.Dataset, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, a code from 0 that its tree shares with its repeats; -1 if it has none.

    Each tree is stood for by its first model.
    """
    trees = pd.factorize(dataset["tree_id"].values[rows])[0]
    first = rows[np.unique(trees, return_index=True)[1]]
    return find_repeats(
        sampled_features(dataset, first),
        dataset["species"].values[first],
        own_positions(dataset)[first],
        dataset["height"].values[first],
    )[trees]


def sampled_features(dataset: xr.Dataset, rows: np.ndarray) -> np.ndarray:
    """Enough to compare trees by. No field feature is among them, so none changes the folds."""
    columns = columns_to_compare(np.isin(dataset["family"].values, [RATIO, FIELD]))
    return read_matrix(dataset["features"].data, rows, columns).astype(float)


def _refuse_conflicts(trees: np.ndarray, species: np.ndarray) -> None:
    labelled = species != ""
    names = pd.Series(species[labelled]).groupby(trees[labelled]).nunique()
    if (names > 1).any():
        raise InputError(f"the models of tree {names.idxmax()!r} have different species")


def _measured(dataset: xr.Dataset) -> Any:
    """The matrix without the field features at its end, which a failed measurement has too."""
    places = np.flatnonzero(dataset["family"].values != FIELD)
    return dataset["features"].data[:, : places[-1] + 1 if len(places) else None]


def _empty_rows(matrix: Any) -> np.ndarray:
    """Rows that say nothing. Only those that begin so are read to their end."""
    blank_zeros = matrix.shape[1] > _FEW_FEATURES

    def blank(block: np.ndarray) -> np.ndarray:
        return (~np.isfinite(block) | (blank_zeros & (block == 0))).all(axis=1)

    empty = blank(read_matrix(matrix, columns=slice(_GLANCE_FEATURES)))
    if len(doubtful := np.flatnonzero(empty)):
        blocks = row_blocks(matrix, rows=doubtful)
        empty[doubtful] = np.concatenate([blank(block) for block in blocks])
    return empty


def _sizes(dataset: xr.Dataset, options: CohortOptions) -> pd.DataFrame:
    names = dataset["feature"].values.tolist()
    wanted = options.size or (SIZE_FEATURES if set(SIZE_FEATURES) <= set(names) else ())
    places = [
        match_name(name, names, "size (it must be a feature, not ignored)") for name in wanted
    ]
    return pd.DataFrame(feature_values(dataset, places), columns=[names[p] for p in places])


def _excluded_features(dataset: xr.Dataset, patterns: tuple[str, ...]) -> np.ndarray:
    """A pattern is a family, a name with wildcards, or `compass`."""
    names, families = dataset["feature"].values, dataset["family"].values
    excluded = np.zeros(len(names), bool)
    for pattern in patterns:
        matches = re.compile(translate(pattern), re.IGNORECASE).match
        exact = compass_features() if pattern == "compass" else {pattern}
        pairs = zip(names, families, strict=True)
        hits = np.array(
            [bool(name in exact or matches(name) or matches(kin)) for name, kin in pairs]
        )
        never_computed = "point_spacing" in dataset and shape_families_like(pattern)
        if not hits.any() and not never_computed:
            raise InputError(f"exclude-features: {pattern!r} matches no feature; try a *")
        # A ratio would carry its column back in.
        excluded |= hits | (from_columns(families) & built_on(names, set(names[hits])))
    return excluded


def groups_of(dataset: xr.Dataset, places: np.ndarray, options: CohortOptions) -> np.ndarray:
    """Groups from a column, the ids and blocks. Trees linked by any of them stay together."""
    trees = dataset["tree_id"].values
    sources = [dataset["group"].values] if any(dataset["group"].values) else []
    if options.group_pattern is not None:
        sources.append(_from_ids(trees, options.group_pattern))
    if options.block is not None:
        sources.append(_blocks(places, trees, options.block))
    if len(sources) < 2:
        return sources[0] if sources else dataset["group"].values
    units = tree_codes(trees, len(trees))
    for source in sources:
        units = whole_units(units, codes(source, len(trees), "groups"))
    return pd.Series(sources[-1]).groupby(units).transform("min").to_numpy(object)


def _from_ids(trees: np.ndarray, pattern: str) -> np.ndarray:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(f"group-pattern {pattern!r} is no regular expression: {error}") from None
    matches = [expression.search(tree) for tree in trees]
    groups = [(match[min(expression.groups, 1)] or "") if match else "" for match in matches]
    if not any(groups):
        raise InputError(f"group-pattern {pattern!r} matches no id, such as {trees[0]!r}")
    if missed := sorted({tree for tree, match in zip(trees, matches, strict=True) if not match}):
        raise InputError(
            f"group-pattern {pattern!r} misses {len(missed):,} of {len(set(trees)):,} ids, such as "
            f"{missed[0]!r}: mend it, or end it with |$ if those trees belong to no group"
        )
    return np.array(groups, dtype=object)


def _blocks(places: np.ndarray, trees: np.ndarray, side: float) -> np.ndarray:
    if (unknown := np.isnan(places).any(axis=1)).any():
        raise InputError(
            f"block needs every tree's position, and {trees[unknown][0]!r} has none: name the "
            f"columns with {_POSITION}"
        )
    centres = pd.DataFrame(places).groupby(trees).transform("mean").to_numpy()
    if spread_of(centres) < min(side, CENTRED_METRES):
        raise InputError(
            f"block: most trees stand within {CENTRED_METRES:g} m of one point, as if each was "
            f"moved to the origin: name their true positions, in metres, with {_POSITION}"
        )
    # A grid line may happen to cross a stand that is smaller than one block.
    if (np.ptp(centres, axis=0) < side).all():
        raise InputError(f"block: all trees stand within one block of {side:g} m")
    cells = (centres // side).astype(int)
    return np.array([f"block {x},{y}" for x, y in cells], dtype=object)
