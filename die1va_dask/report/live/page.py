"""One browser's view of a run."""

import time
from typing import Any

from bokeh.document import Document
from bokeh.events import ConnectionLost, DocumentReady
from bokeh.layouts import column, row
from bokeh.models import CustomJS
from bokeh.models.widgets import Div, Select

from die1va_dask.report.live.following import Follower
from die1va_dask.report.live.plots import AccuracyPlot, LossPlot, RatePlot
from die1va_dask.report.live.progress import MethodProgress, Progress
from die1va_dask.report.live.state import state_of
from die1va_dask.report.templating import TEMPLATES
from die1va_dask.study.names import is_run

_REFRESH_MILLISECONDS = 3000
_PATIENCE_MILLISECONDS = 20_000
"""A tunnel can die without closing. A page that hears nothing for so long says that it is stale."""
_DRAW_SECONDS = 8
"""Figures are redrawn more seldom than text: the browser may share the run's cores."""
_LISTED_METHODS = 12
_WIDTH, _MARGINS = 1040, 28
_STRETCH: dict[str, Any] = {"sizing_mode": "stretch_width"}
_PARTS: Any = TEMPLATES.get_template("live.html").module
_STYLE = TEMPLATES.get_template("page.css").render()
_FRAME: Any = """{% block postamble %}{{ head }}{% endblock %}
{% block contents %}{{ above }}{{ super() }}{{ below }}{% endblock %}"""

# The text is kept out of bokeh's layout, which would measure and paint every figure anew for it.
# The messenger's tags are its parts by element id, a status for when out of touch, and a pulse.
_WRITE = """
    function write(id, html) {
        const part = document.getElementById(id)
        if (part.written != html) part.innerHTML = part.written = html
    }"""
_SHOW_STALE = 'write("status", messenger.tags[1])'
_SHOW_CURRENT = f"""
    for (const [id, html] of messenger.tags[0]) write(id, html)
    clearTimeout(window.patience)
    window.patience = setTimeout(() => {_SHOW_STALE}, patience)"""
_TELL_WIDTH = """
    const tell = () => { screen.tags = [document.documentElement.clientWidth] }
    addEventListener("resize", tell)
    tell()"""


class LivePage:
    def __init__(self, document: Document, follower: Follower) -> None:
        self._follower, self._offered, self._next_draw = follower, "", 0.0
        self._messenger = Div(visible=False)
        self._screen = Div(visible=False, tags=[_WIDTH])
        self._screen.on_change("tags", lambda attr, old, new: self._draw())
        self._accuracy, self._rate, self._loss = AccuracyPlot(), RatePlot(), LossPlot()
        self._method = Select(title="Method in the figures", max_width=440, **_STRETCH)
        self._method.on_change("value", lambda attr, old, new: self._draw())
        heading = Div(text=_PARTS.searches(), stylesheets=[_STYLE], margin=(5, 0), **_STRETCH)
        self._searches = column(heading, self._loss.figure, **_STRETCH)
        plots = _wrapping_row(self._accuracy.figure, self._rate.figure)
        self._figures = column(self._method, plots, **_STRETCH)
        self._refresh()
        self._fill(document)
        self._deliver_text(document)
        document.add_periodic_callback(self._refresh, _REFRESH_MILLISECONDS)

    def close(self) -> None:
        """Show the final state."""
        self._refresh()
        self._draw()
        self._method.disabled = True

    def _fill(self, document: Document) -> None:
        document.title, document.template = "die1va: the run as it goes", _FRAME
        document.template_variables.update(
            head=_PARTS.head(), above=_PARTS.above(), below=_PARTS.below()
        )
        root = column(self._figures, self._searches, self._screen, self._messenger, **_STRETCH)
        for model in root.references() - {self._method, self._screen}:
            model.syncable = False  # or the browser reports every change of layout
        document.add_root(root)
        tell_width = CustomJS(args={"screen": self._screen}, code=_TELL_WIDTH)
        document.js_on_event(DocumentReady, tell_width)

    def _deliver_text(self, document: Document) -> None:
        """The browser notices a lost connection itself, since the server may die with the run."""
        document.config.update(reconnect_session=False, notify_connection_status=False)
        args = {"messenger": self._messenger, "patience": _PATIENCE_MILLISECONDS}
        show_current = CustomJS(args=args, code=f"{_WRITE}\n{_SHOW_CURRENT}")
        self._messenger.js_on_change("tags", show_current)
        document.js_on_event(DocumentReady, show_current)
        document.js_on_event(ConnectionLost, CustomJS(args=args, code=f"{_WRITE}\n{_SHOW_STALE}"))

    def _refresh(self) -> None:
        progress = self._follower.catch_up()
        self._offer_methods(progress)
        if progress.ended or time.monotonic() > self._next_draw:
            self._draw()
        self._send_text(progress)

    def _send_text(self, progress: Progress) -> None:
        scored = [(name, each) for name, each in progress.methods.items() if each.folds]
        best = sorted(scored, key=lambda pair: -pair[1].right / pair[1].trees)[:_LISTED_METHODS]
        current, stale = self._statuses(progress)
        parts = [
            ("status", current),
            ("scores", _PARTS.scores(best, len(scored))),
            ("notices", _PARTS.notices(progress.notices)),
        ]
        self._messenger.tags = [parts, stale, time.monotonic()]

    def _statuses(self, progress: Progress) -> tuple[str, str]:
        """As it is now, and as it should read if no other comes."""
        state, folder = state_of(self._follower), self._follower.log.absolute().parent
        _, rates = progress.rates()
        facts = {
            "progress": progress,
            "state": state,
            "silence": self._follower.silence(),
            "rate": rates[-1] if len(rates) else 0,
            # Commands other than studies keep their log in a temporary folder.
            "run": folder if is_run(folder) or not progress.events else None,
        }
        return _PARTS.status(**facts, stale=False), _PARTS.status(**facts, stale=True)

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
        self._loss.show(method, min(self._screen.tags[0] - _MARGINS, _WIDTH))
        self._next_draw = time.monotonic() + _DRAW_SECONDS


def _wrapping_row(*plots: Any) -> Any:
    """Side by side or, on a phone, one below the other."""
    for plot in plots:
        plot.min_width = 290
    return row(*plots, styles={"flex-wrap": "wrap"}, **_STRETCH)
