import threading
from urllib.parse import urlsplit

import dask
import pytest

from die1va_dask import evaluate
from die1va_dask.errors import InputError
from die1va_dask.report.live import serving
from die1va_dask.runtime.events import (
    Advanced,
    ClusterStarted,
    Ended,
    FoldScored,
    Notice,
    Planned,
    Searched,
    emit,
    listening,
    logging_to,
)
from die1va_dask.runtime.granularity import GRANULARITY
from die1va_dask.runtime.schedulers import local_cluster
from tests.report.browsing import PHONE, column, cut_off, wait_for_value, wait_until_drawn
from tests.report.samples import AWKWARD_NAMES, labelled_table
from tests.runtime.support import wait_for
from tests.runtime.web import handshake, status_of, without_token

pytestmark = pytest.mark.usefixtures("brisk_page")


def test_numbers_advance_during_a_run_and_the_end_stays(page, tmp_path):
    log, candidates = tmp_path / "events.jsonl", []

    def look_after_the_first_fold(event):
        if isinstance(event, FoldScored) and not candidates:
            page.get_by_role("cell", name=f"{event.right / event.trees:.1%}").wait_for()
            page.get_by_text("The run is going").wait_for()
            candidates.append(page.locator("#candidates").inner_text())

    with serving(log) as address:
        page.goto(address)
        page.get_by_text("Waiting for the run to start").wait_for()
        with logging_to(log), listening(look_after_the_first_fold):
            emit(Notice("<img src=x> $$x$$"))
            cube = evaluate(*labelled_table(AWKWARD_NAMES), ["die1va-published"], repeats=3)
            emit(Ended(complete=True))
    page.get_by_text("The run has finished").wait_for()
    candidates.append(page.locator("#candidates").inner_text())
    early, final = (int(text.replace(",", "")) for text in candidates)
    assert 0 < early < final
    cells = page.get_by_role("cell").all_inner_texts()
    assert {"18 of 18", "15", f"{cube['mean_accuracy'].item():.1%}"} <= set(cells)
    assert column(page, "so_far")[-1] == pytest.approx(cube["mean_accuracy"].item())
    assert [name.replace("\u2060", "") for name in column(page, "name")] == sorted(AWKWARD_NAMES)
    assert min(column(page, "rate")) > 0
    assert page.get_by_role("listitem").first.inner_text() == "<img src=x> $$x$$"
    assert page.locator(".bk-Figure:visible").count() == 3


def test_a_watcher_chooses_a_method_and_sees_the_run_stop(page, tmp_path):
    with logging_to(log := tmp_path / "events.jsonl"), serving(log) as address:
        dashboard = ClusterStarted("http://127.0.0.1:8787/status")
        for event in (dashboard, Planned("fit", 8), FoldScored("a", 1, 4), FoldScored("b", 3, 4)):
            emit(event)
        page.goto(address.replace("127.0.0.1", "localhost"))
        assert page.get_by_role("link").get_attribute("href") == dashboard.dashboard
        assert column(page, "own") == [0.25]
        emit(Searched("refine", "oak", [0.2, 0.1], 9, "b"))
        wait_for_value(page, "loss", "0.2 → 0.1")
        assert column(page, "own") == [0.75]
        page.get_by_role("combobox").select_option("a")
        wait_for_value(page, "own", 0.25)
        emit(Ended(complete=False))
    page.get_by_text("The run stopped before its end").wait_for()
    assert column(page, "own") == [0.25]


def test_it_fits_a_phone_and_a_desk(browser, tmp_path):
    name = "die1va-published (ranker=constraint_difference, n_sets=3)"
    with (
        logging_to(log := tmp_path / "events.jsonl"),
        serving(log) as address,
        browser.new_context(viewport=PHONE, is_mobile=True) as context,
    ):
        for event in (Planned("measure", 120_000), Advanced("measure"), FoldScored(name, 1, 4)):
            emit(event)
        for species in range(6):
            emit(Searched("refine", f"Pseudotsuga menziesii {species}", [0.2, 0.1], 9, name))
        page = context.new_page()
        page.goto(address)
        for width, columns in ((390, 2), (1280, 5)):
            page.set_viewport_size({"width": width, "height": 800})
            wait_until_drawn(page)
            wait_for(lambda: len(set(column(page, "left"))) == columns)  # noqa: B023
            wait_for(lambda: not cut_off(page))
            assert page.evaluate("innerWidth") == width
            plots = page.locator(".bk-Figure").all()
            assert min(plot.bounding_box()["width"] for plot in plots) > 340


def test_only_local_pages_may_connect_and_the_server_goes_away(tmp_path):
    with serving(tmp_path / "events.jsonl") as address:
        server = urlsplit(address)
        assert server.hostname == "127.0.0.1"
        assert handshake(f"{address}ws", "http://localhost:9999") == 101
        assert handshake(f"{address}ws", "http://example.invalid") == 403
        taken = pytest.raises(InputError, match=f"cannot serve on port {server.port}")
        with taken, serving(tmp_path / "events.jsonl", server.port):
            pass
    assert "die1va live page" not in [thread.name for thread in threading.enumerate()]
    with serving(tmp_path / "events.jsonl", server.port) as again:
        assert urlsplit(again).port == server.port
        assert (status_of(again), status_of(address)) == (200, 403)


def test_nothing_is_served_without_the_token(tmp_path):
    with serving(tmp_path / "events.jsonl") as address:
        root = without_token(address)
        for path in ("", "autoload.js?bokeh-autoload-element=x", "static/js/bokeh.min.js"):
            assert status_of(address + path) == 200
            for wrong in (root, f"{root}{'0' * 32}/", f"{address[:-2]}/", f"{root}%C3%A4/"):
                assert status_of(wrong + path) == 403
        assert (handshake(f"{address}ws"), handshake(f"{root}ws")) == (101, 403)


def test_a_browser_that_has_seen_the_page_keeps_no_cookie_of_the_token(browser, tmp_path):
    with serving(tmp_path / "events.jsonl") as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        page.get_by_text("Waiting for the run to start").wait_for()
        assert context.cookies() == []
        assert page.goto(without_token(address)).status == 403
        assert page.inner_text("body").startswith("Open the whole address")


def test_an_open_page_follows_a_run_that_is_resumed(page, tmp_path):
    with logging_to(log := tmp_path / "events.jsonl"):
        for event in (Planned("fit", 8), Advanced("fit", 2), FoldScored("a", 1, 4), Ended(False)):
            emit(event)
    with serving(log) as address:
        page.goto(address)
        page.get_by_text("The run stopped before its end").wait_for()
        with logging_to(log):
            for event in (Planned("fit", 12, 2), Advanced("fit"), FoldScored("a", 3, 4)):
                emit(event)
        page.get_by_role("cell", name="3 of 12").wait_for()
        assert page.get_by_role("heading").first.inner_text() == "The run is going"
        wait_for_value(page, "own", 0.75)
        assert column(page, "own") == [0.75]


def test_dasks_status_page_shows_readable_task_names(page):
    with local_cluster(1) as client, dask.config.set({GRANULARITY: "search"}):
        page.goto(client.dashboard_link)
        wait_until_drawn(page)
        evaluate(*labelled_table(["ash", "oak"]), ["die1va-published"], folds=2)
        for task in ("prepare", "rank", "seed", "refine", "vote"):
            wait_for_value(page, "name", task)
        page.close()
