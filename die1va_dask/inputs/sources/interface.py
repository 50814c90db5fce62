"""What a kind of input must do. To add one, subclass `MeasuredSource` and list it in `registry`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.fields import FIELD, field_feature, field_features
from die1va_dask.inputs.fields.naming import Use, uses_behind
from die1va_dask.inputs.finding import Found, find_files
from die1va_dask.inputs.kinds import Kinds, sort_by_kind
from die1va_dask.inputs.options import InputOptions
from die1va_dask.store.features import positions_of


@dataclass(frozen=True)
class Given:
    """The paths that the user gave as data."""

    paths: list[Path]
    tree_field: str | None = None
    """Naming one says that the data are point clouds."""

    @cached_property
    def found(self) -> Found:
        """The files in them. Folders are searched once, however many sources ask."""
        return find_files(self.paths)

    @cached_property
    def kinds(self) -> Kinds:
        """Its point clouds and QSMs, which are likewise told apart once."""
        return sort_by_kind(self.found.files)


@dataclass(frozen=True)
class WantedFeatures:
    required: Sequence[str] | None = None
    """These come first, in this order. None stands for every feature."""
    optional: Sequence[str] = ()
    """Names that a user typed, in any case. Those that are features follow the required ones."""
    families: Sequence[str] = ()
    """If any are named, and no features are required, only theirs are wanted."""
    pictures: bool = True
    """Whether a store's pictures of its trees are wanted too."""

    def among(self, names: np.ndarray, families: np.ndarray, holder: object) -> np.ndarray | slice:
        """Where they stand in `names`, the features of `holder`."""
        if self.required is None and self.families:
            return _in_families(self.families, families, holder)
        if self.required is None:
            return slice(None)
        typed = {name.strip().casefold() for name in self.optional}
        further = [name for name in names if name.casefold() in typed and name not in self.required]
        return positions_of([*self.required, *further], names, holder)

    def field_uses(self, asked: Sequence[Use]) -> Sequence[Use]:
        """The field columns to read. If features are required, they alone decide."""
        return asked if self.required is None else uses_behind(field_features(self.required))

    def measured(self, stand_in: str) -> "WantedFeatures":
        """Less the field features. If those are all, `stand_in` is measured, to find the trees."""
        families = [family for family in self.families if family.lower() != FIELD]
        if self.families and not families:
            raise InputError(
                f"the family {FIELD} alone leaves nothing to measure: give the table itself as the "
                "data"
            )
        if not self.required:
            return replace(self, families=families)
        required = [name for name in self.required if not field_feature(name)]
        return replace(self, required=required or [stand_in])

    def in_order(self, dataset: xr.Dataset) -> xr.Dataset:
        """Field features are added last, but the required ones must stand as they were named."""
        if not field_features(self.required or ()):
            return dataset
        names, families = dataset["feature"].values, dataset["family"].values
        return dataset.isel(feature=self.among(names, families, "the data"))


def _in_families(patterns: Sequence[str], families: np.ndarray, holder: object) -> np.ndarray:
    known = list(dict.fromkeys(families))
    chosen = []
    for pattern in patterns:
        matches = [family for family in known if fnmatchcase(family.lower(), pattern.lower())]
        if not matches:
            raise InputError(f"{holder} has no family {pattern!r}, only {', '.join(known)}")
        chosen += matches
    return np.flatnonzero(np.isin(families, chosen))


class Sample(NamedTuple):
    """What the feature store says of one measured model, besides its features."""

    source: str
    """The file's path, as it was given to `measure`."""
    format: str
    model: int = 0
    name_in_file: str = ""
    resolution: float = np.nan
    height: float = np.nan
    x: float = np.nan
    y: float = np.nan
    fit: float = np.nan
    point_spacing: float = np.nan
    crs: str = ""
    picture: str = ""


class Piece(NamedTuple):
    """One of several trees in a file that has been read, to be measured by a task of its own."""

    source: str
    model: int
    measure: Callable[[], "Measured"]


@dataclass
class Measured:
    """What came of some files: a row of features for each sample, and the problems."""

    rows: list[Any] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    passed_over: list[dict[str, str]] = field(default_factory=list)
    """Files of another kind, which are no failures."""
    pieces: list[Piece] = field(default_factory=list)
    """The work that is left on these files."""

    def add(self, other: "Measured") -> None:
        for name, entries in vars(other).items():
            getattr(self, name).extend(entries)


def problem_with(path: Path, error: Exception, which: str = "") -> dict[str, str]:
    """An entry for `failures` or `passed_over`. `which` names one tree in a file of several."""
    cause = str(error) if isinstance(error, InputError) else repr(error)
    return {"source": str(path), "cause": which + cause.removeprefix(f"{path}: ")}


class _Recognising(ABC):
    @abstractmethod
    def recognises(self, given: Given) -> bool:
        """Whether the data are of this kind."""


class ReadSource(_Recognising):
    """A file or folder that holds its features already."""

    @abstractmethod
    def read(
        self, given: Given, options: InputOptions, wanted: WantedFeatures, need_labels: bool
    ) -> xr.Dataset:
        """The features and labels, as in the feature store."""


class MeasuredSource(_Recognising):
    """Files whose features must be computed. Extraction names, labels and stores their rows."""

    origin: str
    """The store's attribute of that name."""
    noun: str
    """What messages call the content of a file, such as `QSM`."""

    def configured(self, options: InputOptions, earlier: Mapping[str, Any]) -> Self:
        """The source as the options set it, or else the attributes of the store that grows."""
        options.refuse_cloud_options()
        return self

    def settings(self) -> Mapping[str, Any]:
        """What, besides a file, decides its rows. If that changes, they are measured again."""
        return {}

    def files(self, given: Given) -> list[Path]:
        """The files to measure, sorted, without reading them."""
        return given.found.files

    def notes(self, given: Given) -> list[str]:
        """What the user should know of the choice of files."""
        return []

    def memory_share(self, path: Path) -> float:
        """Of the memory that waiting `Piece`s may take, how much this file's could."""
        return 0.0

    def attributes(self) -> Mapping[str, Any]:
        """Further attributes of the store."""
        return {}

    @abstractmethod
    def features(self) -> Mapping[str, str]:
        """The name of every feature, in order, with its family."""

    @abstractmethod
    def measure(self, files: Sequence[Path], columns: np.ndarray | slice) -> Measured:
        """One task's work: the features at `columns`. A bad file is a failure, not an error."""


Source = ReadSource | MeasuredSource
