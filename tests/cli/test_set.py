import pytest

from die1va_dask import InputError, load_model, open_results
from die1va_dask.cli.methods import choose_methods
from tests.report.samples import labelled_table


def params(names, *assignments, favour="accuracy"):
    return [choice.params for choice in choose_methods(names.split(), assignments, favour)]


@pytest.mark.parametrize(
    ("method", "assignment", "value"),
    [
        ("compact", "n_features = 20", 20),
        ("pca", "variance=.5", 0.5),
        ("filter", "ranker=chi2", "chi2"),
        ("filter", "ranker='chi2'", "chi2"),
        ("compact", "class_weight=None", None),
        ("forest-elimination", "rerank=true", True),
        ("compact", 'class_weight={"red oak" = 2.5}', {"red oak": 2.5}),
        ("svm", 'columns=["a=b", "c"]', ["a=b", "c"]),
    ],
)
def test_values_are_typed(method, assignment, value):
    [[found]] = map(dict.values, params(method, assignment))
    assert found == value and type(found) is type(value)


def test_a_parameter_goes_to_the_methods_that_have_it_or_to_the_one_named():
    five, three = {"n_features": 5}, {"n_features": 3}
    assert params("compact svm filter", "n_features=5") == [five, {}, five]
    assert params("compact filter", "filter.n_features=3", "n_features=5") == [five, three]
    assert params("compact", "n_features=5", favour="balanced") == [
        five | {"class_weight": "balanced"}
    ]


@pytest.mark.parametrize(
    ("names", "assignments", "message"),
    [
        ("compact", ["n_features"], "write NAME=VALUE"),
        ("compact", ["n_features="], "write NAME=VALUE"),
        ("compact", ["n_feature=3"], "no parameter of compact: try n_features$"),
        ("svm logistic", ["n_features=3"], "no parameter of svm or logistic: try class_weight, "),
        ("compact svm", ["svm.n_features=3"], "no parameter of svm"),
        ("compact", ["svm.columns=[]"], "'svm' is not among compact"),
        ("svm compact", ["n_features=0"], "for compact: n_features = 0"),
        ("compact", ["n_features=2.5"], "n_features = 2.5"),
        ("compact", ["n_features=ten"], "n_features = 'ten'"),
        ("compact", ["n_features=true"], "n_features = True"),
        ("compact", ["n_features=3", "n_features=4"], "twice"),
        ("svm", ["columns=[a"], "cannot read"),
        ("compakt", [], "^unknown method"),
    ],
)
def test_mistakes_are_named(names, assignments, message):
    with pytest.raises(InputError, match=message):
        params(names, *assignments)


def test_favour_is_not_silently_overruled():
    with pytest.raises(InputError, match="disagree"):
        params("compact", "class_weight=none", favour="balanced")


def test_settings_reach_the_model_and_the_run_and_decide_what_resumes(die1va):
    X, y = labelled_table(["ash", "elm", "oak"], apart=2)
    X.assign(species=y).to_csv("trees.csv", index=False)
    given = "trees.csv", "--method", "compact", "--set"
    assert "reads 2 features" in die1va("fit", *given, "n_features=2", "--seed", 4, "-o", "m").out
    assert load_model("m").get_params() == {
        "n_features": 2,
        "random_state": 4,
        "class_weight": None,
    }

    die1va("evaluate", *given, "n_features=2", "-o", "run")
    assert "--overwrite" in die1va("evaluate", *given, "n_features=3", "-o", "run", status=2).err
    die1va("evaluate", *given, "n_features=2", "-o", "run")
    assert open_results("run").attrs["methods"]["compact"]["n_features"] == 2
