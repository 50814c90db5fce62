"""Accuracy or time against a swept parameter."""

from itertools import cycle
from typing import Any, Literal

import numpy as np
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.report.choosing import grid_of, scored_methods
from die1va_dask.report.figures import style
from die1va_dask.report.tables import methods_table

_WIDTH = 380


def sweep_figure(
    cube: xr.Dataset,
    parameter: str,
    measure: Literal["accuracy", "seconds"] = "accuracy",
    *,
    narrow: bool = False,
) -> Any:
    """Draw accuracy or time against a swept parameter.

    Thin lines join methods that differ only in `parameter`, and a bold line is their mean.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    parameter : str
        One of ``cube.attrs["swept"]``.
    measure : str, default="accuracy"
        Or "seconds".
    narrow : bool, default=False
        Whether to lay it out for a phone.

    Returns
    -------
    bokeh.plotting.figure
        For `bokeh.io.show`.

    Examples
    --------
    A sweep takes a workflow file.

    >>> import subprocess, sys
    >>> from pathlib import Path
    >>> from die1va_dask import open_results
    >>> from die1va_dask.report.figures import sweep_figure
    >>> _ = Path("study.toml").write_text('''
    ... data = { generate = "forest", samples = 18, species = 2, cylinders = 100 }
    ... folds = 2
    ... method = [{ name = "filter", grid = { n_features = [1, 2, 4] } }]''')
    >>> command = [sys.executable, "-m", "die1va_dask", "run", "study.toml", "-o", "run"]
    >>> _ = subprocess.run(command, check=True, capture_output=True)
    >>> sweep_figure(open_results("run"), "n_features", "seconds").yaxis.axis_label
    'Seconds per repetition'
    """
    swept = cube.attrs["swept"]
    if parameter not in swept:
        raise InputError(f"{parameter!r} was not swept: choose from {', '.join(swept) or 'none'}")
    table = methods_table(cube)
    table = table[table[parameter].notna() & (table[parameter] != "")]
    numeric = cube[parameter].dtype.kind in "if"
    values = sorted(set(table[parameter])) if numeric else list(dict.fromkeys(table[parameter]))
    table = table[table["method"].isin(scored_methods(cube))]
    table = table.assign(
        x=[values.index(value) for value in table[parameter]],
        grid=list(map(grid_of, table["method"])),
    ).sort_values("x")

    known = table[measure].dropna().tolist() or [0, 1]
    low, high = min(known), max(known)
    margin = max(0.08 * (high - low), 0.01 * high, 0.001)
    y_range = (low - margin, high + margin) if measure == "accuracy" else (0, 1.08 * high)
    x_range = (-0.5, len(values) - 0.5)
    width, name = style.NARROW_FRAME if narrow else _WIDTH, f"{measure} by {parameter}"
    plot = style.frame(width, 220, name, x_range=x_range, y_range=y_range, x_axis_label=parameter)
    plot.xgrid.visible = False
    _name_values(plot.xaxis[0], [f"{value:g}" if numeric else value for value in values], width)
    if measure == "accuracy":
        style.as_percent(plot.yaxis[0], "Held-out accuracy")
    else:
        plot.yaxis.axis_label = "Seconds per repetition"
    others = [name for name in swept if name != parameter]
    lines = [line for _, line in table.groupby(["grid", *others], dropna=False)]
    xs, ys = ([line[column].tolist() for line in lines] for column in ("x", measure))
    plot.multi_line(xs, ys, color=style.GREY, alpha=0.35)
    source = style.source(table[["x", measure, "method"]])
    points = plot.scatter("x", measure, source=source, size=4, color=style.GREY, alpha=0.6)
    style.explain_on_hover(plot, points, method="@method")
    grids = table.groupby("grid", sort=False)
    for (name, own), colour, marker in zip(grids, cycle(style.COLOURS), cycle(style.MARKERS)):
        mean = own.groupby("x")[measure].mean()
        shared = {"color": colour, "legend_label": style.label(name, 24, 1)}
        plot.line(mean.index.to_numpy(), mean.to_numpy(), line_width=2, **shared)
        plot.scatter(mean.index.to_numpy(), mean.to_numpy(), marker=marker, size=9, **shared)
    if len(grids):
        style.legend_above(plot, columns=1 if narrow else 2)
    return plot


def _name_values(axis: Any, values: list[str], width: int) -> None:
    """Slanted where they would collide, and thinned out where even that is too tight."""
    step = len(values) // (width // 16) + 1
    labels = [style.label(value, 24, 1) for value in values[::step]]
    style.name_ticks(axis, labels, range(0, len(values), step))
    if max(map(len, labels)) * len(labels) * style.LETTER_PIXELS > 0.9 * width:
        axis.major_label_orientation = np.pi / 3
