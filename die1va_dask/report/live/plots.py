"""The live page's figures. Each is built once, and then given new data."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, NumeralTickFormatter

from die1va_dask.report.figures import style
from die1va_dask.report.live.progress import MethodProgress, Progress

_CELL_WIDTH, _CELL_HEIGHT = 175, 144
_NAME_LETTERS = 26
# Within a cell, whose side is 1 and whose y runs down.
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.04, 0.92, 0.34, 0.84


def _frame(height: int, **options: Any) -> Any:
    """As wide as its place on the page."""
    options = {"x_range": (0, 1), "y_range": (0, 1), "output_backend": "canvas"} | options
    return style.frame(None, height, toolbar_location=None, sizing_mode="stretch_width", **options)


def _source(*columns: str) -> ColumnDataSource:
    return ColumnDataSource({name: [] for name in columns})


def _fill(source: ColumnDataSource, rows: Sequence[Sequence[Any]]) -> None:
    """Bokeh sends and draws nothing if the rows are those it has."""
    source.data = {name: [row[place] for row in rows] for place, name in enumerate(source.data)}


class AccuracyPlot:
    def __init__(self) -> None:
        self.figure = plot = _frame(200, y_range=(0, 1.04), x_axis_label="Folds finished")
        style.as_percent(plot.yaxis[0], "Held out: each fold, and so far")
        plot.xaxis[0].ticker.min_interval = 1
        self._scores = _source("fold", "own", "so_far")
        plot.scatter("fold", "own", source=self._scores, size=6, color=style.GREY)
        plot.line("fold", "so_far", source=self._scores, line_width=2, color=style.BLUE)

    def show(self, method: MethodProgress) -> None:
        _fill(self._scores, method.scores)
        self.figure.x_range.update(start=method.folds - len(method.scores), end=method.folds + 1)


class RatePlot:
    def __init__(self) -> None:
        labels = {"x_axis_label": "Time into the run", "y_axis_label": "Candidates per second"}
        self.figure = plot = _frame(200, **labels)
        plot.xaxis[0].formatter = NumeralTickFormatter(format="00:00:00")
        plot.xaxis[0].ticker.update(min_interval=1, desired_num_ticks=4)
        plot.yaxis[0].formatter = NumeralTickFormatter(format="0,0")
        self._rates = _source("second", "rate")
        plot.line("second", "rate", source=self._rates, line_width=2, color=style.BLUE)
        plot.scatter("second", "rate", source=self._rates, size=3, color=style.BLUE)

    def show(self, progress: Progress) -> None:
        seconds, rates = progress.rates()
        _fill(self._rates, np.column_stack([seconds, rates]).tolist())
        if len(seconds):
            self.figure.x_range.update(start=max(seconds[0] - 1, 0), end=seconds[-1] + 1)
            self.figure.y_range.end = 1.1 * rates.max() + 1


class LossPlot:
    """A small chart for each species, all in one frame, which is quick to draw."""

    def __init__(self) -> None:
        self.figure = plot = _frame(_CELL_HEIGHT, y_range=(1, 0))
        plot.axis.visible = plot.grid.visible = False
        self._cells = _source("left", "right", "top", "bottom", "name", "loss")
        self._trails = _source("xs", "ys", "colour", "width")
        self._ends = _source("x", "y")
        plot.quad("left", "right", "top", "bottom", source=self._cells, color="#f4f6f8")
        plot.multi_line("xs", "ys", color="colour", line_width="width", source=self._trails)
        plot.scatter("x", "y", source=self._ends, size=5, color=style.BLUE)
        text = {"x": "left", "source": self._cells, "text_align": "left"}
        style.write(plot, 11, y="top", text="name", text_baseline="bottom", y_offset=-3, **text)
        style.write(plot, 11, y="bottom", text="loss", text_baseline="top", y_offset=4, **text)

    def show(self, method: MethodProgress, width: int) -> None:
        """In as many columns as fit into `width` pixels."""
        columns = max(width // _CELL_WIDTH, 1)
        cells, trails, ends = [], [], []
        for place, (species, own) in enumerate(sorted(method.trails.items())):
            row, column = divmod(place, columns)
            points = [np.array(trail) for trail in own]
            moves, loss = np.maximum(np.concatenate(points).max(axis=0), (2, 1e-12)) * (1, 1.1)
            for each in points:
                xs = column + _LEFT + (_RIGHT - _LEFT) * (each[:, 0] - 1) / (moves - 1)
                ys = row + _BOTTOM - (_BOTTOM - _TOP) * each[:, 1] / loss
                look = (style.BLUE, 2) if each is points[-1] else ("#b8bec6", 1)
                trails.append((xs.tolist(), ys.tolist(), *look))
            ends.append((xs[-1], ys[-1]))
            box = column + _LEFT, column + _RIGHT, row + _TOP, row + _BOTTOM
            first, last = points[-1][[0, -1], 1]
            cells.append((*box, style.label(species, _NAME_LETTERS), f"{first:.3g} → {last:.3g}"))
        rows = max(ceil(len(cells) / columns), 1)
        self.figure.x_range.end = columns
        self.figure.frame_height, self.figure.y_range.start = rows * _CELL_HEIGHT, rows
        for source, data in ((self._cells, cells), (self._trails, trails), (self._ends, ends)):
            _fill(source, data)
