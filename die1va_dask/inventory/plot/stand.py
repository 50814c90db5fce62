"""The trees that an inventory counts, with where they stand and how large they are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.estimators.inputs import tree_codes
from die1va_dask.inputs.labels.reading import NO_NAME
from die1va_dask.inventory.plot.places import to_utm
from die1va_dask.inventory.plot.result import NOT_NAMED
from die1va_dask.inventory.plot.sizes import tree_sizes
from die1va_dask.inventory.plot.slips import Slips, find_slips
from die1va_dask.study.cohort import repeats_among, ruled_out, sampled_features
from die1va_dask.study.columns import text_column
from die1va_dask.study.exclusion import columns_named
from die1va_dask.study.positions import Positions, find_positions
from die1va_dask.study.settings import CohortOptions
from die1va_dask.tables.text import counted, fold, listing


@dataclass(frozen=True)
class Stand:
    dataset: xr.Dataset
    """The models of all its trees, labelled or not."""
    per_tree: pd.DataFrame
    """`x`, `y`, the sizes and `same_as`, in the order in which the trees first appear."""
    features: np.ndarray
    """Trees by a sample of the features."""
    notes: list[str]
    warnings: list[str]


def select_stand(
    dataset: xr.Dataset, options: CohortOptions, size_columns: Mapping[str, str | None]
) -> Stand:
    """What the user leaves out of the study is not counted either."""
    dataset, left_out = _counted_part(dataset, options)
    if NOT_NAMED in dataset["species"].values:
        raise InputError(f"{NOT_NAMED} is no species: leave those trees' species blank")
    sizes = tree_sizes(dataset, size_columns, options.size)
    slips = find_slips(sizes.values)
    found = find_positions(dataset, options.position)
    places, system = _in_metres(found)
    if not found.measured:  # The scans' own system does not hold for the user's columns.
        dataset = dataset.assign(crs=("sample", np.full(len(places), system, object)))

    ids = dataset["tree_id"].values
    trees = tree_codes(ids, len(ids))
    first_models = np.unique(trees, return_index=True)[1]
    per_model = pd.DataFrame(places, columns=["x", "y"]).join(sizes.values.mask(slips.impossible))
    per_tree = per_model.groupby(trees).mean()
    per_tree["same_as"] = _earlier_copies(dataset, first_models)
    notes = [*left_out, *_blanks_of_rules(dataset, options), *sizes.notes]
    return Stand(
        dataset,
        per_tree,
        sampled_features(dataset, first_models),
        [*notes, *_whence(found, system)],
        [*sizes.warnings, *_slip_warnings(slips, sizes.values, ids)],
    )


def _counted_part(dataset: xr.Dataset, options: CohortOptions) -> tuple[xr.Dataset, list[str]]:
    """With a note for each rule that leaves trees out."""
    ids, notes = dataset["tree_id"].values, []
    kept = np.ones(len(ids), bool)
    for reason, rows in ruled_out(dataset, options).items():
        if lost := set(ids[kept & rows]) - set(ids[kept & ~rows]):
            notes.append(f"Not counted: {counted(len(lost), 'tree')} with {reason}.")
        kept &= ~rows
    return dataset if kept.all() else dataset.isel(sample=kept), notes


def _blanks_of_rules(dataset: xr.Dataset, options: CohortOptions) -> Iterator[str]:
    for column in dict.fromkeys(columns_named(options.exclude)):
        cells = map(fold, text_column(dataset, column, "exclude"))
        is_blank = [not cell or cell in NO_NAME for cell in cells]
        if blank := set(dataset["tree_id"].values[is_blank]):
            yield f"Counted, though {column} is blank: {counted(len(blank), 'tree')}."


def _in_metres(found: Positions) -> tuple[np.ndarray, str]:
    """Samples by x and y, and the code of the system that degrees were turned into."""
    return to_utm(found.values) if found.in_degrees else (found.values, "")


def _whence(found: Positions, system: str) -> Iterator[str]:
    if found.in_degrees:
        longitude, latitude = found.columns
        yield (
            f"Positions are in UTM ({system}), from the longitudes in {longitude!r} and the "
            f"latitudes in {latitude!r}."
        )
    elif found.columns:
        yield "Positions are from the columns {!r} and {!r}.".format(*found.columns)


def _slip_warnings(slips: Slips, sizes: pd.DataFrame, ids: np.ndarray) -> Iterator[str]:
    verdicts = {
        "cannot be right, and is left out": slips.impossible,
        "is far out of proportion, but is counted": slips.odd,
    }
    for verdict, flagged in verdicts.items():
        for measure in flagged.columns[flagged.any()]:
            values = sizes[measure][flagged[measure]].sort_values(ascending=False)
            unit = "m³" if measure == "volume" else "m"
            trees = {ids[row]: f"{ids[row]} ({value:.3g} {unit})" for row, value in values.items()}
            yield (
                f"The {measure} of {counted(len(trees), 'tree')} {verdict}: "
                f"{listing(trees.values())}. Check the values and their unit."
            )


def _earlier_copies(dataset: xr.Dataset, first_models: np.ndarray) -> np.ndarray:
    """For each tree, the id of an earlier one that seems to be the same tree, or else nothing."""
    ids = pd.Series(dataset["tree_id"].values[first_models])
    sets = repeats_among(dataset, first_models)
    earliest = ids.groupby(sets).transform("first")
    return np.where((sets >= 0) & (earliest != ids), earliest, "")
