import gzip
import io

import numpy as np
import pytest

from die1va_dask.errors import InputError
from die1va_dask.qsm.reading import NotAModel, read_qsms
from tests.qsm import writers

SAVED_AS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "capitals and spaces": lambda text: text.upper().replace(",", " , ").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n  \n", 9) + ",,,,\n").encode(),
    "title in cp1252": lambda text: ("Mänty, metsä 3\n\n" + text).encode("cp1252"),
    "trailing delimiters": lambda text: text.replace("\n", ",\n").encode(),
    "quoted": lambda text: ('"' + text.replace(",", '","').replace("\n", '"\n"'))[:-1].encode(),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "bars": lambda text: text.replace(",", "|").encode(),
    "spaces and decimal commas": lambda text: text.replace(",", "  ").replace(".", ",").encode(),
    "spaces below a title": lambda text: ("Plot 3, May\n" + text.replace(",", " ")).encode(),
    "a long title": lambda text: ("scanner: A, 2\n" * 60 + text.replace(",", "\t")).encode(),
    "typographic minus": lambda text: text.replace("-", "−").encode(),
    "comments": lambda text: (text.replace("\n", "\n# checked\n", 2) + "\x1a").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_qsms(tmp_path / "file")

    return read


def matrix_text(matrix):
    return "".join(",".join(map(str, row)) + "\n" for row in matrix)


def assert_same(models, tree):
    (qsm,) = models
    for field in ("radius", "length", "start", "axis", "parent", "order"):
        np.testing.assert_allclose(getattr(qsm, field), getattr(tree, field), atol=1e-9)


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_of_saving_does_not_matter(way, read, tree):
    named = writers.table(tree).to_csv(index=False, lineterminator="\n")
    for text in (named, matrix_text(writers.matrix(tree))):
        assert_same(read(SAVED_AS[way](text)), tree)


@pytest.mark.parametrize("header", ["", False])
def test_row_names_are_passed_over(header, read, tree):
    frame = writers.table(tree)
    assert_same(read(frame.set_index(frame.index + 1).to_csv(index_label=header)), tree)


def test_a_header_may_have_spaces_where_its_rows_have_tabs(read, tree):
    header, rows = writers.table(tree).to_csv(index=False, lineterminator="\n").split("\n", 1)
    assert_same(read(header.replace(",", " ") + "\n" + rows.replace(",", "\t")), tree)


def test_row_numbers_do_not_turn_14_columns_into_15(read, tree):
    numbered = np.column_stack([1 + np.arange(len(tree.radius)), writers.matrix(tree)])
    assert_same(read(matrix_text(numbered)), tree)


def _with_cell(frame, column, value):
    frame = frame.astype({column: object})
    frame.loc[4, column] = value
    return frame


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="radius"), "no column radius"),
        (lambda frame: frame.rename(columns={"radius": "radius (cm)"}), "no column radius"),
        (lambda frame: frame.assign(Radius=1), "2 columns are named radius"),
        (lambda frame: frame.drop(index=4), r"parent of the cylinder with id 5 \(4\)"),
        (lambda frame: frame[:0], "no cylinders"),
        (lambda frame: _with_cell(frame, "radius", "0.1O"), "cylinder 5 has '0.1O' as its radius"),
        (lambda frame: _with_cell(frame, "radius", ""), "cylinder 5 has a missing"),
        (lambda frame: _with_cell(frame, "radius", "#N/A"), "cylinder 5 has a missing"),
        (lambda frame: _with_cell(frame, "start_x", "1,234"), "'1,234' .* may mean thousands"),
        (lambda frame: _with_cell(frame, "id", 3), "have the id 3"),
        (lambda frame: _with_cell(frame, "parent", 6), "cycle"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(change, message, read, tree):
    with pytest.raises(InputError, match=message) as raised:
        read(change(writers.table(tree)).to_csv(index=False))
    assert not isinstance(raised.value, NotAModel)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:10], "are rows missing"),
        (lambda rows: rows[1:], "cycle|disagree|rows missing"),
        (lambda rows: rows[np.argsort(-rows[:, 0])], "cycle|disagree"),
        (lambda rows: np.column_stack([rows, rows[:, 0]]), "added|fraction"),
    ],
)
def test_numbered_rows_that_were_cut_sorted_or_widened_are_refused(change, message, read, tree):
    with pytest.raises(InputError, match=message):
        read(matrix_text(change(writers.matrix(tree))))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (matrix_text(np.random.default_rng(0).random((900, 3))), "point cloud"),
        (matrix_text(np.random.default_rng(0).random((90, 14))), "point cloud"),
        ("//X,Y,Z,R,G,B,Intensity\n1,2,3,4,5,6,7\n", "no cylinder columns"),
        ("tree_id,species\n1,oak\n", "no cylinder columns"),
        ("id,parent,radius,length,species,plot\n1,0,1,1,oak,A\n", "no cylinder columns"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "neither"),
    ],
    ids=range(6),
)
def test_other_files_are_not_models(content, reason, read):
    with pytest.raises(NotAModel, match=reason):
        read(content)


def test_a_mat_file_without_cylinders_lists_its_variables(tmp_path):
    writers.write_mat(tmp_path / "cloud.mat", {"P": np.ones((9, 3)), "inputs": {"a": 1}}, True)
    with pytest.raises(NotAModel, match="P, inputs"):
        read_qsms(tmp_path / "cloud.mat")


def test_a_pickled_npz_points_to_the_text_export(read):
    np.savez(archive := io.BytesIO(), QSM=np.array({"cylinder": 1}))
    with pytest.raises(InputError, match=r"cylinder_\*\.txt") as raised:
        read(archive.getvalue())
    assert not isinstance(raised.value, NotAModel)
