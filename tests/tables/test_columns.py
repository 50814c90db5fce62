"""The fast path, on text such as a point cloud's."""

import gzip
import io

import numpy as np
import pytest

from die1va_dask.errors import InputError
from die1va_dask.tables.columns import read_columns
from die1va_dask.tables.decoding import HEAD_BYTES, open_unzipped, read_head, read_utf_8
from die1va_dask.tables.sniffing import find_layout, rank_delimiters

POINTS = np.random.default_rng(0).normal(size=(500, 3)).round(4)
SPACED = "".join(f"{x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in POINTS)


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_unzipped(path) as file:
        head = read_head(file)
        layout = find_layout(head.lines, min_columns=3)
        columns = read_columns(read_utf_8(file, head), layout, {"x": 0, "y": 1, "z": 2})
    return layout.header, np.column_stack(list(columns.numbers.values()))


SAVED_AS = {
    "bare": (SPACED, []),
    "gzip": (gzip.compress(SPACED.encode()), []),
    "a count first": ("500\n" + SPACED, []),
    "header": ("//X Y Z\n" + SPACED, ["//X", "Y", "Z"]),
    "commas": ("x, y, z\n" + SPACED.replace(" ", ", "), ["x", "y", "z"]),
    "spaces and decimal commas": (SPACED.replace(".", ","), []),
    "semicolons": (SPACED.replace(".", ",").replace(" ", ";").encode("utf-16"), []),
    "both decimal marks": (SPACED.replace(".", ",", 30), []),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_points_are_read_exactly(tmp_path, way):
    content, expected_header = SAVED_AS[way]
    header, points = read(tmp_path / "cloud", content)
    assert header == expected_header
    np.testing.assert_array_equal(points, POINTS)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2 x", "row 501 has 'x' as its z, not a number"),
        ("1 2,345 3", "row 501 has '2,345' as its y, which may mean thousands"),
        ("1 2", "row 501 has 2 columns, not 3"),
    ],
)
def test_a_broken_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "cloud", SPACED + row)


@pytest.mark.parametrize("shift", range(3))
def test_the_head_ends_between_characters(shift):
    file = io.BytesIO(("x" * shift + "\n" + "−−−−−−−−\n" * 9000).encode())
    assert read_head(file).lines[1] == "−−−−−−−−"
    assert file.tell() == HEAD_BYTES


@pytest.mark.parametrize("row", ["1,Quercus robur", "1,60 12 33 N,oak", "1 , 2 , 3", "1, 2, 3, 4"])
def test_spaces_in_cells_are_no_delimiter(row):
    assert rank_delimiters(["Trees of plot 3", row, row])[0] == ","
