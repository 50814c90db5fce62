"""The paragraphs for a paper say what ran."""

import re

import pytest
from sklearn.naive_bayes import GaussianNB

from die1va_dask import evaluate
from die1va_dask.estimators.registry import METHODS, make_method, parameter_names
from die1va_dask.report.account import methods_paragraphs, references
from die1va_dask.report.prose import unchecked_size
from die1va_dask.study.study import Method
from tests.report.samples import labelled_table
from tests.runtime.support import run, write_workflow

_OTHER_VALUES = {
    "ranker": "relieff",
    "classifier": "lda",
    "classifier_params": {"var_smoothing": 0.1},
    "class_weight": "balanced",
    "scaling": "normal",
    "metric": "manhattan",
    "method": "selection",
    "strategy": "floating",
    "correction": None,
    "rerank": False,
    **dict.fromkeys(["columns", "include", "exclude"], ("girth",)),
}
# What must be set too for a parameter to have any effect.
_NEEDS = {
    "C": {"classifier": "svm"},
    "classifier_params": {"classifier": "GaussianNB"},
    "plus": {"strategy": "plus-minus"},
    "minus": {"strategy": "plus-minus"},
}
_REFINING = {"n_blocks", "min_gain", "n_candidates", "patience"}
_WITHOUT_EFFECT = {
    "die1va": {*_REFINING, "block_size", "n_leaders", "scaling", "n_neighbors", "metric"},
    "hfs": {*_REFINING, "n_sets"},
}


@pytest.fixture(scope="module")
def cube():
    return evaluate(*labelled_table(["ash", "oak"], apart=0.5), {"m": GaussianNB()}, folds=2)


def described(cube, estimator):
    methods = {"m": Method("m", estimator).settings}
    return methods_paragraphs(cube.assign_attrs(methods=methods), compared=False)[1]


def changed(name, **params):
    method = make_method(name)
    for part in (method, getattr(method, "selector", method)):
        part.set_params(**{key: value for key, value in params.items() if hasattr(part, key)})
    return method


@pytest.mark.parametrize("name", METHODS)
def test_every_method_has_words_and_its_own_preparation(name, cube):
    text, preparation = described(cube, make_method(name)), make_method(name).preparation()
    assert not re.search(r"the estimator|None|[{}_]", text)
    assert ("normal scores" in text) == preparation.normal
    assert f"missing in over {preparation.gaps.feature:.0%} of" in text


@pytest.mark.parametrize("name", METHODS)
def test_every_parameter_that_has_an_effect_shows(name, cube):
    for key in parameter_names(name) - _WITHOUT_EFFECT.get(name, set()):
        needs = {"ranker": "relieff"} if (name, key) == ("filter", "n_neighbors") else {}
        needs |= _NEEDS.get(key, {})
        other = changed(name, **needs, **{key: _OTHER_VALUES.get(key, 7)})
        assert described(cube, other) != described(cube, changed(name, **needs)), key


def test_the_default_is_not_passed_off_as_the_thesis_method(cube):
    assert "Unlike in the thesis" in described(cube, make_method("die1va"))
    searched = described(cube, make_method("die1va", classifier="knn+svm", C=2))
    assert "Unlike" not in searched and "normal scores" in searched
    assert "(squared hinge, C = 2), taken in turn" in searched


def test_the_ratios_the_trees_left_out_and_the_options(tmp_path):
    X, y = labelled_table(["ash", "oak", "yew"])
    y[-10:], X["dead"], X["stem"] = "", ["yes", *["no"] * 35], [f"p{n % 9}-{n}" for n in range(36)]
    X.assign(species=y).to_csv(tmp_path / "trees.csv", index=False)
    settings = """
        data = "trees.csv"
        id = "stem"
        ratios = true
        ignore = "forks"
        exclude = ["dead=yes"]
        exclude_features = ["taper"]
        group_pattern = "p."
        size = "height"
        folds = 2
        seed = 3
        [[method]]
        name = "filter"
        grid = { n_features = [1, 2], tree_share = [0.5, 1.0] }
        [[method]]
        name = "die1va"
        class_weight = "balanced"
    """
    cube = run(write_workflow(tmp_path, settings), tmp_path / "run")
    text = " ".join(paragraphs := methods_paragraphs(cube, compared=True))
    for words in (
        "23 trees of 2 species (oak: 12, ash: 11)",
        "10 trees without a species label, 1 tree whose dead was yes and 2 trees of a species "
        "with fewer than 5 trees (which removed yew)",
        "15 features: 5 columns of a table (height, girth, <b>lean</b>, crown, taper); 10 ratios",
        "not used as features: forks",
        "features that match taper, nor any ratio built on them",
        "filter kept the 1 or 2 features ranked highest by the Fisher score",
        "trained on 50% or 100% of each species' training trees",
        "it chose 60 sets",
        "It weighted all species equally",
        "on only height",
        "kept each of 9 groups within one fold (seed 3)",
        "the pattern p. shared a group",
    ):
        assert words in text
    assert [work[:11] for work in references(paragraphs)] == ["Hartikainen"]
    assert not unchecked_size(cube) and "We did not test" not in text
