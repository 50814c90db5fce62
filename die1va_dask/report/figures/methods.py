"""Accuracy side by side: of methods, and of kinds of tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.report.choosing import one_method, ranked_methods, scored_methods
from die1va_dask.report.figures import style
from die1va_dask.report.tables import (
    comparison_table,
    methods_table,
    repetitions_table,
    strata_table,
)
from die1va_dask.report.tables.comparison import WORSE
from die1va_dask.study.names import SIZE_ONLY

MOST_ROWS = 24
_WIDTH = 640


def shown_methods(cube: xr.Dataset, most: int = MOST_ROWS) -> list[str]:
    """The most accurate first. Of very many, the first and size alone are among those kept."""
    ranked = ranked_methods(cube)
    wanted = (*scored_methods(cube)[:1], SIZE_ONLY)
    kept = set(sorted(ranked, key=lambda name: name not in wanted)[:most])
    return [name for name in ranked if name in kept]


def methods_figure(
    cube: xr.Dataset, methods: Sequence[str] | None = None, *, narrow: bool = False
) -> Any:
    """Draw each method's held-out accuracy, with its interval, beside the apparent.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    methods : list of str, default=None
        Those to draw, from the top down. None means up to 24, the most accurate first.
    narrow : bool, default=False
        Whether to lay it out for a phone.

    Returns
    -------
    bokeh.plotting.figure
        For `bokeh.io.show`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.figures import methods_figure
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter", "logistic"], folds=2)
    >>> list(methods_figure(cube).yaxis.major_label_overrides.values())
    ['logistic', 'filter']
    """
    names = list(methods or shown_methods(cube))
    return judged_methods_figure(cube, names, comparison_table(cube), narrow=narrow)


def judged_methods_figure(
    cube: xr.Dataset, names: list[str], comparison: pd.DataFrame, *, narrow: bool = False
) -> Any:
    """The `methods_figure`, for a caller that has the `comparison_table` already."""
    table = methods_table(cube).set_index("method").loc[names].reset_index()
    table = table.filter(regex="^method$|accuracy").assign(y=range(len(names)))
    source = style.source(table)
    plot = _row_frame(names, narrow, padding=16, saved_as="methods")
    style.as_percent(plot.xaxis[0], "Accuracy")
    worse = table["method"].isin(comparison["method"][comparison["verdict"] == WORSE])
    _held_out(plot, table[~worse], "held out, 95% interval", style.BLUE, style.BLUE)
    _held_out(plot, table[worse], "clearly worse than the best", style.GREY, "white")
    each = repetitions_table(cube).dropna(subset="accuracy")
    each = each[each["method"].isin(names)]
    if cube.sizes["repeat"] > 1 and len(each):
        plot.scatter(
            each["accuracy"].to_numpy(),
            np.array([names.index(name) + 0.28 for name in each["method"]]),
            size=3.5,
            color=style.INK,
            alpha=0.7,
            legend_label="one repetition",
        )
    plot.scatter(
        "apparent_accuracy",
        "y",
        source=source,
        marker="diamond",
        size=12,
        fill_color=None,
        line_color=style.VERMILION,
        line_width=1.5,
        legend_label="apparent (optimistic)",
    )
    plot.line(
        [cube.attrs["commonest_share"]] * 2,
        [-0.5, len(names) - 0.5],
        color=style.GREY,
        line_dash="dashed",
        legend_label="commonest species",
    )
    side_by_side = 4 if len(plot.legend.items) <= 4 else 3
    style.legend_above(plot, columns=1 if narrow else side_by_side)
    return plot


def _row_frame(names: list[str], narrow: bool, **options: Any) -> Any:
    width = style.NARROW_ROW_FRAME if narrow else _WIDTH
    plot = style.row_frame(style.row_labels(names, narrow), width, **options)
    if narrow:
        plot.xaxis[0].ticker.desired_num_ticks = 3
    return plot


def _held_out(plot: Any, table: pd.DataFrame, title: str, colour: str, fill: str) -> None:
    if table.empty:
        return
    shared = {"source": style.source(table), "line_color": colour, "legend_label": title}
    plot.segment("accuracy_low", "y", "accuracy_high", "y", line_width=2, **shared)
    style.explain_on_hover(
        plot,
        plot.scatter("accuracy", "y", size=10, fill_color=fill, **shared),
        method="@method",
        held_out="@accuracy{0.0%}",
        apparent="@apparent_accuracy{0.0%}",
    )


def strata_figure(cube: xr.Dataset, method: str | None = None, *, narrow: bool = False) -> Any:
    """Draw held-out accuracy within each size class and `by` value.

    Of more than 24 kinds of tree, it draws the largest.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    method : str, default=None
        None means the first that has results.
    narrow : bool, default=False
        Whether to lay it out for a phone.

    Returns
    -------
    bokeh.plotting.figure
        For `bokeh.io.show`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> from die1va_dask.report.figures import strata_figure
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2, size=["proline"])
    >>> len(strata_figure(cube).yaxis.major_label_overrides)  # the quarters of size
    4
    """
    name = one_method(cube, method)["method"].item()
    table = strata_table(cube).set_index("method")
    own = table.loc[[name]].reset_index(drop=True).nlargest(MOST_ROWS, "trees").sort_index()
    rows = [
        f"{row.column}: {row.value or '(empty)'} (n\u00a0=\u00a0{row.trees:,})"
        for row in own.itertuples()
    ]
    plot, y = _row_frame(rows, narrow, saved_as="accuracy by kind of tree"), np.arange(len(own))
    style.as_percent(plot.xaxis[0], "Held-out accuracy")
    title = style.label(name, 26 if narrow else 44, 1)
    marks: list[tuple[Any, ...]] = [(own["accuracy"], title, "circle", style.SKY, style.SKY)]
    if name != SIZE_ONLY and SIZE_ONLY in scored_methods(cube):
        by_size = table.loc[[SIZE_ONLY], "accuracy"].iloc[own.index]
        marks.append((by_size, "size alone", "triangle", style.VERMILION, None))
    marks.append((own["commonest"], "commonest species", "x", style.INK, None))
    for values, title, marker, line, fill in marks:
        colours = {"line_color": line, "fill_color": fill, "line_width": 1.5}
        plot.scatter(values.to_numpy(), y, marker=marker, size=10, legend_label=title, **colours)
    style.legend_above(plot, columns=1 if narrow else 3)
    return plot
