"""Starting the Chromium on PATH, and asking a page about its bokeh figures."""

import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
NO_CHROMIUM = "needs Chromium on PATH"
PATIENCE_MILLISECONDS = 120_000

PHONE = {"width": 390, "height": 800}

BROKEN_WORDS = """[...document.querySelectorAll("th, td")].flatMap(cell => [...cell.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/[a-z]{2,12}/gi)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(String))"""
COLOURS = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""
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


def save_by_keyboard(page, button):
    button.focus()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    return download.value


def printed(page):
    """The words that it has on paper."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    text = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf())
    return " ".join(text.decode().split())
