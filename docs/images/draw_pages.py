"""Takes the pictures of the demo's pages. Give it the demo's folder; it needs Chromium."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

HERE, DEMO = Path(__file__).parent, Path(sys.argv[1]).resolve()
MARGIN = 16


def save(page: Page, name: str, first: str, stop: str) -> None:
    """From the top of one element down to the top of another."""
    top, bottom = (page.locator(each).first.bounding_box() for each in (first, stop))
    area = {
        "x": top["x"] - MARGIN,
        "y": top["y"] - MARGIN,
        "width": top["width"] + 2 * MARGIN,
        "height": bottom["y"] - top["y"],
    }
    page.screenshot(path=HERE / name, clip=area, full_page=True)


def open_page(page: Page, name: str) -> None:
    page.goto((DEMO / name).as_uri())
    page.wait_for_function(
        "window.Bokeh?.documents[0]?.is_idle && !document.querySelector('[aria-busy=true]')"
    )


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
    )
    page = browser.new_page(viewport={"width": 1120, "height": 900})
    open_page(page, "inventory.html")
    save(page, "totals.png", "h1", "#trees")
    save(page, "map.png", "#trees", "#visit")
    open_page(page, "report.html")
    save(page, "report.png", "h1", "h2 >> nth=1")
