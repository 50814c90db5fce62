import pytest

from die1va_dask import evaluate
from die1va_dask.study.folder import locked_folder
from die1va_dask.study.workflow import read_workflow
from die1va_dask.study.workflow_run import run_workflow
from tests.report import browsing
from tests.report.samples import AWKWARD_NAMES, labelled_table

_FOREST = """
data = { generate = "forest", samples = 24, species = 3, cylinders = 100 }
folds = 2
repeats = 2

[[method]]
name = "filter"
grid = { ranker = ["fisher", "chi2"], n_features = [1, 3] }
"""


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if browsing.CHROMIUM is None:
        pytest.skip(browsing.NO_CHROMIUM)
    with playwright.sync_playwright() as driver:
        yield browsing.launch(driver)


@pytest.fixture
def page(browser):
    """A page that fails its test by any error in its console, or any dialog."""
    context = browser.new_context(viewport={"width": 1100, "height": 900})
    context.set_default_timeout(browsing.PATIENCE_MILLISECONDS)
    page, problems = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def brisk_page(monkeypatch):
    """The live page refreshes without waiting for seconds."""
    monkeypatch.setattr("die1va_dask.report.live.page._REFRESH_MILLISECONDS", 200)
    monkeypatch.setattr("die1va_dask.report.live.page._DRAW_SECONDS", 0.5)


@pytest.fixture(scope="session")
def forest_cube(tmp_path_factory):
    """A sweep over simulated QSMs."""
    folder = tmp_path_factory.mktemp("forest")
    (folder / "study.toml").write_text(_FOREST)
    with locked_folder(folder / "run") as run:
        return run_workflow(read_workflow(folder / "study.toml"), run, overwrite=False)


@pytest.fixture(scope="session")
def awkward_cube():
    """A table whose species and columns are named like markup and formulas."""
    X, y = labelled_table(AWKWARD_NAMES, apart=0.8)
    X = X.add_prefix("<b>").add_suffix("</b>")
    return evaluate(X, y, ["die1va-published", "logistic"], folds=3, repeats=2)
