"""Declaring a kind of store, and the one place that opens and saves zarr."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec

from die1va_dask.errors import InputError

_DTYPE_KINDS = {"float": "f", "int": "iu", "bool": "b", "text": "OUT"}


@dataclass(frozen=True)
class Variable:
    """One array of a store. One named after its only dimension is always a coordinate."""

    name: str
    dims: tuple[str, ...]
    kind: Literal["float", "int", "bool", "text"]
    description: str
    coordinate: bool = False
    required: bool = True


@dataclass(frozen=True)
class Schema:
    """A kind of store. `kind` names it in the `format` attribute and in messages."""

    kind: str
    version: int
    variables: tuple[Variable, ...]

    def build(self, arrays: Mapping[str, Any], attrs: Mapping[str, Any]) -> xr.Dataset:
        """A Dataset of `arrays`, with their declared dimensions and descriptions."""
        declared = {variable.name: variable for variable in self.variables}
        data: dict[str, Any] = {}
        coordinates: dict[str, Any] = {}
        for name, values in arrays.items():
            variable = declared[name]
            if variable.kind == "text":
                values = np.asarray(values, dtype=object)
            entry = (variable.dims, values, {"description": variable.description})
            (coordinates if variable.coordinate else data)[name] = entry
        stamp = {"format": f"die1va {self.kind}", "format_version": self.version}
        return xr.Dataset(data, coordinates, {**attrs, **stamp})

    def check(self, dataset: xr.Dataset, source: object = "the dataset") -> None:
        """Refuse a Dataset that lacks a declared variable, or holds it in another shape."""
        for variable in self.variables:
            found = dataset.variables.get(variable.name)
            if found is None and not variable.required:
                continue
            if (
                found is None
                or found.dims != variable.dims
                or found.dtype.kind not in _DTYPE_KINDS[variable.kind]
            ):
                raise InputError(
                    f"{source} is not a complete {self.kind}: it needs "
                    f"{variable.name}({', '.join(variable.dims)}) of type {variable.kind}"
                )

    def open(self, path: Path | str) -> xr.Dataset:
        """Open a store of this kind. Numbers are read on use; text comes as Python strings."""
        kind = stored_kind(path)
        if kind != self.kind:
            if not Path(path).exists():
                raise InputError(f"{path} does not exist")
            found = f"a {kind}, not" if kind else "not"
            raise InputError(f"{path} is {found} a {self.kind}")
        version = _attributes(path).get("format_version")
        if not isinstance(version, int) or version > self.version:
            raise InputError(
                f"{path} has format version {version}, but this die1va reads up to "
                f"{self.version}: upgrade die1va-dask"
            )
        try:
            opened = xr.open_zarr(Path(path).absolute(), consolidated=False, chunks=None)
            dataset = _with_object_strings(opened)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        self.check(dataset, path)
        return dataset

    def save(
        self,
        dataset: xr.Dataset,
        path: Path | str,
        chunks: Mapping[str, tuple[int, ...]] | None = None,
    ) -> None:
        """Write a whole store at `path`, which `outputs.replacing` should have provided."""
        self.check(dataset)
        write_variables(dataset, path, chunks)


def stored_kind(path: Path | str) -> str | None:
    """The kind of our store that lies at `path`, or None for anything else."""
    maker, _, kind = str(_attributes(path).get("format")).partition(" ")
    return kind if maker == "die1va" else None


def write_variables(
    dataset: xr.Dataset, path: Path | str, chunks: Mapping[str, tuple[int, ...]] | None = None
) -> None:
    """Add variables and attributes to a store. Those not in `chunks` are one chunk each."""
    dataset = _with_object_strings(dataset).drop_encoding()
    for name, variable in dataset.variables.items():
        if variable.dtype == object and not variable.size:  # xarray would take it for floats
            dataset = dataset.assign({name: variable.to_base_variable().astype("T")})
    encoding = {
        name: {
            "chunks": (chunks or {}).get(str(name), tuple(max(n, 1) for n in variable.shape)),
            "compressors": BloscCodec(cname="lz4", clevel=1),
        }
        for name, variable in dataset.variables.items()
    }
    dataset.to_zarr(path, mode="a", encoding=encoding, consolidated=False, zarr_format=3)


def append_rows(path: Path | str, name: str, rows: np.ndarray) -> None:
    """Lengthen a stored array along its first dimension."""
    zarr.open_array(path, path=name, mode="r+").append(rows)


def _attributes(path: Path | str) -> Mapping[str, Any]:
    try:
        return zarr.open_group(Path(path), mode="r", zarr_format=3).attrs
    except (OSError, ValueError, TypeError):
        return {}


def _with_object_strings(dataset: xr.Dataset) -> xr.Dataset:
    """Object arrays are the only strings that zarr, pandas and scikit-learn all take."""
    text = {
        name: variable.to_base_variable().astype(object)
        for name, variable in dataset.variables.items()
        if variable.dtype.kind in "UT"
    }
    coordinates = {name: text.pop(name) for name in dataset.coords if name in text}
    return dataset.assign_coords(coordinates).assign(text)
