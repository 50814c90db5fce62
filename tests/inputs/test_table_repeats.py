import pandas as pd
import pytest

from die1va_dask.errors import InputError
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions


def test_ids_that_repeat_are_pooled_only_when_their_column_is_named(tmp_path):
    path = tmp_path / "t.csv"
    columns = {"tree_id": list("aabb"), "species": ["ash", "ash", "oak", "oak"]}
    pd.DataFrame(columns).assign(height=[1.5, 1.6, 7.1, 7.3]).to_csv(path, index=False)
    with pytest.raises(InputError, match=r"4 rows .* 2 trees.*--id tree_id"):
        load_data([path], InputOptions())
    assert load_data([path], InputOptions(id="tree_id"))["tree_id"].values.tolist() == list("aabb")
