"""The inventory's page in a real browser. The inventories are made up."""

import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from die1va_dask import open_features
from die1va_dask.report.inventory import render_inventory
from die1va_dask.report.inventory.symbols import species_symbols
from tests.inventory.samples import made_up
from tests.report.browsing import (
    BROKEN_WORDS,
    COLOURS,
    PHONE,
    column,
    printed,
    save_by_keyboard,
    wait_until_drawn,
)
from tests.report.samples import AWKWARD_NAMES

MANY_SPECIES = [f"Pseudotsuga menziesii {number}" for number in range(30)]
NO_SIZES = dict.fromkeys(["height", "dbh", "volume"], np.nan)

_PLOT = "Bokeh.index.get_one(Bokeh.documents[0].get_model_by_name('trees'))"
_PIXEL = f"""([x, y]) => {{
    const view = {_PLOT}, box = view.el.getBoundingClientRect();
    return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)];
}}"""
_OVERFLOWING = """[...document.querySelectorAll("main *")]
    .filter(each => each.getBoundingClientRect().right > innerWidth).map(each => each.outerHTML)"""


@pytest.fixture
def show(tmp_path):
    """Open an inventory's page without a network, and check that it asks for nothing."""

    def show(page, inventory, store, title="Plot 3"):
        path, requests = tmp_path / "inventory.html", []
        path.write_text(render_inventory(inventory, store, title), encoding="utf-8")
        page.context.set_offline(True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        if page.locator("#plot").count():
            wait_until_drawn(page)
            page.wait_for_function("document.getElementById('shown').textContent")
            page.locator("#plot").scroll_into_view_if_needed()
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        return path

    return show


def settle(page):
    page.evaluate(f"painted({_PLOT})")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def pixel_of(page, *place):
    settle(page)
    return np.array(page.evaluate(_PIXEL, [float(each) for each in place]))


def pixels_per_metre(page):
    """It must be the same along both axes."""
    across, down = (pixel_of(page, 100, 100) - pixel_of(page, 0, 0)) / 100
    assert across == pytest.approx(-down, rel=0.005)
    return across


def picked(page):
    return page.locator("#tree-id").text_content().removeprefix("Tree ")


def find(page, tree_id):
    page.get_by_label("Find a tree").fill(tree_id)
    page.keyboard.press("Enter")


def test_it_leads_with_the_counts_and_the_accuracy_to_expect(page, show):
    inventory, store = made_up()
    show(page, inventory, store)
    counts = [" ".join(text.split()) for text in page.locator(".counts li").all_inner_texts()]
    assert counts == [
        "60 trees",
        "30 named in the field",
        "24 named by the model",
        "6 left unnamed",
    ]
    assert "74% of the model's 24 names" in page.locator(".answer").inner_text()
    assert "85% (82% to 88%)" in page.locator(".answer + p").inner_text()
    assert inventory.warnings[0] in page.locator(".warning").first.inner_text()
    assert page.get_by_text(inventory.notes[0]).is_visible()
    assert page.locator("a[href='report.html']").count() == 1
    first = inventory.composition.iloc[0]
    interval = f"{first.stems:.0f} ({first.stems_low:.0f} to {first.stems_high:.0f})"
    assert page.locator(".composition td").first.inner_text() == interval
    hollow = [fill is None for fill in column(page, "fill")]
    assert hollow == (inventory.trees["named_by"] != "field").tolist()
    by_dbh = np.array(column(page, "size")[:60])[inventory.trees["dbh"].argsort()]
    assert (np.diff(by_dbh) >= 0).all() and by_dbh[-1] > 2 * by_dbh[0]


def test_a_tree_is_picked_by_mouse_by_id_and_from_the_lists(page, show):
    inventory, store = made_up()
    show(page, inventory, store)
    tree = inventory.trees.iloc[17]
    page.mouse.click(*pixel_of(page, tree.x, tree.y))
    page.get_by_text("Tree t17").wait_for()
    card = page.locator("#tree").inner_text()
    for text in tree.final_species, "by the model", f"{tree.probability:.0%}", tree.why:
        assert text in card
    assert f"{100 * tree.dbh:.3g} cm" in card
    metres, png = store["picture"].values[store["tree_id"].values == "t17"][0].split()
    image = page.locator("#picture image")
    assert image.get_attribute("href").endswith(png)
    rows = page.evaluate(
        """async (href) => {
            const image = Object.assign(new Image(), {src: href});
            await image.decode();
            return image.height;
        }""",
        image.get_attribute("href"),
    )
    ground, ten = (page.locator("#picture").get_by_text(m, exact=True) for m in ("0 m", "10 m"))
    per_metre = (float(ground.get_attribute("y")) - float(ten.get_attribute("y"))) / 10
    assert float(image.get_attribute("height")) == pytest.approx(rows * float(metres) * per_metre)

    find(page, "T1")
    assert picked(page) == "t1"
    find(page, "none such")
    assert "No tree" in page.locator("#matches").inner_text()
    page.locator("#doubted ~ table button").nth(1).press("Enter")
    assert picked(page) == inventory.doubted["tree_id"].iloc[1]
    assert "would say Corylus avellana (91%)" in page.locator("#tree").inner_text()
    page.locator("#visit ~ table button").nth(2).click()
    assert picked(page) == inventory.to_visit["tree_id"].iloc[2]


def test_a_large_plot_keeps_one_scale_through_zooming_panning_and_resizing(page, show):
    inventory, store = made_up(7500, MANY_SPECIES)
    assert len(set(species_symbols(inventory).values())) == 30
    assert show(page, inventory, store).stat().st_size < 11e6
    tree, whole = inventory.trees.iloc[4321], pixels_per_metre(page)
    page.mouse.move(*pixel_of(page, tree.x, tree.y))
    for _ in range(4):
        page.mouse.wheel(0, -300)
    page.wait_for_function("treePlot.usualMark > 6")
    assert (near := pixels_per_metre(page)) > 3 * whole

    start = pixel_of(page, tree.x, tree.y)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*(start + np.array([-40, 30])), steps=4)
    page.mouse.up()
    assert pixel_of(page, tree.x, tree.y) - start == pytest.approx([-40, 30], abs=2)
    page.mouse.click(*pixel_of(page, tree.x, tree.y))
    page.get_by_text("Tree t4321").wait_for()

    page.locator("#plot").press("-")
    assert pixels_per_metre(page) == pytest.approx(near / 2, rel=0.02)
    page.set_viewport_size(PHONE)
    page.wait_for_function(f"{_PLOT}.model.inner_width < 390")
    assert pixels_per_metre(page) < near / 2

    page.get_by_role("button", name=MANY_SPECIES[29]).click()
    stands_out = np.array(column(page, "alpha")) == 1
    assert (stands_out == (inventory.trees["final_species"] == MANY_SPECIES[29])).all()


def test_a_phone_shows_everything_and_picks_by_touch(browser, show):
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        inventory, store = made_up(90, MANY_SPECIES, crs="EPSG:2263")
        show(page := context.new_page(), inventory, store)
        assert page.evaluate(_OVERFLOWING) == page.evaluate(BROKEN_WORDS) == []
        heights = page.locator("td, tbody th").evaluate_all("all => all.map(e => e.offsetHeight)")
        assert max(heights) < 70  # three lines
        tree = inventory.trees.iloc[33]
        feet = tree.x * 3937 / 1200, tree.y * 3937 / 1200
        page.touchscreen.tap(*pixel_of(page, *feet))
        page.get_by_text("Tree t33").wait_for()
        assert "{:.1f}, {:.1f} ft".format(*feet) in page.locator("#tree").inner_text()
        box = page.locator("#picture").bounding_box()
        assert 0 < box["y"] < PHONE["height"] - box["height"] + 1


def test_print_has_the_map_and_every_species(page, show):
    show(page, *made_up(90, MANY_SPECIES))
    page.pdf()
    page.emulate_media(media="print")
    assert page.locator("#still").is_visible()
    assert page.locator("#still").evaluate(COLOURS) > 100
    assert page.locator(".composition tbody tr:visible").count() == 30
    assert page.locator("[data-species]:visible").count() > 25


def test_print_has_the_doubted_names_that_the_screen_folds(page, show):
    inventory, store = made_up(90)
    doubted = inventory.doubted.iloc[[0] * 20].assign(tree_id=[f"t{n}" for n in range(70, 90)])
    show(page, replace(inventory, doubted=doubted), store)
    assert not page.locator("#doubted ~ details button").last.is_visible()
    assert "t89" in printed(page).partition("Doubted field names")[2]


def test_the_keyboard_saves_the_map_with_its_name_and_legend(page, show):
    page.set_viewport_size(PHONE)
    show(page, *made_up(90, AWKWARD_NAMES), title="Ås/3")
    page.locator("#plot").press("+")
    scale = pixels_per_metre(page)
    saved = save_by_keyboard(page, page.get_by_role("button", name="Save as SVG"))
    assert saved.suggested_filename.startswith("Inventory-Ås-3-Map")
    svg = ElementTree.parse(saved.path()).getroot()
    assert {*AWKWARD_NAMES, "named in the field", "x (m)"} <= set(svg.itertext())
    assert float(svg.get("width")) > 700
    assert len(svg.findall(".//{*}path")) > 40
    assert pixels_per_metre(page) == scale


def test_users_text_stays_text(page, show):
    ids = ["</script><img src=x>", "@x", "$$a$$", "=1+1", "__proto__", '"><b>', "<!--", "w" * 90]
    inventory, store = made_up(8, [*AWKWARD_NAMES, "@why", "constructor"], tree_id=ids)
    page.set_viewport_size(PHONE)
    show(page, replace(inventory, warnings=ids), store, title=ids[0])
    assert page.title() == page.locator("h1").inner_text() == f"Inventory: {ids[0]}"
    for tree in inventory.trees.itertuples():
        find(page, tree.tree_id)
        assert picked(page) == tree.tree_id
        assert page.locator("#tree-name b").inner_text() == tree.final_species
        assert page.evaluate(_OVERFLOWING) == []
        page.locator("#plot").scroll_into_view_if_needed()
        page.mouse.move(*pixel_of(page, tree.x, tree.y), steps=2)
        page.get_by_text(f"{tree.tree_id}: {tree.final_species}").wait_for()
    assert page.locator("img, main script").count() == 0


def test_each_coordinate_system_has_its_own_map(page, show):
    show(page, *made_up(30, crs=["EPSG:32632", "EPSG:32632", "EPSG:32633"]))
    assert "differ in coordinate system" in page.locator("#trees + p").inner_text()
    for tree, zone, count in ("t0", "32N", 20), ("t2", "33N", 10):
        find(page, tree)
        assert zone in page.locator("#shown").inner_text()
        assert len(column(page, "tree")) == count


@pytest.mark.parametrize(("x", "cause"), [(0.1, "moved to the origin"), (np.nan, "no positions")])
def test_without_positions_sizes_are_plotted(page, show, x, cause):
    inventory, store = made_up(x=x, y=0.0)
    show(page, inventory, store)
    assert cause in page.locator("#trees + p").inner_text()
    tree = inventory.trees.iloc[11]
    page.mouse.click(*pixel_of(page, 100 * tree.dbh, tree.height))
    page.get_by_text("Tree t11").wait_for()
    assert "x, y" not in page.locator("main").inner_text()


def test_without_sizes_or_pictures_trees_are_listed(page, show, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "store/released/version-1.zip", tmp_path)
    store = open_features(tmp_path / "features.zarr")
    ids = store["tree_id"].values[:5]
    inventory, _ = made_up(5, tree_id=ids, x=np.nan, y=np.nan, **NO_SIZES)
    show(page, replace(inventory, expected=None, doubted=inventory.doubted[:0]), store)
    page.get_by_label("All trees").press("ArrowDown")
    assert picked(page) == ids[1]
    assert not page.locator("#picture").is_visible()
    text = page.locator("main").inner_text()
    for words in "named no tree", "No tree needs a visit", "No field name is doubted", "hold none":
        assert words in text
    assert "nan" not in text.lower().split()


def test_a_single_tree(page, show):
    show(page, *made_up(1))
    page.get_by_role("button", name="Zoom to tree").click()
    assert picked(page) == "t0"
    assert np.isfinite(pixel_of(page, 20, 20)).all()
