"""However a table is saved, it gives the clean file's values or a message that names the cause."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.feature_table import read_feature_table
from die1va_dask.inputs.labels.reading import Roles
from die1va_dask.tables import delimited, grid, table

HEADER = "tree_id,species,height,dbh\n"
ROWS = "007,Mänty,12.5,0.31\n1009a,Ash,-13.25,0.42\n1E5,Ash,1400.5,\n1.10,Mänty,9,0.25\n"
CLEAN = HEADER + ROWS
IDS = ["007", "1009a", "1E5", "1.10"]
SPECIES = ["Mänty", "Ash", "Ash", "Mänty"]
VALUES = [[12.5, 0.31], [-13.25, 0.42], [1400.5, np.nan], [9, 0.25]]
FRAME = pd.DataFrame({"tree_id": IDS, "species": SPECIES}).join(
    pd.DataFrame(VALUES, columns=["height", "dbh"])
)


def read(path, content=None, roles=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_feature_table(path, roles or Roles(), **options)


def assert_clean(dataset):
    assert list(dataset.tree_id.values) == IDS
    assert list(dataset.species.values) == SPECIES
    assert [name.lower() for name in dataset.feature.values] == ["height", "dbh"]
    np.testing.assert_array_equal(dataset.features, VALUES)


def each_line(template, text=CLEAN):
    return "".join(template.format(line, n) + "\n" for n, line in enumerate(text.splitlines()))


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1,10", "1.10"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.replace("tree_id", '"tree_id"').encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "spaces below a title": "Plot 3, May\n" + CLEAN.replace("5,\n", "5,NA\n").replace(",", " "),
    "comments": CLEAN.replace("\n1E5", "\n# checked\n1E5") + "\x1a",
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Trees of plot 3, 2024\nSpecies:,mixed\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "two header rows": "Tree,,Size,\n" + CLEAN,
    "units": HEADER + ",,m,(m)\n" + ROWS,
    "no units": HEADER + ",,-,-\n" + ROWS,
    "empty rows": CLEAN.replace("\n1009a", "\n\n,,,\n  \n1009a") + ",,,\n",
    "total": CLEAN + "Total,,1408.75,0.98\n",
    "remark": CLEAN + "\nMeasured in May\n",
    "second table": CLEAN + "\nSummary\nplot,trees,mean,sd\n1,4,3,2\n",
    "header again": CLEAN.replace("\n1E5", "\n\n" + HEADER + "1E5"),
    "spaces and case": " Tree ID , SPECIES ,Height , DBH\n" + ROWS.replace(",", " , "),
    "species spelled loosely": CLEAN.replace("1E5,Ash", "1E5,ASH ").replace("0,Mä", "0,ma\u0308"),
    "quoted line break": each_line('"a,\n""b"" {1},",{0}'),
    "missing words": CLEAN.replace("1400.5,", "1400.5,#DIV/0!"),
    "typographic minus": CLEAN.replace("-13", "−13"),
    "trailing separator": each_line("{0},"),
    "R row numbers": each_line('"{1}",{0}').replace('"0"', '""'),
    "R row numbers saved again": each_line("{1},{0}").replace("0,tree", "X,tree"),
    "R write.table": HEADER + each_line('"{1}",{0}').split("\n", 1)[1],
    "R write.table below a title": "Plot 3\n" + HEADER + each_line('"{1}",{0}', ROWS) + "\n",
    "line ends converted twice": CLEAN.replace("\n", "\r\r\n"),
    "R row names": CLEAN.removeprefix("tree_id"),
    "pandas index saved again": each_line("{1},{0}").replace("0,tree", "Unnamed: 0,tree"),
}


@pytest.mark.parametrize("long_line", [0, 4096], ids=["as a wide table", "as a narrow table"])
@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(tmp_path, monkeypatch, name, long_line):
    monkeypatch.setattr(delimited, "_LONG_LINE", long_line)
    assert_clean(read(tmp_path / "table.dat", SAME[name]))


def test_batches_do_not_change_the_result(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "_BATCH_CELLS", 5)
    assert_clean(read(tmp_path / "t.csv", SAME["decimal commas"]))


@pytest.mark.parametrize("name", ["Épicéa", "Föhre", "a−b", "± 2 °", "Ś", "杉", "Ель"])
def test_utf_8_is_never_taken_for_a_windows_encoding(tmp_path, name):
    assert read(tmp_path / "t.csv", f"species,h\n{name},1\n").species.values[0] == name


def test_an_accent_far_into_the_file_decides_the_encoding(tmp_path):
    text = HEADER + "".join(f"{n},Ash,1,2\n" for n in range(9000)) + "x,Érable,1,2\n"
    for encoding in ("cp1252", "utf-8"):
        assert read(tmp_path / "t.csv", text.encode(encoding)).species.values[-1] == "Érable"


REFUSED = {
    "'12.5m' in row 2, column 'height'": CLEAN.replace("12.5", "12.5m"),
    "'O.42' in row 3, column 'dbh'": CLEAN.replace("0.42", "O.42"),
    "'1,400.5' in row 4": CLEAN.replace("1400.5", '"1,400.5"'),
    "'12 m' in row 2": "species,h,d\nAsh,12 m,1\nOak,13 m,2\n",
    "'dead' in row 5": "species,h\nA,1\nA,2\nB,3\n" + "B,dead\n" * 9,
    "'tall' in row 5": "species,h\nA,1\nA,2\n\nB,tall\nB,3\n",
    "1,400 in row 4, column 'height'": CLEAN.replace("1400.5", '"1,400"'),
    "1,234 in row 2": "species;n\nAsh;1,234\nOak;17\n",
    "1.234 in row 2": "species;n;h\nAsh;1.234;2,5\nOak;17;3\n",
    "row 2 has 5 cells": CLEAN.replace("12.5", "12,5"),
    "row 5 has 3 cells": CLEAN.removesuffix(",0.25\n"),
    "quotation marks in row 3": CLEAN.replace("1009a,", '1009a,"'),
    "no id in row 3": CLEAN.replace("1009a", ""),
    "'Mänty' in row 2 but 'Ash' in row 3": CLEAN.replace("1009a", "007"),
    "several columns named height": CLEAN.replace("dbh", "height"),
    "could mean 'Species'": "Species,SPECIES,h\nAsh,1,2\n",
    "no column of species": CLEAN.replace("species", "art"),
    "no column of numbers": "tree_id,species\n1,Ash\n",
    "no header": "1,2,3\n4,5,6\n",
    "no rows": HEADER,
    "is empty": "",
    "cannot be read": gzip.compress(CLEAN.encode())[:-12],
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(tmp_path, message):
    with pytest.raises(InputError) as refusal:
        read(tmp_path / "t.csv", REFUSED[message])
    assert message in str(refusal.value)


def test_three_decimals_follow_the_mark_of_the_rest(tmp_path):
    dataset = read(tmp_path / "t.csv", "species;n;h\nAsh;1,234;2,5\nOak;17;3\n")
    np.testing.assert_array_equal(dataset.features, [[1.234, 2.5], [17, 3]])


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20))
def test_numbers_are_read_exactly(tmp_path, numbers):
    text = "species,h\n" + "".join(f"Ash,{number!r}\n" for number in numbers)
    assert read(tmp_path / "t.csv", text).features.values[:, 0].tolist() == numbers


def test_exact_header_wins_and_other_columns_become_fields(tmp_path):
    text = "SPECIES,species,Dead,x,plot,h\nA,Ash,N,1.50,p,2\nB,unknown,Y,2,P,3\nC,NA,,3,,4\n"
    dataset = read(tmp_path / "t.csv", text, Roles(group="Plot"), ignore=["X"])
    assert list(dataset.species.values) == ["Ash", "", ""]
    assert list(dataset.group.values) == ["P", "P", ""]
    assert list(dataset.feature.values) == ["h"]
    assert list(dataset.fields.sel(field="x").values) == ["1.50", "2", "3"]
    assert "Not features (text): SPECIES, Dead" in dataset.notes
    assert dataset.source.values[1] == f"{tmp_path / 't.csv'}, row 3"
    with pytest.raises(InputError, match="'y' to ignore"):
        read(tmp_path / "t.csv", ignore=["y"])


def test_workbook_sheets(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Measured in May"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Trees", index=False, startrow=2, startcol=1)
        FRAME[:2].to_excel(book, sheet_name="Old", index=False)
    assert_clean(read(path))
    assert read(path).source.values[0].endswith("row 4")
    assert any("'Trees', not Notes, Old" in note for note in read(path).notes)
    assert read(path, sheet="old").sizes["sample"] == 2
    with pytest.raises(InputError, match="its sheets are Notes, Trees, Old"):
        read(path, sheet="New")


def test_parquet(tmp_path):
    path = tmp_path / "t"
    FRAME.astype({"species": "category"}).set_axis([9, 4, 7, 1]).to_parquet(path)
    assert_clean(read(path))
    FRAME.assign(tree_id=2**60 + np.arange(4)).to_parquet(path)
    assert read(path).tree_id.values[1] == str(2**60 + 1)


@pytest.mark.parametrize("matrix", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    ("labels", "species"),
    [
        (np.array([[-1.0], [1], [np.nan]]), ["-1", "1", ""]),
        (np.array(["Ash", "Birch", ""], object), ["Ash", "Birch", ""]),
        (np.array(["Ash", "Birch", "Ash"]), ["Ash", "Birch", "Ash"]),
    ],
)
def test_matlab(tmp_path, matrix, labels, species):
    values = np.arange(6.0).reshape(3, 2)
    savemat(tmp_path / "t.mat", {"X": matrix(values), "Y": labels})
    dataset = read(tmp_path / "t.mat")
    np.testing.assert_array_equal(dataset.features, values)
    assert list(dataset.species.values) == species


def test_matlab_7_3(tmp_path):
    path, values = tmp_path / "t.mat", np.arange(6.0).reshape(3, 2)
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in (("X", values), ("Y", np.array([[1.0], [2], [1]]))):
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    np.testing.assert_array_equal(read(path).features, values)


def test_matlab_labels_must_fit(tmp_path):
    savemat(tmp_path / "t.mat", {"X": np.ones((3, 2)), "Y": [1, 2]})
    with pytest.raises(InputError, match="each of the 3 rows"):
        read(tmp_path / "t.mat")


def test_ratios_and_features_by_name(tmp_path):
    path = tmp_path / "t.csv"
    dataset = read(path, "species,a,kg/m,c\nAsh,6,3,0\nOak,8,2,4\n", add_ratios=True)
    assert list(dataset.feature.values) == ["a", "kg/m", "c", "a/kg/m", "a/c", "kg/m/c"]
    np.testing.assert_array_equal(dataset.features[:, 3:], [[2, np.nan, np.nan], [4, 2, 0.5]])

    wanted = {"features": ["kg/m/c", "a"], "need_labels": False}
    dataset = read(path, "C,spare,kg/m,a\n4,1,2,8\n5,oops,1,9\n", **wanted)
    assert list(dataset.feature.values) == ["kg/m/c", "a"]
    np.testing.assert_array_equal(dataset.features, [[0.5, 8], [0.2, 9]])
    with pytest.raises(InputError, match=r"lacks 1 feature.*kg/m/c"):
        read(path, "kg/m,a\n2,8\n", **wanted)
    with pytest.raises(InputError, match="'tall' in row 2"):
        read(path, "c,kg/m,a\n4,2,tall\n", **wanted)


def test_tables_beyond_the_memory_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("die1va_dask.runtime.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 10_000)
    savemat(tmp_path / "t.mat", {"X": np.ones((2, 100)), "Y": [1, 2]})
    assert read(tmp_path / "t.mat").sizes["feature"] == 100
    with pytest.raises(InputError, match="--ratios needs about"):
        read(tmp_path / "t.mat", add_ratios=True)
    savemat(tmp_path / "t.mat", {"X": np.ones((2, 1000)), "Y": [1, 2]})
    with pytest.raises(InputError, match="GB of memory"):
        read(tmp_path / "t.mat")


def test_limits(tmp_path, monkeypatch):
    savemat(tmp_path / "t.mat", {"X": np.ones((2, 1001)), "Y": [1, 2]})
    with pytest.raises(InputError, match="at most 1,000 columns"):
        read(tmp_path / "t.mat", add_ratios=True)
    monkeypatch.setattr(table, "MAX_CELLS", 10)
    FRAME.to_parquet(tmp_path / "t.parquet")
    for name, content in (("t.mat", None), ("t.parquet", None), ("a", CLEAN), ("b", SAME["gzip"])):
        with pytest.raises(InputError, match="the limit is 10"):
            read(tmp_path / name, content)


@given(st.integers(0, len(CLEAN)), st.integers(0, 30), st.binary(max_size=6) | st.just(b'\n\n,"'))
def test_a_mangled_file_gives_a_table_or_one_line(tmp_path, start, length, junk):
    data = CLEAN.encode()
    try:
        dataset = read(tmp_path / "t.csv", data[:start] + junk + data[start + length :])
    except InputError as refusal:
        assert "\n" not in str(refusal)
    else:
        assert dataset.features.size


def test_real_wide_tables(shared):
    from scipy.io import loadmat

    for path in (shared / "data/wide").glob("*.mat"):
        expected, dataset = loadmat(path), read(path)
        np.testing.assert_array_equal(dataset.features, expected["X"])
        assert list(dataset.species.values) == list(map(str, expected["Y"].ravel()))


def test_ignore_takes_every_column_of_that_name(tmp_path):
    dataset = read(tmp_path / "t.csv", "a,a,c,species\n1,2,3.5,ash\n", ignore=["a"])
    assert list(dataset.feature.values) == ["c"]
    assert list(dataset.fields.values[0]) == ["1", "2"]


def test_a_table_at_the_side_gives_no_features(tmp_path):
    sides = [",,Species,density", ",,Ash,0.6", ",,Mänty,0.4", "", ""]
    lines = [line + side for line, side in zip(CLEAN.splitlines(), sides, strict=True)]
    assert_clean(read(tmp_path / "t.csv", "\n".join(lines)))


def test_epithets_take_their_genus(tmp_path):
    dataset = read(tmp_path / "t.csv", "genus,species,h\nQuercus,alba,2\nPopulus,alba,3\n")
    assert list(dataset.species.values) == ["Quercus alba", "Populus alba"]


def test_a_measurement_is_no_label(tmp_path):
    text = "girth,h\n" + "".join(f"{n + 0.5},2\n" for n in range(33))
    with pytest.raises(InputError, match="33 different numbers"):
        read(tmp_path / "t.csv", text, Roles(label="girth"))
