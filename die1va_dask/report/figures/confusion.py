"""The confusion matrix, with producer accuracy and PPV at its edges."""

import re
from typing import Any

import numpy as np
import xarray as xr
from bokeh.palettes import Blues256

from die1va_dask.analysis.metrics import share
from die1va_dask.report.figures import style
from die1va_dask.report.tables import confusion_table
from die1va_dask.report.wording import percent

_WIDTH, _NARROW_WIDTH = 690, 175
_WIDEST_CELL, _NARROWEST_CELL = 170, 23
_EDGE = 56
_MOST_CELLS = 1000  # of more, the empty ones give way to grid lines


def confusion_figure(cube: xr.Dataset, method: str | None = None, *, narrow: bool = False) -> Any:
    """Draw the confusion matrix.

    True species are rows and named species are columns, shaded by each row's shares.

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
    >>> from die1va_dask.report.figures import confusion_figure
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> confusion_figure(cube).yaxis.axis_label
    'True species'
    """
    table = confusion_table(cube, method)
    names, cells = table.iloc[:-1, 0].tolist(), table.iloc[:, 1:].to_numpy(float)
    size, counts = len(names), cells[:-1, :-1]
    cell = int(
        np.clip((_NARROW_WIDTH if narrow else _WIDTH) // size, _NARROWEST_CELL, _WIDEST_CELL)
    )
    roomy = cell >= 44
    rows, columns = _headings(names, cell, narrow)
    height = max(style.text_height(rows) + 4, min(cell, 42))
    edge = (_EDGE if narrow else np.clip(cell, _EDGE, 2 * _EDGE)) / cell
    plot = style.frame(
        round(cell * (size + edge)),
        height * (size + 1),
        "confusion matrix",
        x_range=(-0.5, size - 0.5 + edge),
        y_range=(size + 0.5, -0.5),
        x_axis_location="above",
        x_axis_label="Named species",
        y_axis_label="True species",
    )
    last = size - 0.5 + edge / 2
    style.name_ticks(plot.xaxis[0], [*columns, "Producer\naccuracy"], [*range(size), last])
    style.name_ticks(plot.yaxis[0], [*rows, "PPV"])
    for axis in plot.axis:
        axis.update(axis_line_color=None, major_tick_line_color=None, major_tick_out=0)
    plot.grid.visible = sparse = counts.size > _MOST_CELLS

    y, x = np.nonzero((counts > 0) | (not sparse))
    trees = counts[y, x]
    shares = np.nan_to_num(share(trees, counts.sum(axis=1)[y]))
    data = {
        "x": x,
        "y": y,
        "true": [names[row] for row in y],
        "named": [names[column] for column in x],
        "share": shares,
        "fill": [Blues256[round(255 * (1 - each))] for each in shares],
    }
    squares = plot.rect("x", "y", 1, 1, fill_color="fill", line_color="white", source=data)
    style.explain_on_hover(plot, squares, true="@true", named="@named", share_of_row="@share{0.0%}")
    shown, font = np.flatnonzero(trees), 13 if roomy else 11 if cell >= 32 else 9
    whole = not (counts % 1).any()
    style.write(
        plot,
        font,
        x=x[shown],
        y=y[shown],
        text=[f"{n:.{int(not whole and (roomy or n < 10))}f}" for n in trees[shown]],
        text_color=["white" if each > 0.6 else style.INK for each in shares[shown]],
    )

    edges = {"x": [*[last] * (size + 1), *range(size)], "y": [*range(size + 1), *[size] * size]}
    widths = [edge] * (size + 1) + [1] * size
    plot.rect(**edges, width=widths, height=1, fill_color="#f0f1f3", line_color="white")
    recalls = [percent(each) for each in cells[:-1, -1]]
    style.write(plot, max(font, 11), x=last, y=np.arange(size), text=recalls)
    ppvs = [percent(each, int(roomy)) for each in cells[-1, :-1]]
    style.write(plot, font if cell >= 32 else 8, x=np.arange(size), y=size, text=ppvs)
    corner = [percent(cells[-1, -1])]
    style.write(plot, 13, x=[last], y=[size], text=corner, text_font_style="bold")
    return plot


def _headings(names: list[str], cell: int, narrow: bool) -> tuple[list[str], list[str]]:
    """Of rows and columns. Where names do not fit over the columns, both are numbered."""
    letters = int(cell / style.LETTER_PIXELS) - 1
    row_letters = 16 if narrow else 40
    words = [word for name in names for word in re.split(r"\s|(?<=-)", name)]
    if max(map(len, words)) <= letters and max(map(len, names)) <= 3 * letters:
        columns = [style.label(name, letters, 5) for name in names]
        return [style.label(name, row_letters) for name in names], columns
    numbers = [str(number) for number in range(1, len(names) + 1)]
    rows = [
        style.label(f"{name} [{n}]", row_letters) for n, name in zip(numbers, names, strict=True)
    ]
    return rows, numbers
