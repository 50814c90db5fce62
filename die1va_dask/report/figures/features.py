"""How the chosen features are distributed in each species."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import FixedTicker, LinearAxis

from die1va_dask.errors import InputError
from die1va_dask.report.choosing import one_method
from die1va_dask.report.figures import style
from die1va_dask.report.tables.trees import tree_codes

PANELS = 4
_PANEL_PIXELS = 190
_FILLED = 0.84
_QUANTILES = {"low": 0.05, "first": 0.25, "median": 0.5, "third": 0.75, "high": 0.95}


def features_figure(
    cube: xr.Dataset,
    species: Any = None,
    method: str | None = None,
    features: Sequence[str] | None = None,
) -> Any:
    """Box plots by species of the features most chosen for `species`, or for all of them.

    `features` names others instead, from those along the cube's `trait`. Boxes hold the middle
    half of the trees, and whiskers 90% of them.
    """
    names = cube["species"].values.tolist()
    if species is not None and species not in names:
        raise InputError(f"no species is named {species!r}")
    features = list(features or _most_chosen(cube, species, method))
    if unknown := set(features) - set(cube["trait"].values):
        raise InputError(f"the cube keeps no values of {min(unknown)!r}: see its `trait`")
    trees, labels, _ = tree_codes(cube)
    values = pd.DataFrame(cube["trait_values"].sel(trait=features).values)
    by_tree = values.where(np.isfinite(values)).groupby(trees).mean()
    quantiles = by_tree.groupby(labels).quantile(list(_QUANTILES.values())).to_numpy()
    quantiles = quantiles.reshape(len(names), len(_QUANTILES), -1).transpose(2, 0, 1)

    # Panels share one frame, each a unit wide: a frame for each would make large reports slow.
    places = np.empty_like(quantiles)
    ticks: dict[float, str] = {}
    for panel, own in enumerate(quantiles):
        places[panel], own_ticks = _fit_panel(own, panel)
        ticks |= own_ticks
    panels = len(features)
    plot = style.row_frame(names, _PANEL_PIXELS * panels, padding=6, x_range=(0, panels))
    style.name_ticks(plot.xaxis[0], list(ticks.values()), ticks)
    plot.xaxis[0].update(axis_line_color=None, major_label_text_font_size="11px")
    plot.xgrid.ticker, plot.ygrid.visible = FixedTicker(ticks=list(ticks)), False
    middles, rows = np.arange(panels) + 0.5, len(names)
    plot.rect(middles, (rows - 1) / 2, 0.95, rows, fill_color=None, line_color="#b8bec6")
    _title_panels(plot, features)

    data = pd.DataFrame(places.reshape(-1, len(_QUANTILES)), columns=list(_QUANTILES)).assign(
        y=np.tile(np.arange(rows), panels),
        species=list(map(str, names)) * panels,
        value=[f"{median:.4g}" for median in quantiles[..., 2].flat],
        fill=[style.ORANGE if name == species else "#bcd7e8" for name in names] * panels,
    )
    data = data.dropna()
    source = style.source(data)
    plot.segment("low", "y", "high", "y", source=source, color=style.INK)
    boxes = plot.hbar(
        "y", 0.62, "third", "first", source=source, fill_color="fill", line_color=style.INK
    )
    medians, y = data["median"].to_numpy(), data["y"].to_numpy()
    plot.segment(medians, y - 0.31, medians, y + 0.31, color=style.INK, line_width=2)
    style.explain_on_hover(plot, boxes, species="@species", median="@value")
    return plot


def _most_chosen(cube: xr.Dataset, species: Any, method: str | None) -> list[str]:
    shares = one_method(cube, method, selecting=True)["voter_share"]
    own = (shares.mean("species") if species is None else shares.sel(species=species)).values
    own = own * pd.Index(cube["feature"].values.tolist()).isin(cube["trait"].values.tolist())
    best = np.argsort(-own, kind="stable")[:PANELS]
    return cube["feature"].values[best[own[best] > 0]].tolist()


def _fit_panel(values: np.ndarray, panel: int) -> tuple[np.ndarray, dict[float, str]]:
    """Where `values` fall in their panel, and its ticks. Wide positive ranges go on a log scale."""
    low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    if not low < high:
        return values - low + panel + 0.5, {} if np.isnan(low) else {panel + 0.5: f"{low:g}"}
    scale: Any = np.log10 if low > 0 and high > 200 * low else np.asarray
    start, width = scale(low), scale(high) - scale(low)
    steps = 10 ** np.floor(np.log10(width / 10)) * np.array([1, 2, 2.5, 4, 5, 10, 20, 25, 40, 50])
    if scale is np.log10:
        steps = np.arange(1, np.ceil(width) + 1)
    for step in steps:
        marks = np.arange(np.ceil(start / step), np.floor((start + width) / step) + 1) * step + 0
        texts = [f"{10**mark if scale is np.log10 else mark:.10g}" for mark in marks]
        room = step / width * _FILLED * _PANEL_PIXELS
        if room > style.LETTER_PIXELS * max(map(len, texts), default=0) + 14:
            break

    def place(scaled: np.ndarray) -> np.ndarray:
        return panel + 0.5 + _FILLED * ((scaled - start) / width - 0.5)

    ticks = zip(place(marks).round(4).tolist(), texts, strict=True)
    return place(scale(values)), {
        x: text
        for x, text in ticks
        if (0.5 - abs(x - panel - 0.5)) * _PANEL_PIXELS > len(text) * style.LETTER_PIXELS / 2
    }


def _title_panels(plot: Any, features: list[str]) -> None:
    letters = int(_PANEL_PIXELS / style.LETTER_PIXELS)
    titles = [_wrap_name(name, letters) for name in features]
    axis = LinearAxis(
        axis_line_color=None,
        major_tick_line_color=None,
        major_tick_out=0,
        major_label_text_font=style.FONT,
        major_label_text_color=style.INK,
    )
    style.name_ticks(axis, titles, [panel + 0.5 for panel in range(len(titles))])
    plot.add_layout(axis, "above")


def _wrap_name(name: str, letters: int) -> str:
    """Names have no spaces, so lines may end after a slash or an underscore."""
    wrapped = style.label(re.sub("(?<=[/_])", " ", name), letters, 4)
    return re.sub("(?<=[/_]) ", "", wrapped)
