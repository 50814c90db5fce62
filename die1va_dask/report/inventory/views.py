"""The ways to lay the trees out: a map for each coordinate system, and DBH against height."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.events import Tap
from bokeh.models import (
    BasicTicker,
    ColumnDataSource,
    CustomJS,
    CustomJSTickFormatter,
    HoverTool,
    PanTool,
    WheelZoomTool,
)
from scipy.spatial import KDTree

from die1va_dask.inventory.plot.places import Layer, layers_of
from die1va_dask.report.figures import style
from die1va_dask.tables.text import counted

_FOOT = 0.3048  # Metres. The US survey foot is two millionths longer.
_COLUMNS = ("x", "y", "size", "marker", "colour", "fill", "line", "alpha", "tree", "name")


class View(NamedTuple):
    title: str
    map_unit: str
    """Empty if it is no map."""
    axes: tuple[str, str]
    rows: list[int]
    """Of the trees that it shows."""
    x: list[float]
    y: list[float]
    spacing: float
    """The usual distance between neighbours, as a share of the view's extent."""


def views_of(trees: pd.DataFrame, dataset: xr.Dataset) -> list[View]:
    layers = layers_of(trees, dataset)
    views = [_map(trees, layer, alone=len(layers) == 1) for layer in layers]
    sizes = trees[["dbh", "height"]].to_numpy(float) * [100, 1]
    rows = np.flatnonzero(np.isfinite(sizes).all(axis=1))
    if len(rows):
        axes = "DBH (cm)", "Height (m)"
        views.append(_view("DBH and height", "", axes, rows, sizes[rows]))
    return views


def positions_in_words(trees: pd.DataFrame, views: list[View]) -> dict[str, str]:
    """By tree id, as on the tree's map, so in the unit of its scan."""
    ids = trees["tree_id"].tolist()
    return {
        ids[row]: f"{x:.1f}, {y:.1f} {view.map_unit}"
        for view in views
        if view.map_unit
        for row, x, y in zip(view.rows, view.x, view.y, strict=True)
    }


def _map(trees: pd.DataFrame, layer: Layer, alone: bool) -> View:
    metres = layer.metres_per_unit
    unit = {1: "m", _FOOT: "ft"}.get(round(metres, 5), f"× {metres:.4g} m")
    title = "Map" if alone else f"Map of {counted(len(layer.rows), 'tree')}"
    if layer.system is not None or not alone:
        title += f" in {layer.system_name}"
    return _view(title, unit, (f"x ({unit})", f"y ({unit})"), layer.rows, layer.coordinates(trees))


def _view(
    title: str, map_unit: str, axes: tuple[str, str], rows: np.ndarray, places: np.ndarray
) -> View:
    extents = np.ptp(places, axis=0)
    extents = np.where(extents > 0, extents.max() if map_unit else extents, 1)
    distinct = np.unique((places - places.min(axis=0)) / extents, axis=0)
    spacing = min(np.median(KDTree(distinct).query(distinct, 2)[0][:, 1]), 1)
    x, y = places.round(3).T.tolist()
    return View(title, map_unit, axes, rows.tolist(), x, y, float(spacing))


def tree_plot() -> Any:
    """An empty plot that fills its place. The page's script draws a view in it."""
    pan, zoom = PanTool(), WheelZoomTool(zoom_on_axis=False)
    plot = style.frame(
        None,
        None,
        sizing_mode="stretch_both",
        output_backend="canvas",
        x_range=(0, 1),
        y_range=(0, 1),
        tools=[pan, zoom],
        active_drag=pan,
        active_scroll=zoom,
        toolbar_location=None,
        outline_line_color=style.FAINT,
        lod_threshold=None,
        name="trees",
    )
    plot.yaxis.major_label_orientation = "vertical"
    # Map coordinates are long, and bokeh would write them as powers of ten.
    plot.axis.formatter = CustomJSTickFormatter(code="return String(+tick.toFixed(4))")
    plot.axis.ticker = BasicTicker(desired_num_ticks=4)

    trees = ColumnDataSource({name: [] for name in _COLUMNS})
    marks = plot.scatter(
        "x",
        "y",
        source=trees,
        size="size",
        marker="marker",
        fill_color="fill",
        line_color="colour",
        line_width="line",
        fill_alpha="alpha",
        line_alpha="alpha",
    )
    plot.add_tools(HoverTool(renderers=[marks], tooltips="@tree: @name", limit=1))
    ring = ColumnDataSource({"x": [], "y": [], "size": []})
    for colour, width in ("white", 5), (style.INK, 2):
        plot.scatter(source=ring, size="size", fill_color=None, line_color=colour, line_width=width)

    parts = {"plot": plot, "marks": trees, "ring": ring}
    resized = CustomJS(args=parts, code="treePlot.resized(plot, marks, ring)")
    for side in "inner_width", "inner_height":
        plot.js_on_change(side, resized)
    plot.js_on_event(Tap, CustomJS(code="treePlot.tapped(cb_obj.x, cb_obj.y)"))
    return plot
