import pytest

from die1va_dask import InputError
from die1va_dask.report.curves import curve_sentences, curves_of
from die1va_dask.report.figures import curve_figure
from die1va_dask.report.writing import write_report
from tests.report.browsing import column, wait_until_drawn
from tests.study.test_curves import WAVES, run

_BOTH = """grid = { n_features = [8, 1, 3] }

[[method]]
name = "logistic"

[[method]]
name = "filter"
label = "<b>few</b>"
grid = { tree_share = [1.0, 0.5, 0.2], ranker = ["fisher", "chi2"] }
"""


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return run(tmp_path_factory.mktemp("curves"), WAVES + _BOTH)


def test_a_curve_joins_the_methods_that_differ_in_its_parameter_alone(cube):
    [(name, curve)] = curves_of(cube, "n_features").items()
    assert name == "compact" and curve["x"].tolist() == [1, 3, 8]
    assert curve["accuracy"].tolist() == cube["mean_accuracy"].values[[1, 2, 0]].tolist()
    curves = curves_of(cube, "tree_share")
    assert list(curves) == ["<b>few</b> (ranker=fisher)", "<b>few</b> (ranker=chi2)"]
    assert all(c["x"].tolist() == pytest.approx([12, 30, 60], abs=1) for c in curves.values())
    with pytest.raises(InputError, match="no curve over 'ranker'"):
        curve_figure(cube, "ranker")


@pytest.mark.parametrize(
    ("rival", "sentence"),
    [
        (0.805, "1 point below logistic (80.5%), compact needs 3 features (80.0%)."),
        (0.9, "stays over 1 point below logistic (90.0%). Its best is 85.0%, with 8 features."),
    ],
)
def test_the_sentence_says_how_many_features_come_near(cube, rival, sentence):
    changed = cube.copy(deep=True)
    changed["mean_accuracy"][:4] = [0.85, 0.6, 0.8, rival]
    assert curve_sentences(changed, "n_features")[0].endswith(sentence)


def test_both_curves_are_drawn(page, cube, tmp_path):
    page.goto(write_report(cube, tmp_path).as_uri())
    wait_until_drawn(page)
    for label in ("Features", "Trees trained on"):
        assert page.locator("svg text").get_by_text(label, exact=True).count()
    assert set(cube["training_trees"].values) <= set(column(page, "x"))
    assert "60 training trees, <b>few</b> (ranker=chi2) goes" in page.locator("body").inner_text()
