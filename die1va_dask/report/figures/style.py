"""What all figures share: colours, the frame, and labels made from users' text."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import pandas as pd
from bokeh.models import ColumnDataSource, FixedTicker, HoverTool, NumeralTickFormatter, SaveTool
from bokeh.palettes import Colorblind8
from bokeh.plotting import figure

# Okabe and Ito's palette. Shape or position always says the same as colour.
BLUE, ORANGE, _, GREEN, SKY, VERMILION, PURPLE, _ = Colorblind8
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE)
MARKERS = ("circle", "triangle", "square", "diamond", "inverted_triangle", "star", "plus")
INK, GREY, FAINT = "#1c2430", "#6b7480", "#e3e6ea"
FONT = "Helvetica, Arial, sans-serif"
LINE_PIXELS = 14
LETTER_PIXELS = 6.8

NARROW_FRAME = 275
"""The width of the data area of a figure for a phone, beside an axis of numbers."""
NARROW_ROW_FRAME, _NARROW_LETTERS = 195, 23
"""And beside a column of names of so many letters."""

_UNFIT_FOR_FILES = re.compile(r"[^\w.]+")
_TEX_OPENING = re.compile(r"\$(?=\$)|\\(?=[\[(])")


def label(text: object, width: int = 34, lines: int = 3) -> str:
    """Users' text, wrapped to fit, and kept from being read as TeX by an invisible joiner.

    What is too long loses its middle, since long names tend to differ at their ends.
    """
    wrapped = textwrap.wrap(str(text), width) or [""]
    if len(wrapped) > lines:
        wrapped[lines - 1 :] = ["…" + " ".join(wrapped)[1 - width :]]
    return _TEX_OPENING.sub("\\g<0>\u2060", "\n".join(wrapped))


def text_height(labels: Iterable[str]) -> int:
    return LINE_PIXELS * max((text.count("\n") + 1 for text in labels), default=1)


def frame(width: int | None, height: int | None, saved_as: str = "figure", **options: Any) -> Any:
    """A plain figure whose data area has this size, and which saves itself as SVG."""
    options = {
        "output_backend": "svg",
        "tools": [SaveTool(filename=_UNFIT_FOR_FILES.sub("-", saved_as)[:60].strip("-."))],
        "outline_line_color": None,
    } | options
    plot: Any = figure(frame_width=width, frame_height=height, **options)
    plot.toolbar.update(logo=None, autohide=True)
    plot.grid.grid_line_color = FAINT
    for axis in plot.axis:
        axis.update(
            axis_label_text_font=FONT,
            axis_label_text_font_style="normal",
            axis_label_text_color=INK,
            major_label_text_font=FONT,
            major_label_text_font_size="12px",
            major_label_text_color=INK,
            major_label_text_line_height=1.0,
            axis_line_color=GREY,
            major_tick_line_color=GREY,
            major_tick_in=0,
            minor_tick_line_color=None,
        )
    return plot


def name_ticks(axis: Any, labels: Sequence[str], places: Iterable[float] | None = None) -> None:
    """Put `labels` at `places`, by default 0, 1, 2 and so on."""
    ticks = list(range(len(labels)) if places is None else places)
    axis.ticker = FixedTicker(ticks=ticks)
    axis.major_label_overrides = dict(zip(ticks, labels, strict=True))


def row_labels(names: Iterable[object], narrow: bool) -> list[str]:
    return [label(name, _NARROW_LETTERS, 4) if narrow else label(name) for name in names]


def row_frame(labels: Sequence[str], width: int, padding: int = 12, **options: Any) -> Any:
    """A frame with a named row at y = 0, 1, 2 and so on, from the top down."""
    height = len(labels) * (text_height(labels) + padding)
    plot = frame(width, height, y_range=(len(labels) - 0.5, -0.5), **options)
    name_ticks(plot.yaxis[0], labels)
    plot.yaxis[0].update(axis_line_color=None, major_tick_line_color=None)
    plot.xgrid.cross_bounds = (-0.5, len(labels) - 0.5)
    return plot


def source(table: pd.DataFrame) -> ColumnDataSource:
    """One copy of the table, for several renderers."""
    return ColumnDataSource(table.to_dict("list"))


def as_percent(axis: Any, title: str) -> None:
    axis.update(axis_label=title, formatter=NumeralTickFormatter(format="0[.]0%"))


def write(plot: Any, size: int = 12, **options: Any) -> None:
    """Text in the data area, where bokeh reads neither TeX nor HTML."""
    defaults = {"text_color": INK, "text_align": "center", "text_baseline": "middle"}
    plot.text(text_font={"value": FONT}, text_font_size=f"{size}px", **defaults | options)


def explain_on_hover(plot: Any, renderer: Any, **fields: str) -> None:
    """`fields` map captions to columns of the renderer's data, which bokeh shows as text."""
    tooltips = [(caption.replace("_", " "), field) for caption, field in fields.items()]
    plot.add_tools(HoverTool(renderers=[renderer], tooltips=tooltips, visible=False))


def legend_above(plot: Any, columns: int = 4) -> None:
    """Make room at the top of the frame. Bokeh would stretch a legend outside a fixed frame."""
    [legend] = plot.legend
    spacing = 10 if columns > 1 else 0
    room, y_range = (20 + spacing) * ceil(len(legend.items) / columns) + 4, plot.y_range
    y_range.end += (y_range.end - y_range.start) * room / plot.frame_height
    plot.frame_height += room
    legend.update(
        location="top_left",
        background_fill_alpha=1,
        ncols=columns,
        orientation="horizontal",
        border_line_color=None,
        label_text_font=FONT,
        label_text_font_size="12px",
        label_text_color=INK,
        padding=0,
        margin=2,
        spacing=spacing,
    )
