import csv
import html
import re

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import evaluate
from die1va_dask.report.writing import write_report
from die1va_dask.runtime.events import FoldScored, Planned
from tests.report.samples import interrupted_cube, labelled_table


def report_text(cube, folder):
    page = write_report(cube, folder).read_text(encoding="utf-8")
    body = page[page.index("<main>") : page.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def rows_of(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_it_opens_with_the_answer(forest_cube, tmp_path):
    text, first = report_text(forest_cube, tmp_path), forest_cube.isel(method=0)
    low, high = first["accuracy_interval"].values
    by_size = forest_cube["mean_accuracy"].sel({"method": "size-only"}).item()
    recall = first["producer_accuracy"].mean("repeat")
    opening = text[: text.index("These trees are simulated")]
    assert f"{first['mean_accuracy'].item():.1%} (95% interval {low:.1%} to {high:.1%})" in opening
    assert "against 33.3% for always naming" in opening
    assert f"{by_size:.1%} for size alone" in opening
    assert f"worst on {recall.idxmin().item()}, at {recall.min().item():.1%}" in opening
    assert "partial" not in text
    assert "stratified 2-fold cross-validation, repeated 2 times (seed 0)" in text
    assert "Hartikainen, T. (2020)" in text
    assert "drawn from their cylinders" in text


def test_trees_whose_files_are_gone_are_only_listed(forest_cube, tmp_path):
    gone = forest_cube.assign_coords(source=("sample", [str(tmp_path / "gone.txt")] * 24))
    text = report_text(gone.isel(method=[-1]).assign_attrs(swept=[]), tmp_path)
    assert "they are not drawn" in text
    assert rows_of(tmp_path, "trees")[1][0] in text


def test_formulas_stay_text_in_every_table(awkward_cube, tmp_path):
    write_report(awkward_cube, tmp_path)
    for name in ("confusion", "species", "trees", "features", "families"):
        cells = {cell for row in rows_of(tmp_path, name) for cell in row}
        assert "'=1+1" in cells
        assert "=1+1" not in cells


def test_an_unfinished_run_says_so(tmp_path):
    text = report_text(interrupted_cube(tmp_path, FoldScored), tmp_path)
    assert re.search(r"rightly so far.*This report is partial\. [12] of 8 fits are done", text)


def test_a_run_without_a_finished_fold_leaves_no_stale_table(awkward_cube, tmp_path):
    cube = interrupted_cube(tmp_path, Planned)
    write_report(awkward_cube, tmp_path)
    (tmp_path / "tables" / "my own.csv").write_text("mine")
    text = report_text(cube, tmp_path)
    assert "No fold has finished yet" in text
    assert "This report is partial. 0 of 8" in text
    assert not (tmp_path / "tables" / "confusion.csv").exists()
    assert (tmp_path / "tables" / "my own.csv").exists()


def test_failures_warnings_and_what_was_left_out(tmp_path, recwarn):
    X, y = labelled_table([0, 1, 2], apart=9)
    methods = {"broken": KNeighborsClassifier(999), "bayes": GaussianNB()}
    cube = evaluate(X[:26], y[:26], methods, groups=np.arange(26) % 6, folds=3)
    failure = {"source": "bent.txt", "cause": "cylinder 3 has a zero axis"}
    cube = cube.assign_attrs(warnings=["Mind the <gap>."], failures=[failure])
    text = report_text(cube, tmp_path)
    for words in (
        "bayes names 100.0%",
        "it misnames none",
        "broken failed: ValueError",
        "Warning. Mind the <gap>.",
        "2 trees: a species with fewer than 5 trees (2)",
        "bent.txt: cylinder 3 has a zero axis",
        "kept each of 6 groups within one fold",
    ):
        assert words in text
    for words in ("for size alone", "What separates", "simulated", "partial", "Hartikainen"):
        assert words not in text
    assert "Every method failed" in report_text(cube.isel(method=[0]), tmp_path)


def test_of_many_methods_the_page_shows_the_first_and_the_best(tmp_path):
    X, y = labelled_table(["ash", "oak"], apart=0.5)
    cube = evaluate(X, y, {"bayes": GaussianNB()}, folds=2)
    names = [f"m{number:03}" for number in range(200)]
    cube = cube.isel(method=[0] * 200, other=[0] * 200).assign_coords(method=names, other=names)
    cube["mean_accuracy"].values[:] = np.linspace(0.5, 1, 200)
    text = report_text(cube.assign_attrs(methods=dict.fromkeys(names, "digest")), tmp_path)
    table = text[text.index("Of 200 methods") : text.index("The probability that")]
    assert re.findall(r"m\d{3}", table) == [*names[:-100:-1], names[0]]
    assert [row[0] for row in rows_of(tmp_path, "comparison")[1:]] == names[::-1]
    assert len(rows_of(tmp_path, "methods")) == 201
