from xml.etree import ElementTree

from die1va_dask.report.writing import write_report
from tests.report.browsing import wait_until_drawn
from tests.report.samples import AWKWARD_NAMES

_COLOURS = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


def open_offline(page, cube, folder):
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := write_report(cube, folder).as_uri())
    wait_until_drawn(page)
    assert [url for url in requests if not url.startswith("data:")] == [address]


def test_every_figure_is_drawn_offline_and_fits(page, forest_cube, tmp_path):
    open_offline(page, forest_cube, tmp_path)
    plots = page.locator("[data-root-id]").all()
    trees = page.locator(".trees [data-root-id]").all()
    assert len(plots) - len(trees) == 9
    assert trees
    for tree in trees:
        assert tree.locator("canvas").first.evaluate(_COLOURS) > 10
    for plot in page.locator(".plots:not(.trees) [data-root-id]").all():
        assert plot.locator("svg path").count() > 10
    assert page.evaluate(
        """[document.documentElement, ...document.querySelectorAll(".plots")]
            .every(each => each.scrollWidth <= each.clientWidth)"""
    )


def test_a_figure_saves_itself_as_svg(page, forest_cube, tmp_path):
    open_offline(page, forest_cube.assign_attrs(swept=[]), tmp_path)
    plot = page.locator("#comparison + figure .bk-Figure")
    plot.hover()
    with page.expect_download() as download:
        plot.locator(".bk-tool-icon-save").click()
    texts = set(ElementTree.parse(download.value.path()).getroot().itertext())
    assert {"size-only", "apparent (optimistic)"} <= texts


def test_names_stay_text(page, awkward_cube, tmp_path):
    open_offline(page, awkward_cube, tmp_path)
    confusion = page.locator("#confusion + figure")
    labels = "".join(confusion.locator("text").all_text_contents()).replace("\u2060", "")
    assert [name for name in AWKWARD_NAMES if name in labels] == AWKWARD_NAMES
    assert page.locator("details:has(table) > summary > b").all_inner_texts() == sorted(
        AWKWARD_NAMES
    )
    assert "<b>lean</b>" in page.locator("td").all_inner_texts()

    confusion.scroll_into_view_if_needed()
    row = confusion.locator("text", has_text="<img").last.bounding_box()
    page.mouse.move(row["x"] + row["width"] + 40, row["y"] + row["height"] / 2, steps=3)
    page.locator(".bk-tooltip-row-value", has_text="</script><img src=x>").wait_for()
    assert page.locator("img, main script").count() == 0
