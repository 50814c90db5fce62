"""Declaring a kind of store, and the one place that opens and saves zarr."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr
from zarr.codecs import BloscCodec

from die1va_dask.errors import InputError
from die1va_dask.store.held_files import DraftStore
from die1va_dask.store.integrity import (
    ARRAY_FILE,
    CHECKSUMS,
    METADATA,
    CheckedStore,
    Damaged,
    seal,
)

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
    never_blank: Callable[[Mapping[str, Any]], Sequence[str]] = lambda attrs: ()
    """From a store's attributes, the variables that cannot have a chunk of blanks only."""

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

    def open(
        self, path: Path | str, lazy: Sequence[str] = (), without: Sequence[str] = ()
    ) -> xr.Dataset:
        """Read a store of this kind. Its `lazy` variables stay on disk, as Dask arrays."""
        attrs = self._root_attributes(path)
        store = CheckedStore(Path(path).absolute(), attrs.get(CHECKSUMS))
        with _as_damage(path):
            store.check_presence(self.never_blank(attrs))
            dataset = xr.open_zarr(store, consolidated=False, chunks=None, zarr_format=3)
            self.check(dataset, "it")
            dataset = dataset.drop_vars(without, errors="ignore")
            for name, variable in dataset.variables.items():
                if name in lazy:
                    key = f"read-{uuid.uuid4().hex}"
                    variable.data = variable.chunk(
                        variable.encoding["preferred_chunks"], name=key
                    ).data
                else:
                    variable.load()
        dataset = _with_object_strings(dataset)
        dataset.attrs.pop(CHECKSUMS, None)
        dataset.encoding["source"] = str(store.root)
        return dataset

    def verify(self, path: Path) -> bool:
        """Check every file now, and not only when it is read. False if it has no checksums."""
        checksums = self._root_attributes(path).get(CHECKSUMS)
        if checksums is not None:
            CheckedStore(path, checksums).check_contents()
        return checksums is not None

    def save(
        self, dataset: xr.Dataset, path: Path, chunks: Mapping[str, tuple[int, ...]] | None = None
    ) -> None:
        """Write a whole store at `path`, which should be a draft from `outputs`."""
        self.check(dataset)
        write_variables(dataset, path, chunks)
        seal(path)

    def resembles(self, path: Path) -> bool:
        """Whether `path` holds arrays of this kind of store, as a half-made copy does."""
        folders = (path / variable.name for variable in self.variables)
        arrays = sum((each / METADATA).is_file() or (each / "c").is_dir() for each in folders)
        return arrays >= 2

    def strangers(self, path: Path) -> Iterator[Path]:
        """The files and folders in a store of this kind that we did not write."""
        attrs = stored_attributes(path)
        arrays = {variable.name for variable in self.variables} | set(attrs.get("swept", ()))
        arrays |= {key.partition("/")[0] for key in attrs.get(CHECKSUMS, ())}
        for entry in sorted(path.iterdir()):
            if entry.name in arrays and entry.is_dir() and not entry.is_symlink():
                yield from _strangers_in_array(entry, entry)
            elif entry.name != METADATA:
                yield entry

    def _root_attributes(self, path: Path | str) -> Mapping[str, Any]:
        kind = stored_kind(path)
        if kind != self.kind:
            if not Path(path).exists():
                raise InputError(f"{path} does not exist")
            if kind is None and self.resembles(Path(path)):
                raise Damaged.at(path, f"{METADATA} is missing or unreadable")
            found = f"a {kind}, not" if kind else "not"
            raise InputError(f"{path} is {found} a {self.kind}")
        attrs = stored_attributes(path)
        version = attrs.get("format_version")
        if not isinstance(version, int) or version > self.version:
            raise InputError(
                f"{path} has format version {version}, but this die1va reads up to "
                f"{self.version}: upgrade die1va-dask"
            )
        return attrs


def stored_kind(path: Path | str) -> str | None:
    """The kind of our store that lies at `path`, or None for anything else."""
    maker, _, kind = str(stored_attributes(path).get("format")).partition(" ")
    return kind if maker == "die1va" else None


def write_variables(
    dataset: xr.Dataset, path: Path, chunks: Mapping[str, tuple[int, ...]] | None = None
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
    dataset.to_zarr(
        DraftStore(path), mode="a", encoding=encoding, consolidated=False, zarr_format=3
    )


@contextmanager
def _as_damage(path: Path | str) -> Iterator[None]:
    """What zarr and xarray raise on metadata and chunks that they cannot make sense of."""
    try:
        yield
    except (Damaged, PermissionError):
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise Damaged.at(path, error) from error


def stored_attributes(path: Path | str) -> Mapping[str, Any]:
    try:
        return dict(json.loads(Path(path, METADATA).read_bytes())["attributes"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _strangers_in_array(folder: Path, array: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not ARRAY_FILE.fullmatch(entry.relative_to(array).as_posix()):
            yield entry
        elif entry.is_dir():
            yield from _strangers_in_array(entry, array)


def _with_object_strings(dataset: xr.Dataset) -> xr.Dataset:
    """Object arrays are the only strings that zarr, pandas and scikit-learn all take."""
    text = {
        name: variable.to_base_variable().astype(object)
        for name, variable in dataset.variables.items()
        if variable.dtype.kind in "UT"
    }
    coordinates = {name: text.pop(name) for name in dataset.coords if name in text}
    return dataset.assign_coords(coordinates).assign(text)
