"""Accuracy side by side: of methods, and of kinds of tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from die1va_dask.report.choosing import one_method, scored_methods
from die1va_dask.report.figures import style
from die1va_dask.report.tables import methods_table, repetitions_table, strata_table
from die1va_dask.study.names import SIZE_ONLY

MOST_ROWS = 24
_WIDTH = 640


def shown_methods(cube: xr.Dataset) -> list[str]:
    """All that have results, or of very many the first, size alone and the most accurate."""
    names = scored_methods(cube)
    accuracy = dict(zip(cube["method"].values, cube["mean_accuracy"].values, strict=True))
    ranked = sorted(names, key=lambda name: (name not in (names[0], SIZE_ONLY), -accuracy[name]))
    kept = set(ranked[:MOST_ROWS])
    return [name for name in names if name in kept]


def methods_figure(cube: xr.Dataset, methods: Sequence[str] | None = None) -> Any:
    """Each method's held-out accuracy with its interval and repetitions, beside the apparent."""
    names = list(methods or shown_methods(cube))
    table = methods_table(cube).set_index("method").loc[names].reset_index()
    source = style.source(table.filter(regex="^method$|accuracy").assign(y=range(len(names))))
    plot = style.row_frame(names, _WIDTH, padding=16)
    style.as_percent(plot.xaxis[0], "Accuracy")
    held_out = {"source": source, "color": style.BLUE, "legend_label": "held out, 95% interval"}
    plot.segment("accuracy_low", "y", "accuracy_high", "y", line_width=2, **held_out)
    style.explain_on_hover(
        plot,
        plot.scatter("accuracy", "y", size=10, **held_out),
        method="@method",
        held_out="@accuracy{0.0%}",
        apparent="@apparent_accuracy{0.0%}",
    )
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
    style.legend_above(plot)
    return plot


def strata_figure(cube: xr.Dataset, method: str | None = None) -> Any:
    """Held-out accuracy within each size class and `by` value, or the largest of very many."""
    name = one_method(cube, method)["method"].item()
    table = strata_table(cube).set_index("method")
    own = table.loc[[name]].reset_index(drop=True).nlargest(MOST_ROWS, "trees").sort_index()
    rows = [
        f"{row.column}: {row.value or '(empty)'} (n\u00a0=\u00a0{row.trees:,})"
        for row in own.itertuples()
    ]
    plot, y = style.row_frame(rows, _WIDTH), np.arange(len(own))
    style.as_percent(plot.xaxis[0], "Held-out accuracy")
    title = style.label(name, 44, 1)
    marks: list[tuple[Any, ...]] = [(own["accuracy"], title, "circle", style.SKY, style.SKY)]
    if name != SIZE_ONLY and SIZE_ONLY in scored_methods(cube):
        by_size = table.loc[[SIZE_ONLY], "accuracy"].iloc[own.index]
        marks.append((by_size, "size alone", "triangle", style.VERMILION, None))
    marks.append((own["commonest"], "commonest species", "x", style.INK, None))
    for values, title, marker, line, fill in marks:
        colours = {"line_color": line, "fill_color": fill, "line_width": 1.5}
        plot.scatter(values.to_numpy(), y, marker=marker, size=10, legend_label=title, **colours)
    style.legend_above(plot)
    return plot
