import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from die1va_dask.errors import InputError
from die1va_dask.store.table_outputs import write_table
from die1va_dask.tables.reading import read_table
from die1va_dask.tables.table import Wanted
from die1va_dask.tables.writing import write_workbook

FORMULAS = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", "-2+3", "'=x"]
IDS = ["001", "1-01", "1E5", "1.10", "1/2", "SEP09", "TRUE", "12:30", "1234567890123456", "-5"]
IDS += ["10", "1009a", "Betula sp.", "Mänty", "'Alba'", "http://a.example"]
FRAME = pd.DataFrame({"=id": FORMULAS + IDS, "p": -0.5, "flag": np.arange(24) % 2 == 0})


def test_csv_holds_ids_as_they_are_and_guards_only_formulas(tmp_path):
    write_table(FRAME, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        cells, numbers, flags = zip(*csv.reader(file), strict=True)
    assert list(cells) == ["'=id", *(f"'{text}" for text in FORMULAS), *IDS]
    assert set(numbers[1:]) == {"-0.5"} and flags[1:3] == ("TRUE", "FALSE")


def test_a_workbook_keeps_text_as_text(tmp_path):
    write_table(FRAME.assign(gap=np.nan), tmp_path / "t.XLSX")
    header, *rows = openpyxl.load_workbook(tmp_path / "t.XLSX").active.iter_rows()
    assert [row[0].value for row in (header, *rows)] == ["=id", *FORMULAS, *IDS]
    assert {row[0].data_type for row in (header, *rows)} == {"s"}
    assert [cell.value for cell in rows[0][1:]] == [-0.5, True, None]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("t.parquet", pd.read_parquet),
        ("t.tsv", lambda path: pd.read_csv(path, sep="\t", dtype={"id": str})),
        ("t.csv.gz", lambda path: pd.read_csv(path, dtype={"id": str})),
        ("predictions", lambda path: pd.read_csv(path, dtype={"id": str})),
    ],
)
def test_the_suffix_is_honoured(name, read, tmp_path):
    frame = pd.DataFrame({"id": ["001", "1-01"], "p": [0.1, np.nan], "flag": [True, False]})
    write_table(frame, tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), frame)


def test_a_format_that_is_not_written_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"as \.ods: use \.csv"):
        write_table(FRAME, tmp_path / "t.ods")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.text('0179eE"=+-.,;/ \näMar', max_size=6).map(str.strip), max_size=8))
def test_text_reads_back(tmp_path, texts):
    texts = texts + FORMULAS + IDS
    write_table(pd.DataFrame({"=note": texts, "species": "Oak", "p": 0.5}), tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv", Wanted(("species",), all_text=True))
    assert table.names == ["=note", "species", "p"]
    assert table.text(0) == texts


def test_a_workbook_of_named_sheets(tmp_path):
    trees = pd.DataFrame({"id": ["001", "=1+1"], "visit": pd.array([None, 1], "Int64")})
    write_workbook(trees, tmp_path / "t.xlsx", sheet="trees", further_sheets={"none": trees[:0]})
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames == ["trees", "none"]
    assert list(book["trees"].values) == [("id", "visit"), ("001", None), ("=1+1", 1)]
    assert book["trees"]["A3"].data_type == "s"
