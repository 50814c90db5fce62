"""One browser's view of a run."""

import time
from typing import Any

from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.models.widgets import Div, Select

from die1va_dask.report.live.following import Follower
from die1va_dask.report.live.plots import AccuracyPlot, LossPlot, RatePlot
from die1va_dask.report.live.progress import MethodProgress, Progress
from die1va_dask.report.templating import TEMPLATES

_REFRESH_MILLISECONDS = 3000
_DRAW_SECONDS = 8
"""Figures are redrawn more seldom than text: the browser may share the run's cores."""
_LISTED_METHODS = 12
_WIDTH = 1010
_STYLE = TEMPLATES.get_template("page.css").render() + ".bk-clearfix { width: 100%; }"
_PARTS: Any = TEMPLATES.get_template("live.html").module


class LivePage:
    def __init__(self, document: Document, follower: Follower) -> None:
        self._follower, self._offered, self._next_draw = follower, "", 0.0
        self._status, self._scores, self._notices = self._text(), self._text(), self._text()
        self._accuracy, self._rate, self._loss = AccuracyPlot(), RatePlot(), LossPlot()
        self._method = Select(title="Method in the figures", width=440)
        self._method.on_change("value", lambda attr, old, new: self._draw())
        self._searches = column(self._text(_PARTS.searches()), self._loss.figure)
        self._figures = column(self._method, row(self._accuracy.figure, self._rate.figure))
        parts = self._status, self._scores, self._figures, self._searches, self._notices
        self._refresh()
        document.title = "die1va: the run as it goes"
        # The server ends with the run, and the page should then stay as it is.
        document.config.update(reconnect_session=False, notify_connection_status=False)
        root = column(*parts, styles={"margin": "20px auto"}, width=_WIDTH + 10)
        for model in root.references() - {self._method}:
            model.syncable = False  # or the browser reports every change of layout
        document.add_root(root)
        document.add_periodic_callback(self._refresh, _REFRESH_MILLISECONDS)

    def close(self) -> None:
        """Show the final state."""
        self._refresh()
        self._draw()
        self._method.disabled = True

    def _refresh(self) -> None:
        progress = self._follower.catch_up()
        now = progress.latest if progress.ended else max(time.time(), progress.latest)
        self._offer_methods(progress)
        if progress.ended or time.monotonic() > self._next_draw:
            self._draw()
        scored = [(name, each) for name, each in progress.methods.items() if each.folds]
        best = sorted(scored, key=lambda pair: -pair[1].right / pair[1].trees)[:_LISTED_METHODS]
        _, rates = progress.rates()
        self._scores.text = _PARTS.scores(best, len(scored))
        self._notices.text = _PARTS.notices(progress.notices)
        self._status.text = _PARTS.status(progress, now, rates[-1] if len(rates) else 0)

    def _offer_methods(self, progress: Progress) -> None:
        """Until the reader chooses, show the first method that searches."""
        names = list(progress.methods)
        # A fit on its own has no method name.
        self._method.update(options=[(name, name or "this fit") for name in names])
        if names and (self._method.value == self._offered or self._method.value not in names):
            searching = (name for name in names if progress.methods[name].trails)
            self._method.value = self._offered = next(searching, names[0])

    def _draw(self) -> None:
        progress = self._follower.progress
        method = progress.methods.get(self._method.value, MethodProgress())
        self._figures.visible, self._searches.visible = bool(progress.methods), bool(method.trails)
        self._accuracy.show(method)
        self._rate.show(progress)
        self._loss.show(method)
        self._next_draw = time.monotonic() + _DRAW_SECONDS

    def _text(self, text: str = "") -> Div:
        return Div(text=text, width=_WIDTH, disable_math=True, stylesheets=[_STYLE])
