import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from die1va_dask import InputError, export_features, extract_features, open_features, save_features
from die1va_dask.features.catalogue import describe
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.tables import writing

IDS = ["001", "1e5", "255a", "Mänty 7", "樹木9", "3-04", "8.10"]
READERS = {
    "f.csv": lambda path: pd.read_csv(path, dtype={"tree_id": str}, float_precision="round_trip"),
    "f.tsv.gz": lambda path: pd.read_csv(path, sep="\t", dtype={"tree_id": str}),
    "f.parquet": pd.read_parquet,
    "f.xlsx": lambda path: pd.read_excel(path, dtype={"tree_id": str}, engine="openpyxl"),
}


@pytest.fixture(scope="module")
def plot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest")
    write_forest(simulate_forest(len(IDS), cylinders=100), folder)
    for file, tree in zip(sorted((folder / "qsms").iterdir()), IDS, strict=True):
        file.rename(file.with_name(f"{tree}.mat"))
    sheet = pd.DataFrame({"tree_id": IDS, "species": "Oak", "girth": np.arange(7) * 1.5})
    sheet.to_csv(folder / "field.csv", index=False)
    return [folder / "qsms", "--labels", folder / "field.csv"]


def listed(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("name", READERS)
def test_each_format_holds_the_features_and_their_dictionary(die1va, plot, name):
    die1va("export", *plot, "--families", "classic", "--use", "girth", "-o", name)
    store = extract_features(plot[0], plot[2], families="classic", use="girth")
    table = READERS[name](name)
    assert list(table) == [
        "tree_id",
        "species",
        "group",
        "source",
        "x",
        "y",
        *store["feature"].values,
    ]
    assert list(table["tree_id"]) == list(store["tree_id"].values) and set(table["tree_id"]) == set(
        IDS
    )
    exact = name in ("f.csv", "f.parquet")
    np.testing.assert_allclose(table.iloc[:, 6:], store["features"], rtol=0 if exact else 1e-11)
    np.testing.assert_allclose(table["x"], store["x"])
    if name == "f.xlsx":
        words = pd.read_excel(name, "dictionary", engine="openpyxl")
        assert listed() == [name]
    else:
        words = READERS[name](beside := name.replace("f.", "f.dictionary."))
        assert listed() == sorted([name, beside])
    assert list(words["column"]) == list(table) and words["meaning"].str.endswith(".").all()
    first = describe(store["feature"].values[0])
    assert list(words.iloc[6])[:3] == [first.name, "classic", first.text]
    assert words["unit"][4] == "m"


def test_models_are_pooled_wherever_they_stand_in_a_store(die1va):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1300, 3)), columns=["a", "source", "c"])
    rows = rows.mask(rng.random(rows.shape) < 0.3).assign(same=0.1)
    rows.insert(0, "tree_id", [f"t{n}" for n in rng.integers(600, size=len(rows))])
    rows.to_csv("rows.csv", index=False)
    save_features(load_data("rows.csv", InputOptions(id="tree_id"), need_labels=False), "f.zarr")
    trees, features = rows.groupby("tree_id", sort=False), ["a", "feature_source", "c", "same"]
    for name in ("f.csv", "f.parquet"):
        assert "mean of its models" in die1va("export", "f.zarr", "-o", name).out
        table = READERS[name](name)
        assert list(table["tree_id"]) == list(trees.size().index)
        assert list(table["models"]) == list(trees.size()) and (table["same"] == 0.1).all()
        np.testing.assert_allclose(table[features], trees.mean(), atol=1e-14)
    read_back = load_data("f.csv", InputOptions(), need_labels=False)
    assert list(read_back["feature"].values) == features

    export_features(open_features("f.zarr"), "each.parquet", each_model=True)
    table = pd.read_parquet("each.parquet")
    assert list(table["model"]) == list(trees.cumcount() + 1)
    np.testing.assert_array_equal(table[features], rows.iloc[:, 1:])


def test_a_tables_text_stays_text_and_its_positions_come_along(die1va):
    ids = ["=1+1", "001", "<r>&</r>", 'a,"b"']
    table = pd.DataFrame({"id": ids, "lon": 24.5, "lat": 61.25, "=SUM(A1)": [1.5, 2, -3, 4]})
    table.to_csv("table.csv", index=False)
    die1va("export", "table.csv", "-o", "f.xlsx")
    book = openpyxl.load_workbook("f.xlsx")
    assert [cell.value for cell in book.active["A"]] == ["tree_id", *ids]
    assert not any(c.data_type == "f" for sheet in book for row in sheet.iter_rows() for c in row)
    die1va("export", "table.csv", "-o", "f.csv")
    written = READERS["f.csv"]("f.csv")
    assert list(written["tree_id"]) == ["'=1+1", *ids[1:]]
    assert written.iloc[2, 4:].to_dict() == {"x": 24.5, "y": 61.25, "'=SUM(A1)": -3}


def test_what_a_sheet_cannot_hold_is_refused_before_the_work(die1va, plot, monkeypatch):
    pd.DataFrame(np.random.default_rng(0).random((3, 181))).add_prefix("m").to_csv("wide.csv")
    error = die1va("export", "wide.csv", "--ratios", "-o", "f.xlsx", status=2).err
    assert "16,475 columns, and a sheet holds 16,384: write it as .csv or .parquet" in error
    monkeypatch.setattr(writing, "_MOST_SHEET_CELLS", 50_000)
    monkeypatch.delattr("die1va_dask.inputs.extraction.Measuring")
    assert "--families" in die1va("export", *plot, "-o", "f.xlsx", status=2).err
    assert listed() == ["wide.csv"]


@pytest.mark.parametrize("name", READERS)
def test_only_an_earlier_export_is_replaced_and_only_when_asked(die1va, name):
    Path("table.csv").write_text("tree_id,species,a\nt1,Oak,1.5\nt2,Ash,2.5\n")
    die1va("export", "table.csv", "-o", name)
    assert "--overwrite" in die1va("export", "table.csv", "-o", name, status=2).err
    die1va("export", "table.csv", "-o", name, "--overwrite")
    assert "is an input" in die1va("export", name, "-o", name, "--overwrite", status=2).err
    Path("mine.dictionary.csv").write_text("column,my notes\na,b\n")
    with pytest.raises(InputError, match=r"mine\.dictionary\.csv exists and is not"):
        export_features(load_data("table.csv", InputOptions()), "mine.csv", overwrite=True)


def test_after_a_full_disk_nothing_is_half_written_or_measured_again(die1va, plot, monkeypatch):
    def fill_the_disk(*args):
        raise OSError(28, "No space left on device")

    command = ["export", *plot, "--families", "classic", "-o", "f.csv"]
    with monkeypatch.context() as patch:
        patch.setattr(writing, "_number_lines", fill_the_disk)
        assert "No space" in die1va(*command, status=1).err
    assert all(name.startswith(".") for name in listed())
    monkeypatch.delattr("die1va_dask.inputs.sources.qsm_files.read_qsms")
    die1va(*command)
    assert listed() == ["f.csv", "f.dictionary.csv"] and len(pd.read_csv("f.csv")) == len(IDS)


R_SCRIPT = """
read <- function(file, ...) read.csv(file, check.names = FALSE, ...)
features <- read("f.csv", colClasses = c(tree_id = "character"))
field <- read("field.csv", colClasses = c(tree_id = "character"))
both <- merge(field, features, by = "tree_id")
stopifnot(identical(read("f.dictionary.csv")$column, names(features)))
stopifnot(both$girth == both[["field:girth"]], !sapply(features[-(1:4)], is.character))
cat(nrow(both), ncol(features), format(sum(both$TreeHeight), digits = 15))
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_matches_every_id(die1va, plot, monkeypatch):
    die1va("export", *plot, "--use", "girth", "-o", "f.csv")
    shutil.copy(plot[2], "field.csv")
    Path("read.R").write_text(R_SCRIPT)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    rows, columns, heights = subprocess.check_output(["Rscript", "read.R"], text=True).split()
    assert (int(rows), int(columns)) == (len(IDS), 6 + 13_567 + 1)
    assert float(heights) == pytest.approx(pd.read_csv("f.csv")["TreeHeight"].sum(), rel=1e-13)
