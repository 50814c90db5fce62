"""Extracting into a store that is there already. Unless told to overwrite, it loses nothing."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FIELD
from die1va_dask.runtime.arrays import read_matrix
from die1va_dask.store.features import FEATURE_STORE, open_features
from die1va_dask.tables.text import counted, listing, option

_OR_OVERWRITE = "or make the store anew with --overwrite (in Python, overwrite=True)"


def earlier_store(path: Path, origin: str, names: np.ndarray, overwrite: bool) -> xr.Dataset | None:
    """The store at `path`, if there is one that is whole and measured the features `names`."""
    if not path.exists():
        return None
    try:
        verified = FEATURE_STORE.verify(path)
        earlier = open_features(path)
        measured = earlier["feature"].values[earlier["family"].values != FIELD]
        if earlier.attrs["origin"] != origin or not np.array_equal(measured, names):
            raise InputError(f"{path} holds other features")
    except InputError as error:
        if overwrite:
            return None
        raise InputError(f"{error}; choose another output, {_OR_OVERWRITE}") from error
    return earlier if verified else earlier.drop_vars("stamp", errors="ignore")  # measured anew


def files_to_keep(earlier: xr.Dataset, given: list[Path], store: Path) -> list[Path]:
    """The files of the store's trees that were not given again."""
    stored = _not_among(earlier["source"].values, map(str, given))
    if gone := sorted(file for file in stored if not file.is_file()):
        raise InputError(
            f"{store} holds trees from {counted(len(gone), 'file')} that can no longer be found, "
            f"such as {gone[0]}: put them back, {_OR_OVERWRITE}"
        )
    return stored


def _not_among(files: Iterable[str], others: Iterable[str]) -> list[Path]:
    """However their paths are spelled. Resolving a path is slow, so equal spellings go first."""
    spellings = set(others)
    left = [Path(file) for file in set(files) - spellings]
    resolved = {Path(other).resolve() for other in spellings} if left else set()
    return [file for file in left if file.resolve() not in resolved]


def refuse_losses(earlier: xr.Dataset, grown: xr.Dataset, store: Path) -> None:
    """A file may have gone bad. And labels are joined afresh, so the table must cover them all."""
    remedies = {
        "source": ("trees", "mend the file"),
        "species": ("species", f"give {option('labels')} for all its trees"),
        "group": ("group", f"give {option('group')} again"),
    }
    for name, (what, remedy) in remedies.items():
        before, after = (_trees_with(each, name) for each in (earlier, grown))
        if lost := sorted(file.name for file in _not_among(before, after)):
            raise InputError(
                f"{store} would lose the {what} of {listing(lost, 3)}: {remedy}, {_OR_OVERWRITE}"
            )


def same_field_values(earlier: xr.Dataset, grown: xr.Dataset, values: np.ndarray) -> np.ndarray:
    """Which rows of `grown` have the `values` of field features that stand there in `earlier`."""
    same = np.zeros(len(values), bool)
    if np.array_equal(earlier["feature"], grown["feature"]):
        count = min(len(values), earlier.sizes["sample"])
        columns = np.flatnonzero(earlier["family"].values == FIELD)
        before, after = read_matrix(earlier["features"].data, slice(count), columns), values[:count]
        same[:count] = np.isclose(before, after, 0, 0, equal_nan=True).all(axis=1)
    return same


def _trees_with(dataset: xr.Dataset, variable: str) -> set[str]:
    """Each as its file's path, followed by its name where the file holds several."""
    having = dataset[variable].values != ""
    files, names = dataset["source"].values[having], dataset["name_in_file"].values[having]
    return {f"{file} ({name})" if name else file for file, name in zip(files, names, strict=True)}
