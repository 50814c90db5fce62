import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

from die1va_dask import evaluate, make_method
from die1va_dask.cli.main import app
from die1va_dask.cli.summary import cube_lines
from die1va_dask.report.writing import write_report
from tests.report.browsing import (
    BROKEN_WORDS,
    COLOURS,
    PHONE,
    column,
    cut_off,
    printed,
    save_by_keyboard,
    wait_until_drawn,
)
from tests.report.samples import AWKWARD_NAMES, labelled_table

SPECIES = [f"Pseudotsuga {letter * 3}" for letter in "abcdefghi"]


def open_offline(page, cube, folder):
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := write_report(cube, folder).as_uri())
    wait_until_drawn(page)
    assert [url for url in requests if not url.startswith("data:")] == [address]


def resize(page, width):
    page.evaluate("void (resized = new Promise(done => addEventListener('resize', done)))")
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("resized.then(() => null)")
    wait_until_drawn(page)


def test_every_figure_and_table_is_whole_at_any_width(page, forest_cube, tmp_path):
    open_offline(page, forest_cube, tmp_path)
    plots = page.locator(".plots:not(.trees) .live").all()
    trees = page.locator(".trees .live").all()
    assert len(plots) == 9
    assert trees
    for tree in trees:
        assert tree.locator("canvas").first.evaluate(COLOURS) > 10
    for width in (1280, 768, 390):
        resize(page, width)
        assert (cut_off(page), page.evaluate(BROKEN_WORDS)) == ([], [])
        assert page.evaluate("document.documentElement.scrollWidth") == width
        if width != 768:  # there the widest are scaled down a little
            assert page.locator(".shrunk").count() == 0
            assert all(plot.locator("svg path").count() > 10 for plot in plots)
    texts = page.locator("#confusion + figure text").all_text_contents()
    assert {"1", "2", "3", "Producer", "PPV"} <= set(texts)


def test_the_keyboard_saves_each_figure_under_a_name_of_its_own(page, forest_cube, tmp_path):
    page.set_viewport_size(PHONE)
    open_offline(page, forest_cube.assign_attrs(swept=[]), tmp_path)
    buttons = page.get_by_role("button", name="Save as")
    assert buttons.count() == page.locator(".bk-Figure").count()
    names = buttons.evaluate_all("all => all.map(each => each.dataset.file)")
    assert len({re.sub(r"figure-\d+", "", name) for name in names}) == len(names)

    methods = save_by_keyboard(page, page.locator("#verdict + figure .save"))
    assert methods.suggested_filename == "figure-3-methods.svg"
    svg = ElementTree.parse(methods.path()).getroot()
    assert {"size-only", "apparent (optimistic)"} <= set(svg.itertext())
    assert float(svg.get("width")) > 700

    slot = page.locator(".trees [data-figure]").first
    tree_id = slot.get_attribute("data-figure").removeprefix("tree ")
    tree = save_by_keyboard(page, slot.locator(".save"))
    assert tree.suggested_filename == f"figure-6-tree-{tree_id}.png"
    with Image.open(tree.path()) as picture:
        dark = np.asarray(picture.convert("L")) < 128
    assert min(dark.shape) > 1500
    title, crown = dark[:150].mean(), dark[300:, 500:].mean()
    assert 0.005 < title < 0.3 and 0.001 < crown < 0.3
    assert f"Tree {tree_id}" in page.locator("#drawings").text_content()


def test_the_best_comes_first_and_the_headline_stays_with_the_first(page, tmp_path):
    methods = {"guess": DummyClassifier(), "bayes": GaussianNB(), "twin": GaussianNB()}
    cube = evaluate(*labelled_table(["ash", "elm", "oak"], apart=1), methods, folds=2)
    open_offline(page, cube, tmp_path)
    assert "guess names 33.3%" in page.locator(".answer").inner_text()
    assert "listed first, and is clearly worse" in page.locator("#first-and-best").inner_text()
    rows = [row.split("\t")[:2] for row in page.locator("#ranking tbody tr").all_inner_texts()]
    assert rows == [
        ["bayes", "best"],
        ["twin", "cannot be told from the best"],
        ["guess", "clearly worse"],
    ]
    labels = page.locator("#verdict + figure text").filter(has_text=re.compile("^(bayes|guess)$"))
    heights = {label.text_content(): label.bounding_box()["y"] for label in labels.all()}
    assert heights["bayes"] < heights["guess"]

    verdict, terminal = page.locator("#verdict").inner_text(), "\n".join(cube_lines(cube))
    assert "twin cannot be told from it. Only guess is clearly worse." in verdict
    assert verdict in terminal
    assert terminal.index("\n  bayes") < terminal.index("\n  twin") < terminal.index("\n  guess")
    unchecked = page.locator(".notice", has_text="Size went unchecked").inner_text()
    assert "--size" in unchecked and unchecked in terminal
    account = page.locator("#account").inner_text()
    assert "The method bayes was the estimator GaussianNB(var_smoothing=1e-09)." in account
    assert "compared with the most accurate" in account


def test_the_methods_tell_of_ratios_trees_left_out_and_options(page, tmp_path):
    X, y = labelled_table(["ash", "oak", "yew"], apart=0.8)
    (X + 10).assign(species=["", *y[1:]])[:-8].to_csv(table := tmp_path / "trees.csv", index=False)
    options = "--ratios --method filter --set filter.n_features=2 --folds 3 --seed 7 --ignore forks"
    arguments = "evaluate", str(table), *options.split(), "-o", str(tmp_path / "run")
    assert CliRunner().invoke(app, arguments).exit_code == 0
    page.goto((tmp_path / "run" / "report.html").as_uri())
    account = page.locator("#account").inner_text()
    for words in (
        "10 ratios that we added",
        "1 tree without a species label",
        "4 trees of a species with fewer than 5 trees (which removed yew)",
        "not used as features: forks",
        "kept the 2 features ranked highest",
        "3-fold cross-validation (seed 7)",
    ):
        assert words in account


@pytest.mark.parametrize("wild_trees", [2, 5], ids=["whisker", "box"])
def test_one_wild_species_does_not_squeeze_the_boxes(page, awkward_cube, wild_trees, tmp_path):
    cube = awkward_cube.copy(deep=True)
    cube["trait_values"][:] = np.random.default_rng(0).normal(size=cube["trait_values"].shape)
    cube["trait_values"][:wild_trees] = 1e4
    open_offline(page, cube, tmp_path)
    widths = np.subtract(column(page, "third"), column(page, "first"))
    assert np.median(widths) > 0.05  # of a panel
    assert np.mean(column(page, "cut_high")) >= 1 / len(AWKWARD_NAMES)
    assert max(np.mod(column(page, "high"), 1)) < 0.95


def test_many_species_are_whole_on_a_phone_and_in_print(page, tmp_path):
    cube = evaluate(*labelled_table(SPECIES, trees=6), ["die1va-published"], folds=2)
    page.set_viewport_size(PHONE | {"width": 360})
    open_offline(page, cube, tmp_path)
    confusion = page.locator("#confusion + figure")
    assert cut_off(page) == []
    assert confusion.locator(".still text", has_text="Producer").first.is_visible()
    confusion.get_by_role("button", name="Full size").click()
    assert confusion.locator(".live").evaluate("each => each.scrollWidth > each.clientWidth")

    text = printed(page)
    for species in SPECIES:
        assert f"The leading traits for {species}" in text
    assert text.count(SPECIES[-1]) > len(SPECIES)  # it labels a row in every species' figure
    assert "Save as" not in text
    assert page.locator("details[open]").count() == 1


def test_of_very_many_species_each_is_drawn_beside_its_rivals(page, tmp_path):
    X, y = labelled_table([f"s{number:02}" for number in range(33)], trees=5, apart=3)
    quick = make_method("die1va-published", n_sets=1, n_blocks=1, cv=2)
    cube = evaluate(X, y, {"quick": quick}, folds=2)
    cube["confusion"][0, 0, 32, 0] = 3
    open_offline(page, cube, tmp_path)
    first = page.locator("details[open] figure")
    assert "beside the 11 species most easily confused" in first.inner_text()
    rows = set(first.locator(".live text").all_text_contents()) & set(y)
    assert len(rows) == 12 and {"s00", "s32"} <= rows
    assert len(column(page, "named")) == np.count_nonzero(cube["confusion"].values)


def test_names_stay_text(page, awkward_cube, tmp_path):
    open_offline(page, awkward_cube, tmp_path)
    confusion = page.locator("#confusion + figure")
    labels = "".join(confusion.locator("text").all_text_contents()).replace("\u2060", "")
    assert [name for name in AWKWARD_NAMES if name in labels] == AWKWARD_NAMES
    assert page.locator("details:has(table) > summary > b").all_inner_texts() == sorted(
        AWKWARD_NAMES
    )
    assert any(text.startswith("<b>") for text in page.locator("tbody th").all_inner_texts())

    confusion.scroll_into_view_if_needed()
    row = confusion.locator("text", has_text="<img").last.bounding_box()
    page.mouse.move(row["x"] + row["width"] + 40, row["y"] + row["height"] / 2, steps=3)
    page.locator(".bk-tooltip-row-value", has_text="</script><img src=x>").wait_for()
    assert page.locator("img, main script").count() == 0
