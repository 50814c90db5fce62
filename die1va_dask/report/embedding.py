"""Putting bokeh's figures into a page that works offline."""

from collections.abc import Callable
from typing import Any

from bokeh.embed import components, json_item
from bokeh.resources import Resources
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup


def bokeh_library() -> Markup:
    return Markup(Resources("inline", components=["bokeh"], log_level="warn").render_js())


def embed(plot: Any) -> tuple[Markup, Markup]:
    """The scripts that draw the plot, bokeh's own included, and its place on the page."""
    script, place = components(plot)
    return bokeh_library() + Markup(script), Markup(place)


class Drawings:
    """The report's figures, as `figures.js` draws and saves them."""

    def __init__(self) -> None:
        self._layouts: dict[str, dict[str, Any]] = {}
        self.files: dict[str, str] = {}
        """For each figure's name, that of the file to which it is saved."""

    def __contains__(self, name: str) -> bool:
        return name in self._layouts

    def add(self, name: str, wide: Any, narrow: Any = None) -> None:
        """`narrow` takes the place of `wide` on a phone."""
        suffix = "svg" if wide.output_backend == "svg" else "png"
        self.files[name] = f"{wide.tools[0].filename}.{suffix}"
        plots = {"wide": wide} if narrow is None else {"wide": wide, "narrow": narrow}
        for plot in plots.values():
            plot.toolbar_location = None  # the keyboard cannot reach it, so the page has buttons
        self._layouts[name] = {layout: json_item(plot) for layout, plot in plots.items()}

    def add_both(self, name: str, draw: Callable[..., Any], *args: Any) -> None:
        self.add(name, draw(*args), draw(*args, narrow=True))

    def as_json(self) -> Markup:
        """Keys stay in order, since bokeh defines a model where it first mentions it."""
        return htmlsafe_json_dumps(self._layouts, separators=(",", ":"))
