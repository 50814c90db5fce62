"""The report's figures as functions of a results cube. Show one with `bokeh.io.show`."""

from die1va_dask.report.figures.calibration import calibration_figure
from die1va_dask.report.figures.confusion import confusion_figure
from die1va_dask.report.figures.curves import curve_figure
from die1va_dask.report.figures.features import features_figure
from die1va_dask.report.figures.methods import methods_figure, strata_figure
from die1va_dask.report.figures.sweeps import sweep_figure
from die1va_dask.report.figures.trees import tree_figure

__all__ = [
    "calibration_figure",
    "confusion_figure",
    "curve_figure",
    "features_figure",
    "methods_figure",
    "strata_figure",
    "sweep_figure",
    "tree_figure",
]
