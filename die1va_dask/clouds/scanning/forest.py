"""Simulated scans of a simulated forest, written as a user's files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

from die1va_dask.clouds.scanning.scanners import scan_from_ground
from die1va_dask.qsm.simulation import SimulatedTree

_MILLIMETRE = 0.001
_STEP = 0.16  # Degrees between rays. A tree gets tens of thousands of points.


def write_scans(trees: Iterable[SimulatedTree], folder: str | Path) -> None:
    """Scan simulated trees from the ground, and write them as a user's files.

    Parameters
    ----------
    trees : iterable of SimulatedTree
        As from `simulate_forest`.
    folder : str or Path
        It gets ``clouds/ID.laz`` for each tree, and ``labels.csv``. It is made if need be, and
        files of those names are replaced.

    Examples
    --------
    >>> from pathlib import Path
    >>> from die1va_dask.clouds.scanning.forest import write_scans
    >>> from die1va_dask.qsm.simulation import simulate_forest
    >>> write_scans(simulate_forest(2, cylinders=200), "plot")
    >>> sorted(file.as_posix() for file in Path("plot").rglob("*.*"))
    ['plot/clouds/sim0001.laz', 'plot/clouds/sim0002.laz', 'plot/labels.csv']
    """
    clouds = Path(folder) / "clouds"
    clouds.mkdir(parents=True, exist_ok=True)
    labels = []
    for seed, tree in enumerate(trees):
        write_las(clouds / f"{tree.tree_id}.laz", scan_from_ground(tree.qsm, step=_STEP, seed=seed))
        labels.append((tree.tree_id, tree.species))
    table = pd.DataFrame(labels, columns=["tree_id", "species"])
    table.to_csv(Path(folder) / "labels.csv", index=False)


def write_las(
    path: Path, points: np.ndarray, fields: Mapping[str, np.ndarray] | None = None
) -> None:
    """To the millimetre, and compressed if the name ends in .laz."""
    header = laspy.LasHeader(point_format=0, version="1.2")
    header.scales, header.offsets = np.full(3, _MILLIMETRE), points.min(axis=0).round()
    for name, values in (fields or {}).items():
        header.add_extra_dim(laspy.ExtraBytesParams(name, values.dtype))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    for name, values in (fields or {}).items():
        cloud[name] = values
    cloud.write(path, laz_backend=laspy.LazBackend.Lazrs)
