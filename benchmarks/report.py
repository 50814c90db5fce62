"""The cost of the Wytham report, and of watching a run in a real browser."""

import tempfile
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import SHARED, Figure, at_most, best_of, command
from die1va_dask import evaluate
from die1va_dask.report.live import serving
from die1va_dask.report.live.server import THREAD_NAME
from die1va_dask.runtime.events import logging_to
from die1va_dask.study.names import EVENTS_NAME, REPORT_NAME
from tests.report import browsing

_TURNS = 5
_RUN_SECONDS = 15
_WYTHAM = (
    "--label species --id Tree_ID --ignore stem_count,stemlocx_m,stemlocy_m,QSM_iteration --ratios "
    "--size height_m,DBH_QSM_m,tot_volume_m3,VerticalCrownProjectedArea_pts_m2"
)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        if (table := SHARED / "data" / "tables" / "wytham.csv").exists():
            yield from _wytham(table, Path(scratch, "run"))
        if browsing.CHROMIUM:
            yield from _watching(Path(scratch, EVENTS_NAME))


def _wytham(table: Path, run: Path) -> Iterator[Figure]:
    command("evaluate", table, *_WYTHAM.split(), "-o", run)
    seconds = command("report", run, repeats=2)
    megabytes = (run / REPORT_NAME).stat().st_size / 1e6
    work = "`die1va report` on the Wytham table, start-up included"
    yield Figure(work, f"{seconds:.1f} s", "5 s", seconds < 5)
    yield Figure("Size of that report", f"{megabytes:.1f} MB", "10 MB", megabytes < 10)


def _watching(log: Path) -> Iterator[Figure]:
    """Watched runs take turns with others, which cancels a drift in the machine's speed."""
    from playwright.sync_api import sync_playwright

    rng = np.random.default_rng(0)
    y = rng.integers(5, size=400)
    X = rng.normal(size=(400, 1000)) + 0.3 * rng.normal(size=(5, 1000))[y]

    def run(repeats: int) -> None:
        with logging_to(log):
            evaluate(X, y, ["die1va-published"], repeats=repeats)

    repeats = max(round(2 * _RUN_SECONDS / best_of(partial(run, 2), repeats=2)), 1)
    alone, watched, shares = [best_of(partial(run, repeats), repeats=1)], [], []
    for _ in range(_TURNS):
        with sync_playwright() as playwright, serving(log) as address:
            page = browsing.launch(playwright).new_page()
            page.goto(address)
            browsing.wait_until_drawn(page)
            spent = _processor_seconds_of_page()
            watched.append(best_of(partial(run, repeats), repeats=1))
            shares.append((_processor_seconds_of_page() - spent) / watched[-1])
            page.get_by_role("cell", name=f"{6 * repeats} of {6 * repeats}").wait_for()
        alone.append(best_of(partial(run, repeats), repeats=1))
    slowdowns = 2 * np.array(watched) / np.add(alone[:-1], alone[1:]) - 1
    yield Figure(
        "Slowdown of a run while Chromium on the same machine shows its live page",
        f"{np.median(slowdowns):+.1%} (from {slowdowns.min():+.1%} to {slowdowns.max():+.1%})",
        "3%",
        np.median(slowdowns) < 0.03,
    )
    work = "Processor time of Chromium and the page's server meanwhile"
    yield at_most(work, 100 * np.median(shares), 4, "% of a core")


def _processor_seconds_of_page() -> float:
    """So far, of the server's thread and of all child processes: Chromium's, and its driver."""
    [server] = (each.native_id for each in threading.enumerate() if each.name == THREAD_NAME)
    ours = psutil.Process()
    served = sum(each.user_time + each.system_time for each in ours.threads() if each.id == server)
    return served + sum(sum(child.cpu_times()[:4]) for child in ours.children(recursive=True))
