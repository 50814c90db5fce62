"""The feature store: one row of features per QSM, scanned tree or table row."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import dask
import numpy as np
import xarray as xr
import zarr

from die1va_dask.errors import InputError
from die1va_dask.features import catalogue
from die1va_dask.paths import user_path
from die1va_dask.runtime.arrays import BLOCK, read_matrix
from die1va_dask.store.held_files import DraftStore
from die1va_dask.store.integrity import seal
from die1va_dask.store.outputs import claim_store, replacing
from die1va_dask.store.schema import Schema, Variable, write_variables
from die1va_dask.tables.text import counted, listing

_SAMPLE = ("sample",)
BAND_ROWS = BLOCK  # Writing holds a band of whole rows, one chunk high.
_WRITING_THREADS = 2

# Only trees from point clouds have these.
FIT = Variable("fit", _SAMPLE, "float", "share of the volume that was measured", True, False)
POINT_SPACING = Variable("point_spacing", _SAMPLE, "float", "to the nearest point, m", True, False)
OF_CLOUDS = (FIT.name, POINT_SPACING.name)

# A store has these only if some tree does. No coordinates, so they do not follow the features.
CRS = Variable("crs", _SAMPLE, "text", "the scan's coordinate system, or empty", required=False)
PICTURE = Variable("picture", _SAMPLE, "text", "metres per pixel, and a PNG", required=False)

FEATURE_STORE = Schema(
    "feature store",
    1,
    (
        Variable("features", ("sample", "feature"), "float", "feature values; NaN if undefined"),
        Variable("feature", ("feature",), "text", "name of the feature", True),
        Variable("family", ("feature",), "text", "family of the feature", True),
        Variable("tree_id", _SAMPLE, "text", "the tree; its models share it", True),
        Variable("species", _SAMPLE, "text", "the label; empty if unlabelled", True),
        Variable("group", _SAMPLE, "text", "trees that share an outer fold; empty if none", True),
        Variable("source", _SAMPLE, "text", "the tree's file, or the table's file and row", True),
        Variable("model", _SAMPLE, "int", "index of the QSM within its file", True),
        Variable("name_in_file", _SAMPLE, "text", "the tree's name in a file of several", True),
        Variable("format", _SAMPLE, "text", "the QSM's file format; empty for tables", True),
        Variable("resolution", _SAMPLE, "float", "typical cylinder length, m", True),
        Variable("height", _SAMPLE, "float", "height of the model, m", True),
        Variable("x", _SAMPLE, "float", "position of the stem's base, m", True),
        Variable("y", _SAMPLE, "float", "position of the stem's base, m", True),
        FIT,
        POINT_SPACING,
        CRS,
        PICTURE,
        Variable("stamp", _SAMPLE, "text", "tells whether the file has changed since", True, False),
        Variable("fields", ("sample", "field"), "text", "the other columns of the user's tables"),
        Variable("field", ("field",), "text", "name of the column", True),
    ),
    lambda attrs: [
        *("features", "feature", "family", "tree_id", "source", "field"),
        *(("format", "resolution", "height", "x", "y") if attrs["origin"] == "qsm" else ()),
        *(("format", "height", "x", "y") if attrs["origin"] == "cloud" else ()),
        *("species" for note in attrs["notes"] if re.match(r"[1-9].* matched an id in", note)),
    ],
)


def open_features(path: Path | str) -> xr.Dataset:
    """Open a feature store.

    Parameters
    ----------
    path : str or Path
        A folder that ``die1va extract``, `extract_features` or `save_features` wrote.

    Returns
    -------
    xarray.Dataset
        The store, as `extract_features` describes it. Its ``features`` are a Dask array, which is
        read when it is used.

    Raises
    ------
    InputError
        If `path` holds no feature store, a damaged one, or one from a later release.

    Examples
    --------
    >>> from die1va_dask import extract_features, open_features
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> write_forest(simulate_forest(3, cylinders=200), "plot")
    >>> _ = extract_features("plot/qsms", families=["classic"], store="features.zarr")
    >>> store = open_features("features.zarr")
    >>> store["features"].shape
    (3, 15)
    >>> store["tree_id"].values.tolist()
    ['sim0001', 'sim0002', 'sim0003']
    """
    return read_store(user_path(path), pictures=True)


def read_store(path: Path, pictures: bool) -> xr.Dataset:
    """The trees' pictures take more memory than all else that is not left on disk."""
    dataset = FEATURE_STORE.open(path, ["features"], without=[] if pictures else [PICTURE.name])
    refuse_newer_catalogue(dataset, path)
    return dataset


def save_features(dataset: xr.Dataset, path: Path | str, *, overwrite: bool = False) -> None:
    """Save a feature store, such as a part or a corrected copy of one that was opened.

    Use it in place of xarray's ``to_zarr``: a store that another program has changed is refused
    as damaged.

    Parameters
    ----------
    dataset : xarray.Dataset
        A feature store, from `extract_features` or `open_features`.
    path : str or Path
        The folder to write.
    overwrite : bool, default=False
        Whether to replace a feature store that is there already. Nothing else is ever replaced.

    Raises
    ------
    InputError
        If `dataset` is no feature store, or `path` is taken.

    Examples
    --------
    Keep the trees of one species.

    >>> from die1va_dask import extract_features, open_features, save_features
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> write_forest(simulate_forest(4, n_species=2, cylinders=200), "plot")
    >>> store = extract_features("plot/qsms", "plot/labels.csv", families=["classic"])
    >>> conical = store.isel(sample=store["species"].values == "simulated-conical")
    >>> save_features(conical, "conical.zarr")
    >>> open_features("conical.zarr")["tree_id"].values.tolist()
    ['sim0001', 'sim0003']
    """
    FEATURE_STORE.check(dataset)
    claim_store(path := user_path(path), FEATURE_STORE, overwrite)
    # Without stamps, a later extraction takes none of these rows for what their files give.
    description = dataset.drop_vars(["features", "stamp"], errors="ignore")
    with replacing(path, FEATURE_STORE) as draft:
        write_features(description, draft, partial(read_matrix, dataset["features"].data))


def refuse_newer_catalogue(dataset: xr.Dataset, path: Path | str) -> None:
    """A later catalogue only adds features, so what an earlier one gave stays valid."""
    if dataset.attrs.get("catalogue_version", 1) > catalogue.CATALOGUE_VERSION:
        raise InputError(f"{path} has features of a later die1va: upgrade die1va-dask")


def write_features(
    description: xr.Dataset,
    path: Path,
    read_rows: Callable[[slice], np.ndarray],
    earlier: Path | None = None,
    unmoved: np.ndarray | None = None,
) -> None:
    """Write a store at a draft's `path`, with its matrix a band of rows at a time.

    `description` holds all the other variables. `unmoved` marks the rows that stand at the same
    place in the store `earlier`, whose chunks are then copied without decoding them.
    """
    rows, width = description.sizes["sample"], description.sizes["feature"]
    chunk = (BAND_ROWS, min(width, BLOCK))
    empty = FEATURE_STORE.build({"features": np.empty((0, width))}, {})
    write_variables(empty, path, {"features": chunk})
    matrix = zarr.open_array(DraftStore(path), path="features", mode="r+")
    # Quicker than testing each chunk for blanks, and a band that is copied later has them all.
    matrix = matrix.with_config({"write_empty_chunks": True})
    matrix.resize((rows, width))

    def write_band(number: int) -> None:
        band, chunks = slice(number * BAND_ROWS, (number + 1) * BAND_ROWS), f"features/c/{number}"
        whole = unmoved is not None and unmoved[band].sum() == BAND_ROWS
        if earlier and whole:
            (path / chunks).mkdir(parents=True)
            for column in range(matrix.cdata_shape[1]):
                shutil.copyfile(earlier / chunks / str(column), path / chunks / str(column))
        else:
            matrix[band] = read_rows(band)

    def write_bands(numbers: np.ndarray) -> None:
        for number in numbers.tolist():
            write_band(number)

    # On this machine, which alone need see the output. A thread holds a band, so they are few.
    runs = np.array_split(np.arange(matrix.cdata_shape[0]), _WRITING_THREADS)
    tasks = [dask.delayed(write_bands, name="write")(run) for run in runs]
    dask.compute(tasks, scheduler="threads", num_workers=_WRITING_THREADS)
    write_variables(description, path)
    seal(path)


def field_arrays(fields: Mapping[str, Sequence[str]], n_samples: int) -> dict[str, np.ndarray]:
    """The `fields` and `field` variables, from columns of text."""
    cells = np.array(list(fields.values()), dtype=object).reshape(len(fields), n_samples)
    return {"fields": cells.T, "field": np.array(list(fields), dtype=object)}


def positions_of(features: Sequence[str], names: np.ndarray, holder: object) -> np.ndarray:
    """Where each of `features` is among `names`, all of which `holder` must have."""
    positions = {name: position for position, name in enumerate(names)}
    if lacking := [feature for feature in features if feature not in positions]:
        catalogue.refuse_lack_of_shapes(lacking, holder)
        raise InputError(f"{holder} lacks {counted(len(lacking), 'feature')}: {listing(lacking)}")
    return np.array([positions[feature] for feature in features], int)
