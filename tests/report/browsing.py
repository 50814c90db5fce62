"""Starting the Chromium on PATH, and asking a page about its bokeh figures."""

import shutil

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
NO_CHROMIUM = "needs Chromium on PATH"
PATIENCE_MILLISECONDS = 120_000

PHONE = {"width": 390, "height": 800}

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


def wait_until_drawn(page):
    page.wait_for_function(
        "window.Bokeh?.documents[0]?.is_idle && !document.querySelector('[aria-busy=true]')"
    )


def cut_off(page):
    """The elements that reach beyond the window's right edge, bokeh's own among them."""
    return page.locator("h1, p, table, td, figure, .bk-Figure, .still svg, select").evaluate_all(
        """all => all.filter(each => each.getBoundingClientRect().right > innerWidth)
            .map(each => each.outerHTML.slice(0, 80))"""
    )


_COLUMN = """name => Bokeh.documents.flatMap(each => [...each.all_models])
    .filter(model => model.type == "ColumnDataSource")
    .flatMap(source => [...(source.get_column(name) ?? [])])"""


def column(page, name):
    """The values of every data column of this name in the page's figures."""
    return page.evaluate(_COLUMN, name)


def wait_for_value(page, name, value):
    page.wait_for_function(
        f"([name, value]) => ({_COLUMN})(name).includes(value)", arg=[name, value]
    )
