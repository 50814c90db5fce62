"""How the chosen features are distributed in each species."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.analysis.metrics import known_mean
from die1va_dask.errors import InputError
from die1va_dask.report.choosing import one_method
from die1va_dask.report.figures import style
from die1va_dask.report.tables.trees import tree_codes

PANELS = 4
MOST_SPECIES, RIVALS = 24, 11
"""Of more species, one is shown only beside its rivals, or a report would grow by their square."""
_PANEL_PIXELS = 190
_FILLED = 0.84
_TICK_PIXELS = 24
_LOG_FROM_RATIO = 20
_ENDS = 0.5 - _FILLED / 2 - 0.02, 0.5 + _FILLED / 2 + 0.02
"""Where, in a panel, whiskers and boxes are cut."""
_QUANTILES = {"low": 0.05, "first": 0.25, "median": 0.5, "third": 0.75, "high": 0.95}


def features_figure(
    cube: xr.Dataset,
    species: Any = None,
    method: str | None = None,
    features: Sequence[str] | None = None,
    *,
    narrow: bool = False,
) -> Any:
    """Draw box plots, by species, of the features that a method chose.

    Boxes hold the middle half of the trees, and whiskers 90% of them. An arrow ends what runs off
    its panel.

    Parameters
    ----------
    cube : xarray.Dataset
        A study's results, from `evaluate` or `open_results`.
    species : str or int, default=None
        The one whose four most chosen features are drawn. None means all together. Of more than 24
        species, it is drawn beside only the 11 that are most easily confused with it.
    method : str, default=None
        None means the first that chooses features.
    features : list of str, default=None
        Others to draw instead, from ``cube["trait"]``.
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
    >>> from die1va_dask.report.figures import features_figure
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, ["filter"], folds=2)
    >>> list(features_figure(cube, 0, features=["proline"]).yaxis.major_label_overrides.values())
    ['0', '1', '2']
    """
    names = cube["species"].values.tolist()
    if species is not None and species not in names:
        raise InputError(f"no species is named {species!r}")
    features = list(features or _most_chosen(cube, species, method))
    if unknown := set(features) - set(cube["trait"].values):
        raise InputError(f"the cube keeps no values of {min(unknown)!r}: see its `trait`")
    shown = _shown_species(cube, species, method)
    names = [names[place] for place in shown]
    grid = _Grid(names, features, narrow, f"traits of {'all' if species is None else species}")
    boxes = []
    for panel, quantiles in enumerate(_quantiles(cube, features, shown)):
        places, ticks = _fit_panel(quantiles)
        left, top = grid.add_panel(panel, ticks)
        own = pd.DataFrame(left + places.clip(*_ENDS), columns=list(_QUANTILES)).assign(
            y=top + np.arange(len(names)),
            cut_low=places[:, 0] < _ENDS[0],
            cut_high=places[:, -1] > _ENDS[1],
            species=list(map(str, names)),
            value=[f"{median:.4g}" for median in quantiles[:, 2]],
            fill=[style.ORANGE if name == species else "#bcd7e8" for name in names],
        )
        boxes.append(own.dropna())
    plot = grid.draw()
    _draw_boxes(plot, pd.concat(boxes))
    return plot


class _Grid:
    """Panels a unit wide in one frame, since a frame for each would make large reports slow.

    They stand side by side or, if `narrow`, one below the other. A unit of y is a species' row.
    """

    def __init__(self, names: list[Any], features: list[str], narrow: bool, saved_as: str) -> None:
        self._labels, self._saved_as = style.row_labels(names, narrow), saved_as
        self._titles = [_wrap_name(name) for name in features]
        self._columns = 1 if narrow else len(features)
        self._row_pixels = style.text_height(self._labels) + 6
        self._head = (style.text_height(self._titles) + 10) / self._row_pixels
        self._height = self._head + len(names) + _TICK_PIXELS / self._row_pixels
        self._corners: list[tuple[int, float]] = []
        self._ticks: list[tuple[float, float, str]] = []

    def add_panel(self, panel: int, ticks: dict[float, str]) -> tuple[int, float]:
        """The panel's left edge, and the y of its first species."""
        row, left = divmod(panel, self._columns)
        top = row * self._height + self._head + 0.5
        self._corners.append((left, top))
        self._ticks += [(left + x, top, text) for x, text in ticks.items()]
        return left, top

    def draw(self) -> Any:
        left, top = np.array(self._corners).T
        rows, tops = len(self._labels), np.unique(top)
        plot = style.frame(
            _PANEL_PIXELS * self._columns,
            round(len(tops) * self._height * self._row_pixels),
            self._saved_as,
            x_range=(0, self._columns),
            y_range=(len(tops) * self._height, 0),
        )
        plot.xaxis.visible = plot.grid.visible = False
        places = np.add.outer(tops, np.arange(rows)).round(4).ravel().tolist()
        style.name_ticks(plot.yaxis[0], self._labels * len(tops), places)
        plot.yaxis[0].update(axis_line_color=None, major_tick_line_color=None, major_tick_out=0)
        above = {"y": top - 0.5, "y_offset": -3, "text_baseline": "bottom"}
        style.write(plot, 11, x=left + 0.5, text=self._titles, **above)
        ticks = pd.DataFrame(self._ticks, columns=["tick", "top", "mark"])
        source = style.source(ticks.assign(top=ticks["top"] - 0.5, foot=ticks["top"] + rows - 0.5))
        plot.segment("tick", "top", "tick", "foot", source=source, color=style.FAINT)
        below = {"y": "foot", "y_offset": 4, "text_baseline": "top"}
        style.write(plot, 11, x="tick", text="mark", source=source, **below)
        plot.rect(left + 0.5, top + (rows - 1) / 2, 0.95, rows, color=None, line_color="#b8bec6")
        return plot


def _shown_species(cube: xr.Dataset, species: Any, method: str | None) -> np.ndarray:
    """Their places along `species`, in order."""
    if species is None or cube.sizes["species"] <= MOST_SPECIES:
        return np.arange(cube.sizes["species"])
    own = cube["species"].values.tolist().index(species)
    one = one_method(cube, method, selecting=True)
    counts = one["confusion"].values.sum(axis=0)
    given = one["probability"].values[:, one["true_species"].values == species]
    # The probability, which is under 1, only settles ties.
    confused = (
        counts[own] + counts[:, own] + np.nan_to_num(known_mean(given.reshape(-1, len(counts)), 0))
    )
    confused[own] = np.inf
    return np.sort(np.argsort(-confused, kind="stable")[: RIVALS + 1])


def _quantiles(cube: xr.Dataset, features: list[str], shown: np.ndarray) -> np.ndarray:
    """Features by the `shown` species by `_QUANTILES`, with each tree counted once."""
    trees, labels, _ = tree_codes(cube)
    rows = np.isin(labels[trees], shown)
    values = pd.DataFrame(cube["trait_values"].sel(trait=features).values[rows])
    by_tree = values.where(np.isfinite(values)).groupby(trees[rows]).mean()
    quantiles = by_tree.groupby(labels[by_tree.index]).quantile(list(_QUANTILES.values()))
    return quantiles.to_numpy().reshape(len(shown), len(_QUANTILES), -1).transpose(2, 0, 1)


def _draw_boxes(plot: Any, data: pd.DataFrame) -> None:
    source = style.source(data)
    plot.segment("low", "y", "high", "y", source=source, color=style.INK)
    boxes = plot.hbar(
        "y", 0.62, "third", "first", source=source, fill_color="fill", line_color=style.INK
    )
    medians, y = data["median"].to_numpy(), data["y"].to_numpy()
    plot.segment(medians, y - 0.31, medians, y + 0.31, color=style.INK, line_width=2)
    for end, angle in (("low", np.pi / 2), ("high", -np.pi / 2)):
        if len(cut := data[data[f"cut_{end}"]]):
            place = cut[end].to_numpy(), cut["y"].to_numpy()
            plot.scatter(*place, marker="triangle", angle=angle, size=7, color=style.INK)
    style.explain_on_hover(plot, boxes, species="@species", median="@value")


def _most_chosen(cube: xr.Dataset, species: Any, method: str | None) -> list[str]:
    shares = one_method(cube, method, selecting=True)["voter_share"]
    own = (shares.mean("species") if species is None else shares.sel(species=species)).values
    own = own * pd.Index(cube["feature"].values.tolist()).isin(cube["trait"].values.tolist())
    best = np.argsort(-own, kind="stable")[:PANELS]
    return cube["feature"].values[best[own[best] > 0]].tolist()


def _fit_panel(quantiles: np.ndarray) -> tuple[np.ndarray, dict[float, str]]:
    """Where the quantiles fall in a panel from 0 to 1, and its ticks."""
    known = quantiles[~np.isnan(quantiles).any(axis=1)]
    if not len(known):
        return quantiles, {}
    if known.min() == known.max():
        return quantiles - known.min() + 0.5, {0.5: f"{known.min():g}"}
    logarithmic = known.min() > 0 and known[:, 3].max() > _LOG_FROM_RATIO * known[:, 1].min()
    scale: Any = np.log10 if logarithmic else np.asarray
    low, high = _limits(scale(known))

    def place(values: np.ndarray) -> np.ndarray:
        return 0.5 + _FILLED * ((scale(values) - low) / (high - low) - 0.5)

    for marks in _log_marks(low, high) if logarithmic else _linear_marks(low, high):
        marks = marks[abs(place(marks) - 0.5) <= _FILLED / 2 + 1e-9]
        texts = [f"{mark:.10g}" for mark in marks]
        room = np.diff(place(marks)).min(initial=1) * _PANEL_PIXELS
        if room > style.LETTER_PIXELS * max(map(len, texts), default=0) + 10:
            break
    return place(quantiles), {
        x: text
        for x, text in zip(place(marks).round(4).tolist(), texts, strict=True)
        if (0.5 - abs(x - 0.5)) * _PANEL_PIXELS > len(text) * style.LETTER_PIXELS / 2
    }


def _limits(quantiles: np.ndarray) -> tuple[float, float]:
    """Of a panel's axis. Every median is within them, but no one species may squeeze the rest."""
    boxes, medians = quantiles[:, [1, 3]], quantiles[:, 2]
    if (lengths := np.ptp(boxes, axis=1)).any():
        reach = max(np.ptp(medians), 5 * np.median(lengths[lengths > 0]))
        boxes = boxes.clip(medians.min() - reach, medians.max() + reach)
    # The boxes get at least half of the axis, unless there is nothing to see but whiskers.
    spare = np.ptp(boxes) / 2 or np.inf
    return max(quantiles.min(), boxes.min() - spare), min(quantiles.max(), boxes.max() + spare)


def _linear_marks(low: float, high: float) -> Iterator[np.ndarray]:
    """Choices of round numbers, from dense to sparse."""
    unit = 10 ** np.floor(np.log10((high - low) / 10))
    for step in unit * np.array([1, 2, 2.5, 4, 5, 10, 20, 25, 40, 50]):
        yield np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0


def _log_marks(low: float, high: float) -> Iterator[np.ndarray]:
    """Likewise, between two powers of ten."""
    powers = np.arange(np.floor(low), np.floor(high) + 1)
    for within in ((1, 2, 5), (1, 3)):
        yield np.outer(10**powers, within).ravel()
    for step in range(1, len(powers) + 1):
        yield 10 ** powers[powers % step == 0]


def _wrap_name(name: str) -> str:
    """Names have no spaces, so lines may end after a slash or an underscore."""
    letters = int(_PANEL_PIXELS / style.LETTER_PIXELS)
    wrapped = style.label(re.sub("(?<=[/_])", " ", name), letters, 4)
    return re.sub("(?<=[/_]) ", "", wrapped)
