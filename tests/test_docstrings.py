"""Every public name documents its parameters, and has an example that runs as it is written."""

import doctest
import inspect
import re
from ast import literal_eval
from importlib import import_module

import pytest
from numpydoc.docscrape import NumpyDocString

import die1va_dask
from die1va_dask.report import figures, tables

# The deeper names that the manual tells users to import, by module.
DEEPER = {
    "clouds.reading": ["read_trees"],
    "clouds.scanning": ["Foliage", "scan_from_air", "scan_from_ground"],
    "clouds.scanning.forest": ["write_scans"],
    "features.catalogue": [
        "compass_features",
        "compute_features",
        "describe",
        "feature_families",
        "feature_names",
        "redundant_features",
        "shape_feature_families",
        "shape_feature_names",
    ],
    "qsm.model": ["check_metres"],
    "qsm.posture": ["check_upright"],
    "qsm.simulation": [
        "Architecture",
        "SimulatedTree",
        "grow_tree",
        "simulate_forest",
        "write_forest",
    ],
    "report.figures": figures.__all__,
    "report.tables": tables.__all__,
    "report.writing": ["write_report"],
}
# The estimators' other methods are scikit-learn's, or are the stages of a fit.
USERS_METHODS = [
    "describe",
    "fit",
    "plausible",
    "predict",
    "predict_proba",
    "published",
    "transform",
    "typicality",
]

NAMES = {name: getattr(die1va_dask, name) for name in die1va_dask.__all__} | {
    name: getattr(import_module(f"die1va_dask.{module}"), name)
    for module, names in DEEPER.items()
    for name in names
}
METHODS = {
    f"{name}.{method}": getattr(owner, method)
    for name, owner in NAMES.items()
    for method in USERS_METHODS
    if hasattr(owner, method)
}
PUBLIC = NAMES | METHODS
STARS = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def docstring_of(name):
    """Its own: `inspect.getdoc` would let a base class's stand in."""
    return inspect.cleandoc(PUBLIC[name].__doc__ or "")


def parameters_of(name):
    """Those of its signature, under the names that numpydoc gives them."""
    if inspect.isclass(PUBLIC[name]) and issubclass(PUBLIC[name], Exception):
        return {}
    parameters = inspect.signature(PUBLIC[name]).parameters.values()
    return {
        STARS.get(each.kind, "") + each.name: each for each in parameters if each.name != "self"
    }


def examples_of(name):
    """They start with no names, so each must import what it uses."""
    return doctest.DocTestParser().get_doctest(docstring_of(name), {}, name, None, 0)


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_are_those_of_the_signature(name):
    sections, parameters = NumpyDocString(docstring_of(name)), parameters_of(name)
    assert len(sections["Summary"]) == 1
    assert [each.name for each in sections["Parameters"]] == list(parameters)
    for described in sections["Parameters"]:
        assert described.desc, described.name
        assert described.type or described.name.startswith("**"), described.name
        stated = re.search(r", default=(.+)", described.type)
        default = literal_eval(stated[1]) if stated else inspect.Parameter.empty
        assert default == parameters[described.name].default, described.name


@pytest.mark.parametrize("name", [name for name in PUBLIC if not inspect.isclass(PUBLIC[name])])
def test_a_result_is_described(name):
    sections = NumpyDocString(docstring_of(name))
    gives_something = inspect.signature(PUBLIC[name]).return_annotation is not None
    assert bool(sections["Returns"] or sections["Yields"]) == gives_something


@pytest.mark.parametrize("name", NAMES)
def test_an_example_shows_a_result(name):
    assert NumpyDocString(docstring_of(name))["Examples"]
    assert any(example.want for example in examples_of(name).examples)


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in docstring_of(name)])
def test_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(examples_of(name), out=report.append)
    assert not outcome.failed, "".join(report)
