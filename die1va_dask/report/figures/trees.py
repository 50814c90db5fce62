"""A tree, drawn from its cylinders."""

from typing import Any

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.report.choosing import has_qsm_features
from die1va_dask.report.figures import style

_WIDTH, _HEIGHT = 240, 290
_MOST_CYLINDERS = 8000


def tree_figure(cube: xr.Dataset, tree_id: str) -> Any:
    """The tree's first model from its widest side, to scale. It reads the QSM's file again."""
    rows = np.flatnonzero(cube["tree_id"].values == tree_id)
    if not len(rows) or not has_qsm_features(cube):
        raise InputError(f"the cube has no QSM of a tree named {tree_id!r}")
    source, model = str(cube["source"].values[rows[0]]), cube["model"].values[rows[0]]
    models = read_qsms(source)
    if model >= len(models):
        raise InputError(f"{source} has changed since the run")
    qsm = models[model]

    starts = qsm.start - qsm.position
    ends = starts + qsm.axis * qsm.length[:, None]
    spread = ends[:, :2] - ends[:, :2].mean(axis=0)
    widest = np.linalg.eigh(spread.T @ spread)[1][:, -1]
    x, z = np.stack([starts[:, :2], ends[:, :2]]) @ widest, np.stack([starts[:, 2], ends[:, 2]])
    x, z = x - (x.min() + x.max()) / 2, z - z.min()
    metres_per_pixel = 1.04 * max(np.ptp(x) / _WIDTH, z.max() / _HEIGHT)
    half = metres_per_pixel * _WIDTH / 2
    plot = style.frame(
        _WIDTH,
        _HEIGHT,
        x_range=(-half, half),
        y_range=(0, metres_per_pixel * _HEIGHT),
        y_axis_label="Height (m)",
        output_backend="canvas",
    )
    plot.grid.visible = plot.xaxis.visible = False
    drawn = np.argsort(-qsm.radius, kind="stable")[:_MOST_CYLINDERS]
    (x0, x1), (z0, z1) = x[:, drawn].astype(np.float32), z[:, drawn].astype(np.float32)
    pixels = np.maximum(2 * qsm.radius[drawn] / metres_per_pixel, 0.35).astype(np.float32)
    plot.segment(x0, z0, x1, z1, line_width=pixels, color="#3d3229")
    return plot
