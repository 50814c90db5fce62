"""A message that a Python call can raise names its arguments as well as the command's options."""

from types import SimpleNamespace

import pandas as pd
import pytest

from die1va_dask import InputError, columns_for, extract_features, use_columns
from die1va_dask.qsm.simulation import simulate_forest, write_forest


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"use": ["bark"]}, "add --labels (in Python, labels=)"),
        ({"group": "plot"}, "--group (in Python, group=) needs a table"),
        ({"tree_field": "crown"}, "--tree-field (in Python, tree_field=) applies"),
        ({"labels": "odd.csv"}, "name it with --id (in Python, id=)"),
    ],
)
def test_extraction_names_its_arguments(arguments, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_forest(simulate_forest(1, cylinders=50), ".")
    (tmp_path / "odd.csv").write_text("mark,species\nsim0001,oak\n")
    with pytest.raises(InputError) as refusal:
        extract_features("qsms", **arguments)
    assert advice in str(refusal.value)


def test_a_lacking_column_may_be_added_to_the_frame():
    model = SimpleNamespace(used_features_=["field:bark=rough"])
    with pytest.raises(InputError, match=r"'bark', which X lacks.*--labels.*DataFrame"):
        columns_for(model, pd.DataFrame({"girth": [80]}))


def test_codes_are_named_in_both_ways():
    with pytest.raises(InputError, match=r"--use form:category \(in Python, use='form:category'"):
        use_columns(pd.DataFrame({"form": ["1", "2", "3", "2b"]}), "form")
