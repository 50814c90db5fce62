"""Extracting into a store that is there already. Unless told to overwrite, it loses nothing."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.store.features import FEATURE_STORE, open_features
from die1va_dask.tables.text import counted, listing

_OR_OVERWRITE = "or make the store anew with --overwrite"


def earlier_store(path: Path, origin: str, names: np.ndarray, overwrite: bool) -> xr.Dataset | None:
    """The store at `path`, if there is one that is whole and has the features `names`."""
    if not path.exists():
        return None
    try:
        FEATURE_STORE.verify(path)
        earlier = open_features(path)
        if earlier.attrs["origin"] != origin or not np.array_equal(earlier["feature"], names):
            raise InputError(f"{path} holds other features")
    except InputError as error:
        if overwrite:
            return None
        raise InputError(f"{error}; choose another output, {_OR_OVERWRITE}") from error
    return earlier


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


def refuse_lost_labels(earlier: xr.Dataset, grown: xr.Dataset, store: Path) -> None:
    """Labels are joined afresh, so the table must still cover the trees that had one."""
    for name, what in (("species", "--labels for all its trees"), ("group", "--group again")):
        before, after = (set(each["source"].values[each[name] != ""]) for each in (earlier, grown))
        if lost := sorted(file.name for file in _not_among(before, after)):
            raise InputError(
                f"{store} would lose the {name} of {listing(lost, 3)}: give {what}, {_OR_OVERWRITE}"
            )
