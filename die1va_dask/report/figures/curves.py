"""Accuracy against the number of features, or of labelled trees."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.report.curves import (
    FEWEST_POINTS,
    MOST_CURVES,
    N_FEATURES,
    curves_of,
    other_methods,
)
from die1va_dask.report.figures import style

_WIDTH, _HEIGHT = 640, 300
_DASHES = ("dashed", "dotted", "dashdot")
_ROUND_STEPS = (1, 2, 3, 5)


def curve_figure(cube: xr.Dataset, parameter: str = N_FEATURES, *, narrow: bool = False) -> Any:
    """Draw accuracy against the number of features, or of trees trained on.

    Up to three of the study's other methods are drawn as level lines.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    parameter : str, default="n_features"
        Or "tree_share". The study must sweep three or more of its values.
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
    >>> from die1va_dask.report.figures import curve_figure
    >>> _ = Path("study.toml").write_text('''
    ... data = { generate = "forest", samples = 18, species = 2, cylinders = 100 }
    ... folds = 2
    ... method = [{ name = "filter", grid = { n_features = [1, 2, 4] } }]''')
    >>> command = [sys.executable, "-m", "die1va_dask", "run", "study.toml", "-o", "run"]
    >>> _ = subprocess.run(command, check=True, capture_output=True)
    >>> curve_figure(open_results("run")).xaxis.axis_label
    'Features'
    """
    if not (curves := curves_of(cube, parameter)):
        raise InputError(
            f"no curve over {parameter!r}: it takes 1 to {MOST_CURVES} methods with a grid of "
            f"{FEWEST_POINTS} or more values of n_features or tree_share"
        )
    others = other_methods(cube, parameter).head(len(_DASHES))
    plot = _frame(pd.concat(curves.values()), others, parameter, narrow)
    ends = [plot.x_range.start, plot.x_range.end]
    looks = zip(curves.items(), style.COLOURS, style.MARKERS, strict=False)
    for (name, curve), colour, marker in looks:
        source = style.source(curve[["x", "method", "accuracy", "accuracy_low", "accuracy_high"]])
        plot.varea("x", "accuracy_low", "accuracy_high", source=source, color=colour, alpha=0.12)
        shared = {"source": source, "color": colour, "legend_label": style.label(name, 44, 1)}
        plot.line("x", "accuracy", line_width=2, **shared)
        points = plot.scatter("x", "accuracy", marker=marker, size=8, **shared)
        style.explain_on_hover(plot, points, method="@method", held_out="@accuracy{0.0%}")
    for (name, accuracy), dash in zip(others.items(), _DASHES, strict=False):
        label = style.label(name, 44, 1)
        plot.line(ends, [accuracy] * 2, color=style.INK, line_dash=dash, legend_label=label)
    style.legend_above(plot, columns=1 if narrow else 2)
    return plot


def _frame(points: pd.DataFrame, others: pd.Series, parameter: str, narrow: bool) -> Any:
    """Features go on a log scale, since the first few matter most. Trees go from 0."""
    accuracies = pd.concat([points["accuracy_low"], points["accuracy_high"], others])
    y_range = accuracies.min() - 0.01, accuracies.max() + 0.01
    fewest, most = points["x"].min(), points["x"].max()
    frame = partial(style.frame, style.NARROW_FRAME if narrow else _WIDTH, _HEIGHT, y_range=y_range)
    if parameter == N_FEATURES:
        x_range = fewest / 1.1, most * 1.1
        plot = frame("accuracy by features", x_axis_type="log", x_range=x_range)
        decades = 10 ** np.arange(len(f"{most:.0f}"))
        ticks = np.outer(decades, _ROUND_STEPS[::2] if narrow else _ROUND_STEPS).ravel().tolist()
        style.name_ticks(plot.xaxis[0], [f"{tick:,}" for tick in ticks], ticks)
        plot.xaxis.axis_label = "Features"
    else:
        plot = frame("accuracy by training trees", x_range=(0, 1.04 * most))
        plot.xaxis.axis_label = "Trees trained on"
    style.as_percent(plot.yaxis[0], "Held-out accuracy")
    return plot
