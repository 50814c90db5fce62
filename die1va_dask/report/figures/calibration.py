"""Whether a stated probability is borne out."""

from typing import Any

import numpy as np
import xarray as xr

from die1va_dask.report.figures import style
from die1va_dask.report.tables import calibration_table


def calibration_figure(cube: xr.Dataset, method: str | None = None, *, narrow: bool = False) -> Any:
    """Draw held-out accuracy against the probability that a method stated.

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
    >>> from die1va_dask.report.figures import calibration_figure
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> calibration_figure(cube).xaxis.axis_label
    'Probability of the named species'
    """
    table = calibration_table(cube, method)
    table["size"] = 5 + 17 * np.sqrt(table["predictions"] / table["predictions"].max())
    source = style.source(table)
    side = style.NARROW_FRAME if narrow else 340
    plot = style.frame(side, side, "calibration", x_range=(0, 1.04), y_range=(-0.04, 1.04))
    style.as_percent(plot.xaxis[0], "Probability of the named species")
    style.as_percent(plot.yaxis[0], "Named rightly")
    plot.line([0, 1], [0, 1], color=style.GREY, line_dash="dashed")
    plot.line("probability", "accuracy", source=source, color=style.BLUE)
    style.explain_on_hover(
        plot,
        plot.scatter("probability", "accuracy", size="size", source=source, color=style.BLUE),
        predictions="@predictions{0,0}",
        stated="@probability{0.0%}",
        right="@accuracy{0.0%}",
    )
    return plot
