"""Extracting into a store that is there already. Unless told to overwrite, it loses nothing."""

from pathlib import Path

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.store.features import FEATURE_STORE, open_features
from die1va_dask.tables.text import counted, listing

_OR_OVERWRITE = "or make the store anew with --overwrite"


def earlier_store(path: Path, names: np.ndarray, overwrite: bool) -> xr.Dataset | None:
    """The store at `path`, if there is one that is whole and has the features `names`."""
    if not path.exists():
        return None
    try:
        FEATURE_STORE.verify(path)
        earlier = open_features(path)
        if not np.array_equal(earlier["feature"].values, names):
            raise InputError(f"{path} holds other features")
    except InputError as error:
        if overwrite:
            return None
        raise InputError(f"{error}; choose another output, {_OR_OVERWRITE}") from error
    return earlier


def files_to_keep(earlier: xr.Dataset, given: list[Path], store: Path) -> list[Path]:
    """The files of the store's trees that were not given again, however their paths are spelled."""
    stored = {Path(source) for source in earlier["source"].values} - set(given)
    if stored:
        resolved = {file.resolve() for file in given}
        stored = {file for file in stored if file.resolve() not in resolved}
    if gone := sorted(file for file in stored if not file.is_file()):
        raise InputError(
            f"{store} holds trees from {counted(len(gone), 'file')} that can no longer be found, "
            f"such as {gone[0]}: put them back, {_OR_OVERWRITE}"
        )
    return list(stored)


def refuse_lost_labels(earlier: xr.Dataset, grown: xr.Dataset, store: Path) -> None:
    """Labels are joined afresh, so the table must still cover the trees that had one."""
    for name, what in (("species", "--labels for all its trees"), ("group", "--group again")):
        before, after = (
            {Path(source).resolve() for source in set(each["source"].values[each[name] != ""])}
            for each in (earlier, grown)
        )
        if lost := sorted(file.name for file in before - after):
            raise InputError(
                f"{store} would lose the {name} of {listing(lost, 3)}: give {what}, {_OR_OVERWRITE}"
            )
