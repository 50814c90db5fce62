"""The trees as points in a GeoPackage, for QGIS."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inventory.plot.places import Layer, layers_of, placed, text_by_tree
from die1va_dask.inventory.plot.result import Inventory
from die1va_dask.tables.text import counted, listing

# GDAL knows this name. Given no system at all, it would take the points for degrees.
_UNDEFINED = 'LOCAL_CS["Undefined Cartesian SRS",UNIT["metre",1]]'
_MOST_COLUMNS = 1990  # SQLite allows a table 2,000.
_VERSION = "1.2"  # Older QGIS warns of later ones, which add nothing for points.
_WKB_POINT = np.dtype([("little_endian", "u1"), ("kind", "<u4"), ("place", "<f8", 2)])


def has_map(inventory: Inventory) -> bool:
    """Whether the trees have true positions: some are known, and they are not all one."""
    return bool(placed(inventory.trees).any())


def write_points(inventory: Inventory, dataset: xr.Dataset, path: Path | str) -> list[str]:
    """Write every tree with all its columns, in place of any file. Gives sentences to warn with.

    The layer `trees` has the commonest coordinate system, and also the trees without a position.
    Each other system gets a layer of its own.
    """
    path, trees = Path(path), inventory.trees
    layers = layers_of(trees, dataset) or [Layer(None, np.empty(0, int))]
    names = ["trees", *(f"trees_{number}" for number in range(2, len(layers) + 1))]
    table = trees.iloc[:, :_MOST_COLUMNS]
    table = table.set_axis(_distinct_names(table.columns), axis=1)
    points = np.full(len(trees), None, object)
    for layer in layers:
        points[layer.rows] = _as_wkb(layer.coordinates(trees))
    unplaced = np.flatnonzero(pd.isna(points))

    path.unlink(missing_ok=True)  # or its other layers would stay
    for name, layer in zip(names, layers, strict=True):
        rows = np.union1d(layer.rows, unplaced) if name == names[0] else layer.rows
        _write_layer(path, name, layer, table.iloc[rows], points[rows])

    pictures = text_by_tree(dataset, "picture", trees["tree_id"])  # kept since systems are
    sentences = [*_of_systems(layers, names, path), *_of_columns(trees, table, path)]
    if dataset.attrs.get("origin") == "cloud" and not all(pictures):
        sentences.append(
            "Some scans were measured by an earlier die1va, which kept no coordinate system: to "
            f"have it in {path.name}, extract them into a new store."
        )
    if len(unplaced):
        sentences.append(
            f"In {path.name}, a tree without a position has a row but no point "
            f"({len(unplaced):,}): {listing(trees['tree_id'].iloc[unplaced], 3)}."
        )
    return sentences


def _write_layer(
    path: Path, name: str, layer: Layer, table: pd.DataFrame, points: np.ndarray
) -> None:
    from pyogrio import errors, raw  # Slow to load

    *_, row_number, geometry = _distinct_names([*table.columns, "fid", "geom"])
    try:
        raw.write(
            str(path.absolute()),
            points,
            field_data=[_as_field(table[column]) for column in table],
            fields=list(table.columns),
            field_mask=[_gaps(table[column]) for column in table],
            layer=name,
            driver="GPKG",
            geometry_type="Point",
            crs=_UNDEFINED if layer.system is None else layer.system.to_string(),
            dataset_options={"VERSION": _VERSION},
            layer_options={"FID": row_number, "GEOMETRY_NAME": geometry},
        )
    except (errors.DataSourceError, errors.DataLayerError) as error:
        raise InputError(f"cannot write {path}: {error}") from error


def _as_wkb(coordinates: np.ndarray) -> np.ndarray:
    records = np.ones(len(coordinates), _WKB_POINT)  # A point is of kind 1.
    records["place"] = coordinates
    return np.array([record.tobytes() for record in records], object)


def _gaps(column: pd.Series) -> np.ndarray:
    return (column.isna() | column.isin([""])).to_numpy(bool)


def _as_field(column: pd.Series) -> np.ndarray:
    """Numbers and flags keep their kind, even among gaps. All else is text."""
    known = column.astype(object).mask(_gaps(column))
    kind = pd.api.types.infer_dtype(known)
    if kind == "boolean":
        return known.fillna(False).to_numpy(bool)
    if kind == "integer":
        return known.fillna(0).to_numpy(np.int64)
    if kind in ("floating", "mixed-integer-float") or column.dtype.kind == "f":
        return known.fillna(0).to_numpy(float)
    return np.array(list(map(str, known)), object)


def _distinct_names(names: Iterable[object]) -> list[str]:
    """A GeoPackage ignores case, so a name that is taken gets a number."""
    wanted = [str(name) or "column" for name in names]
    reserved = {name.lower() for name in wanted}
    distinct: dict[str, str] = {}
    for name in wanted:
        candidate, number = name, 1
        while candidate.lower() in distinct or (number > 1 and candidate.lower() in reserved):
            number += 1
            candidate = f"{name}_{number}"
        distinct[candidate.lower()] = candidate
    return list(distinct.values())


def _of_systems(layers: list[Layer], names: list[str], path: Path) -> Iterator[str]:
    if len(layers) > 1:
        each = "; ".join(
            f"{name} has {counted(len(layer.rows), 'tree')} in {layer.system_name}"
            for name, layer in zip(names, layers, strict=True)
        )
        yield f"The scans differ in coordinate system, so {path.name} has a layer for each: {each}."
    if any(layer.system is not None and layer.system.is_engineering for layer in layers):
        yield (
            f"A scan's coordinate system is local, or has no known code, so {path.name} has only "
            "its unit: set the layer's system in QGIS."
        )


def _of_columns(trees: pd.DataFrame, table: pd.DataFrame, path: Path) -> Iterator[str]:
    pairs = zip(trees.columns, table.columns, strict=False)
    if renamed := [f"{old} is {new}" for old, new in pairs if str(old) != new]:
        yield f"A GeoPackage ignores the case of names, so in {path.name} {listing(renamed)}."
    if trees.shape[1] > table.shape[1]:
        yield f"{path.name} can hold only the first {table.shape[1]:,} of the trees' columns."
