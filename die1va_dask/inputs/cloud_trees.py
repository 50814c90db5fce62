"""From point cloud files to their trees, whatever is then done with each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from die1va_dask.clouds.formats.chunks import may_number_trees
from die1va_dask.clouds.model import FoundTree
from die1va_dask.clouds.reading import coordinate_system, find_trees, most_points, outline_of
from die1va_dask.clouds.reconstruction import Reconstruction
from die1va_dask.clouds.spacing import point_spacing
from die1va_dask.errors import InputError
from die1va_dask.inputs.pictures import picture_of_points
from die1va_dask.inputs.sources.interface import Measured, Piece, Sample, problem_with
from die1va_dask.qsm.writing import FORMAT

_MOST_HELD_POINTS = 15_000_000  # 360 MB, of all the plots whose trees wait to be measured
_FOOT = 1.0  # Metres above the lowest point

TreeWork = Callable[[np.ndarray], tuple[Any, Reconstruction | None]]
"""From a tree's points to its row, and its reconstruction if it needed one."""


@dataclass(frozen=True)
class CloudWork:
    tree_field: str | None
    work: TreeWork

    def measure(self, files: Sequence[Path]) -> Measured:
        """A file of one tree is measured at once. A plot's trees are left as pieces."""
        measured = Measured()
        for path in files:
            try:
                trees = find_trees(path, self.tree_field)
                crs = coordinate_system(path)
            except Exception as error:
                measured.failures.append(problem_with(path, error))
                continue
            if len(trees) == 1:
                measured.add(self._measure_tree(path, crs, 0, trees[0]))
                continue
            for model, tree in enumerate(trees):
                later = partial(self._measure_tree, path, crs, model, tree)
                measured.pieces.append(Piece(str(path), model, later))
        return measured

    def _measure_tree(self, path: Path, crs: str, model: int, tree: FoundTree) -> Measured:
        """Whatever goes wrong with one tree costs that tree alone."""
        try:
            points = tree.points()
            row, reconstruction = self.work(points)
            sample = _sample(path, points, reconstruction)
        except Exception as error:
            which = f"tree {tree.number}: " if tree.number else ""
            return Measured(failures=[problem_with(path, error, which)])
        return Measured([row], [sample._replace(model=model, name_in_file=tree.number, crs=crs)])


def memory_share(path: Path, tree_field: str | None) -> float:
    """Only a file with a field of tree numbers can leave its trees waiting."""
    try:
        may_be_plot = tree_field is not None or any(map(may_number_trees, outline_of(path).fields))
        return most_points(path) / _MOST_HELD_POINTS if may_be_plot else 0.0
    except InputError:
        return 0.0


def _sample(path: Path, points: np.ndarray, reconstruction: Reconstruction | None) -> Sample:
    heights = points[:, 2] - points[:, 2].min()
    sample = Sample(str(path), FORMAT, height=heights.max(), point_spacing=point_spacing(points))
    sample = sample._replace(picture=picture_of_points(points))
    if reconstruction is None:
        x, y, _ = np.median(points[heights < _FOOT], axis=0)
        return sample._replace(x=x, y=y)
    x, y, _ = reconstruction.position
    return sample._replace(x=x, y=y, resolution=reconstruction.resolution, fit=reconstruction.fit)
