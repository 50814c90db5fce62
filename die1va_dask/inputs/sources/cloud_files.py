"""Files of point clouds: the catalogue of the QSM that we reconstruct, then the shape features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from die1va_dask.clouds.reconstruction import Reconstruction, reconstruct
from die1va_dask.clouds.reconstruction.posture import check_stands_up
from die1va_dask.clouds.reconstruction.seeding import sight_stem
from die1va_dask.errors import InputError
from die1va_dask.features import catalogue
from die1va_dask.inputs.cloud_trees import CloudWork, memory_share
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inputs.sources.interface import Given, Measured, MeasuredSource
from die1va_dask.tables.text import counted, listing

_MOST_CLOUDS_PER_QSM = 2  # With more, the QSMs cannot be the models of those clouds.


@dataclass(frozen=True)
class CloudFiles(MeasuredSource):
    origin = "cloud"
    noun = "point cloud"

    tree_field: str | None = None
    labels: Path | None = None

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
        return replace(self, tree_field=tree_field, labels=options.labels)

    def settings(self) -> Mapping[str, Any]:
        return {"tree_field": self.tree_field or ""}

    def files(self, given: Given) -> list[Path]:
        """The labels table may give its trees an x, a y and a z."""
        clouds = given.kinds.clouds
        if self.labels is None:
            return clouds
        table = self.labels.expanduser().resolve()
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
        return dict(zip(names, families, strict=True))

    def memory_share(self, path: Path) -> float:
        return memory_share(path, self.tree_field)

    def measure(self, files: Sequence[Path], columns: np.ndarray | slice) -> Measured:
        return CloudWork(self.tree_field, _Features.at(columns)).measure(files)


@dataclass(frozen=True)
class _Features:
    """Computes only the families that hold a wanted column."""

    columns: np.ndarray | slice
    of_qsm: frozenset[str]
    of_shape: frozenset[str]

    @classmethod
    def at(cls, columns: np.ndarray | slice) -> Self:
        of_qsm, of_shape = catalogue.feature_families(), catalogue.shape_feature_families()
        wanted = frozenset(np.array([*of_qsm, *of_shape], object)[columns])
        return cls(columns, wanted.intersection(of_qsm), wanted.intersection(of_shape))

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, Reconstruction | None]:
        first_shape = len(catalogue.feature_names())
        row = np.full(first_shape + len(catalogue.shape_feature_names()), np.nan)
        reconstruction = None
        if self.of_qsm:
            reconstruction = reconstruct(points)
            row[:first_shape] = catalogue.compute_features(reconstruction.qsm, self.of_qsm)
        else:  # Reconstruction is what would notice a tree that lies on its side.
            check_stands_up(points, sight_stem(points))
        if self.of_shape:
            row[first_shape:] = catalogue.compute_shape_features(points, self.of_shape)
        return row[self.columns], reconstruction
