"""The memory that `die1va extract` takes for one simulated plot of 50 million points."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from benchmarks.timing import Figure, peak_memory
from die1va_dask.clouds.scanning import scan_from_ground
from die1va_dask.qsm.simulation import simulate_forest
from die1va_dask.store.features import open_features

_TREES, _POINTS_PER_TREE = 500, 100_000
_DISTINCT_TREES = 10
_STRIPS = 100  # Each holds some points of every tree, as the scans of a real plot do.
_TREES_IN_A_ROW, _METRES_APART = 25, 8.0
_CORNER = np.array([634_000.0, 4_881_000.0, 250.0])
_LIMIT_GB = 3.0
_WORKERS = 2


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        write_plot(plot := Path(scratch, "plot.laz"))
        for scheduler in ("threads", "processes"):
            store = Path(scratch, f"{scheduler}.zarr")
            options = "--scheduler", scheduler, "--workers", _WORKERS
            gigabytes, seconds = peak_memory("extract", plot, *options, "-o", store)
            if open_features(store).sizes["sample"] != _TREES:
                raise RuntimeError("some trees of the plot were not measured")
            yield Figure(
                f"Peak memory of extracting a simulated plot of 50 million points and {_TREES} "
                f"trees, on {_WORKERS} {scheduler}",
                f"{gigabytes:.2f} GB ({seconds:.0f} s)",
                f"under {_LIMIT_GB:g} GB",
                gigabytes < _LIMIT_GB,
            )


def write_plot(path: Path) -> None:
    """A few simulated scans, repeated on a grid, in map coordinates and numbered in `treeID`."""
    rng = np.random.default_rng(0)
    scans = np.stack(list(_scans(rng)))
    trees = np.arange(_TREES)
    rows, columns = np.divmod(trees, _TREES_IN_A_ROW)
    feet = _CORNER + _METRES_APART * np.column_stack([columns, rows, 0 * trees])
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = np.full(3, 0.001), _CORNER
    header.add_extra_dim(laspy.ExtraBytesParams("treeID", np.dtype("i4")))
    with laspy.open(path, "w", header=header) as writer:
        for strip in np.split(scans, _STRIPS, axis=1):
            points = strip[trees % _DISTINCT_TREES] + feet[:, None]
            records = laspy.ScaleAwarePointRecord.zeros(points[..., 0].size, header=header)
            order = rng.permutation(len(records))
            records.x, records.y, records.z = points.reshape(-1, 3)[order].T
            records["treeID"] = np.repeat(trees + 1, strip.shape[1])[order]
            writer.write_points(records)


def _scans(rng: np.random.Generator) -> Iterator[np.ndarray]:
    for tree in simulate_forest(_DISTINCT_TREES):
        points = scan_from_ground(tree.qsm, step=0.04) - tree.qsm.position
        yield rng.choice(points, _POINTS_PER_TREE, replace=len(points) < _POINTS_PER_TREE)
