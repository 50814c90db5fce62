import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from die1va_dask.errors import InputError
from die1va_dask.store.outputs import claim_output, replacing, write_csv
from die1va_dask.store.schema import Schema
from die1va_dask.store.tables.reading import read_table
from die1va_dask.store.tables.table import Wanted

RISKY = ["007", "1E5", "3-4", "1.10", "1/2", "=1+1", "+x", "-x", "@x", "\t=x", "SEP09", "1-Mar"]
RISKY += ["TRUE", "12:30", "1234567890123456", "'007", "#N/A", "5%"]
ORDINARY = ["10", "1009a", "Tf1", "wytham_winter_10", "3_4", "Betula sp.", "Mänty", "'Alba'", "May"]


def test_only_our_own_output_is_replaced_and_only_on_request(tmp_path):
    model = Schema("model", 1, ())
    model.save(model.build({}, {}), tmp_path / "model")
    write_csv(pd.DataFrame({"tree_id": ["ä"], "species": ["b"], "p": [1]}), tmp_path / "ours.csv")
    (tmp_path / "labels.csv").write_text("tree_id,species\n1,Oak\n")
    header = ["tree_id", "species", "p"]
    for name, kind in (("model", "model"), ("ours.csv", header)):
        claim_output(tmp_path / name, kind, True)
        with pytest.raises(InputError, match="--overwrite"):
            claim_output(tmp_path / name, kind, False)
        with pytest.raises(InputError, match="is an input"):
            claim_output(tmp_path / name, kind, True, [tmp_path / "model" / ".." / name])
    for name, kind in (("model", "feature store"), ("labels.csv", header), (".", "model")):
        with pytest.raises(InputError, match="is not a"):
            claim_output(tmp_path / name, kind, True)
    with pytest.raises(InputError, match="cannot write"):
        claim_output(tmp_path / "labels.csv" / "new", "model", False)


def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path):
    def write(text, interrupt=False):
        with replacing(tmp_path / "out") as draft:
            draft.mkdir()
            (draft / text).touch()
            if interrupt:
                raise KeyboardInterrupt

    write("first")
    with pytest.raises(KeyboardInterrupt):
        write("broken", interrupt=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "first"]
    write("second")
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "second"]


def test_risky_text_is_marked_and_the_rest_is_untouched(tmp_path):
    write_csv(pd.DataFrame({"=id": RISKY + ORDINARY, "p": -0.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        cells, numbers = zip(*csv.reader(file), strict=True)
    assert list(cells) == ["'=id", *(f"'{text}" for text in RISKY), *ORDINARY]
    assert set(numbers[1:]) == {"-0.5"}
    assert list(pd.read_csv(tmp_path / "t.csv")["'=id"])[len(RISKY) :] == ORDINARY


@given(st.lists(st.text("0179eE'\"=+-.,;/ \t\näMar", max_size=6), max_size=8))
def test_text_reads_back(tmp_path, texts):
    texts = texts + RISKY + ORDINARY
    write_csv(pd.DataFrame({"=note": texts, "species": "Oak", "p": 0.5}), tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv", Wanted(("species",), all_text=True))
    assert table.names == ["=note", "species", "p"]
    assert table.text(0) == texts
