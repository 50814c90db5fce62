"""A tree, drawn from its points or its cylinders."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from die1va_dask.clouds.reading import find_trees, most_points
from die1va_dask.errors import InputError
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.report.choosing import has_drawable_trees
from die1va_dask.report.figures import style
from die1va_dask.tables.text import grouped

_WIDTH, _HEIGHT = 240, 290
_MOST_CYLINDERS = 8000
_MOST_POINTS = 12_000
_MOST_POINTS_READ = 10_000_000  # Of all the files that a report reads again
_COLOUR = "#3d3229"


def tree_figure(cube: xr.Dataset, tree_id: str) -> Any:
    """Draw a tree from its widest side, to scale.

    It reads the tree's first scan or model again, so the file must be where the run read it.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    tree_id : str
        One of ``cube["tree_id"]``.

    Returns
    -------
    bokeh.plotting.figure
        For `bokeh.io.show`.

    Examples
    --------
    >>> from die1va_dask import evaluate, extract_features
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> from die1va_dask.report.figures import tree_figure
    >>> write_forest(simulate_forest(30), "plot")
    >>> store = extract_features("plot/qsms", labels="plot/labels.csv")
    >>> cube = evaluate(store, methods=["filter"], folds=2)
    >>> tree_figure(cube, "sim0001").title.text
    'Tree sim0001'
    """
    source, _ = _place_of(cube, tree_id)
    return _figures_from(cube, source, [tree_id])[tree_id]


def tree_figures(cube: xr.Dataset, tree_ids: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Of those whose files are still at hand, and small enough to be worth reading again."""
    if not has_drawable_trees(cube):
        return
    points_left: float = _MOST_POINTS_READ
    for source, trees in grouped(tree_ids, lambda tree: _place_of(cube, tree)[0]).items():
        with suppress(InputError):
            points = most_points(Path(source)) if cube.attrs["origin"] == "cloud" else 0
            if points <= points_left:
                points_left -= points
                yield from _figures_from(cube, source, trees).items()


def _place_of(cube: xr.Dataset, tree_id: str) -> tuple[str, int]:
    rows = np.flatnonzero(cube["tree_id"].values == tree_id)
    if not len(rows) or not has_drawable_trees(cube):
        raise InputError(f"the cube has no QSM or point cloud of a tree named {tree_id!r}")
    return str(cube["source"].values[rows[0]]), int(cube["model"].values[rows[0]])


def _figures_from(cube: xr.Dataset, source: str, tree_ids: list[str]) -> dict[str, Any]:
    places = {tree: _place_of(cube, tree)[1] for tree in tree_ids}
    try:
        if cube.attrs["origin"] == "cloud":
            scans = find_trees(source, cube.attrs["tree_field"] or None)
            return {
                tree: _draw_points(tree, scans[place].points()) for tree, place in places.items()
            }
        models = read_qsms(source)
        return {tree: _draw_cylinders(tree, models[place]) for tree, place in places.items()}
    except IndexError:
        raise InputError(f"{source} has changed since the run") from None


def _draw_points(tree_id: str, points: np.ndarray) -> Any:
    plot, _, x, z = _side_view(tree_id, points[None] - points[0])
    drawn = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    plot.scatter(x[0, drawn], z[0, drawn], size=1.2, color=_COLOUR, alpha=0.6, line_color=None)
    return plot


def _draw_cylinders(tree_id: str, qsm: QSM) -> Any:
    starts = qsm.start - qsm.position
    ends = starts + qsm.axis * qsm.length[:, None]
    plot, metres_per_pixel, x, z = _side_view(tree_id, np.stack([starts, ends]))
    drawn = np.argsort(-qsm.radius, kind="stable")[:_MOST_CYLINDERS]
    (x0, x1), (z0, z1) = x[:, drawn], z[:, drawn]
    pixels = np.maximum(2 * qsm.radius[drawn] / metres_per_pixel, 0.35).astype(np.float32)
    plot.segment(x0, z0, x1, z1, line_width=pixels, color=_COLOUR)
    return plot


def _side_view(tree_id: str, point_sets: np.ndarray) -> tuple[Any, float, np.ndarray, np.ndarray]:
    """An empty plot that fits them all, its metres per pixel, and the points' places in it."""
    spread = point_sets[-1, :, :2] - point_sets[-1, :, :2].mean(axis=0)
    widest = np.linalg.eigh(spread.T @ spread)[1][:, -1]
    x, z = point_sets[..., :2] @ widest, point_sets[..., 2]
    x, z = x - (x.min() + x.max()) / 2, z - z.min()
    metres_per_pixel = 1.04 * max(np.ptp(x) / _WIDTH, z.max() / _HEIGHT)
    half = metres_per_pixel * _WIDTH / 2
    plot = style.frame(
        _WIDTH,
        _HEIGHT,
        f"tree {tree_id}",
        title=style.label(f"Tree {tree_id}", 30),
        x_range=(-half, half),
        y_range=(0, metres_per_pixel * _HEIGHT),
        y_axis_label="Height (m)",
        min_border_bottom=10,
        output_backend="canvas",
    )
    plot.title.update(text_font=style.FONT, text_color=style.INK)
    plot.grid.visible = plot.xaxis.visible = False
    return plot, metres_per_pixel, x.astype(np.float32), z.astype(np.float32)
