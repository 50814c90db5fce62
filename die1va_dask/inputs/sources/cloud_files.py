"""Files of point clouds: the catalogue of the QSM that we reconstruct, then the shape features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from die1va_dask.clouds.reconstruction import Reconstruction, model_tree
from die1va_dask.clouds.sighting import sight_tree
from die1va_dask.errors import InputError
from die1va_dask.features import catalogue
from die1va_dask.inputs.cloud_trees import CloudWork, memory_share
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inputs.sources.interface import Given, Measured, MeasuredSource
from die1va_dask.paths import user_path
from die1va_dask.tables.text import counted, listing

_SIZES = "shape_size"
_MOST_CLOUDS_PER_QSM = 2  # With more, the QSMs cannot be the models of those clouds.


@dataclass(frozen=True)
class CloudFiles(MeasuredSource):
    origin = "cloud"
    noun = "point cloud"

    tree_field: str | None = None
    labels: Path | None = None
    spared_families: frozenset[str] = frozenset()

    def recognises(self, given: Given) -> bool:
        """Clouds that lie beside other tools' QSMs are taken for what those were made from."""
        clouds, qsms = given.kinds
        if qsms and len(clouds) > _MOST_CLOUDS_PER_QSM * len(qsms):
            raise InputError(
                f"the data mix {counted(len(clouds), 'point cloud')}, such as {clouds[0].name}, "
                f"with {counted(len(qsms), 'QSM')}, such as {qsms[0].name}: give one kind, "
                f"as with '{clouds[0].with_name('*' + clouds[0].suffix)}'"
            )
        return bool(clouds) and not qsms

    def configured(self, options: InputOptions, earlier: Mapping[str, Any]) -> Self:
        tree_field = options.tree_field or earlier.get("tree_field") or None
        spared = _spared_families(options)
        return replace(self, tree_field=tree_field, labels=options.labels, spared_families=spared)

    def settings(self) -> Mapping[str, Any]:
        return {"tree_field": self.tree_field or ""}

    def files(self, given: Given) -> list[Path]:
        """The labels table may give its trees an x, a y and a z."""
        clouds = given.kinds.clouds
        if self.labels is None:
            return clouds
        table = user_path(self.labels).resolve()
        return [file for file in clouds if file.name != table.name or file.resolve() != table]

    def notes(self, given: Given) -> list[str]:
        clouds = set(self.files(given))
        if not (others := [file.name for file in given.found.files if file not in clouds]):
            return []
        return [
            f"Passed over {counted(len(others), 'file')} with no point cloud: {listing(others)}"
        ]

    def attributes(self) -> Mapping[str, Any]:
        return {"catalogue_version": catalogue.CATALOGUE_VERSION, **self.settings()}

    def features(self) -> Mapping[str, str]:
        names = (*catalogue.feature_names(), *catalogue.shape_feature_names())
        families = (*catalogue.feature_families(), *catalogue.shape_feature_families())
        pairs = zip(names, families, strict=True)
        return {name: family for name, family in pairs if family not in self.spared_families}

    def memory_share(self, path: Path) -> float:
        return memory_share(path, self.tree_field)

    def measure(self, files: Sequence[Path], columns: np.ndarray | slice) -> Measured:
        wanted = np.array(list(self.features()), object)[columns]
        return CloudWork(self.tree_field, _Features.named(wanted)).measure(files)


def _spared_families(options: InputOptions) -> frozenset[str]:
    """The shape families that a study excludes whole.

    It still reads excluded sizes, so the QSM's features stay, and `shape_size` if any shape does.
    """
    if options.families:  # These say what to compute.
        return frozenset()
    spared = frozenset().union(*map(catalogue.shape_families_like, options.exclude_features))
    return spared if spared.issuperset(catalogue.shape_feature_families()) else spared - {_SIZES}


@dataclass(frozen=True)
class _Features:
    """Computes only the families that hold a wanted column."""

    columns: np.ndarray
    of_qsm: frozenset[str]
    of_shape: frozenset[str]

    @classmethod
    def named(cls, names: np.ndarray) -> Self:
        every_name = pd.Index([*catalogue.feature_names(), *catalogue.shape_feature_names()])
        columns = every_name.get_indexer(pd.Index(names))
        of_qsm, of_shape = catalogue.feature_families(), catalogue.shape_feature_families()
        wanted = frozenset(np.array([*of_qsm, *of_shape], object)[columns])
        return cls(columns, wanted.intersection(of_qsm), wanted.intersection(of_shape))

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, Reconstruction | None]:
        first_shape = len(catalogue.feature_names())
        row = np.full(first_shape + len(catalogue.shape_feature_names()), np.nan)
        sighting, reconstruction = sight_tree(points), None
        if self.of_qsm:
            reconstruction = model_tree(sighting)
            row[:first_shape] = catalogue.compute_features(reconstruction, self.of_qsm)
        if self.of_shape:
            row[first_shape:] = catalogue.features_from_sighting(sighting, self.of_shape)
        return row[self.columns], reconstruction
