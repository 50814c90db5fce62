"""The fast path for long text tables of numbers, such as cylinders or points: chosen columns."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from die1va_dask.errors import InputError
from die1va_dask.tables import cells
from die1va_dask.tables.decoding import LINE_END, split_lines
from die1va_dask.tables.sniffing import TextLayout, is_filler

_BLOCK = 2**22  # Bytes parsed at a time: most files whole
_WORDS = pa.dictionary(pa.int32(), pa.string())


class Words(NamedTuple):
    """A column of text with few different cells."""

    words: list[str]
    codes: np.ndarray  # For each row, its place in `words`


class Columns(NamedTuple):
    numbers: dict[str, np.ndarray]  # NaN where a cell is empty or missing
    words: dict[str, Words]


def read_columns(
    text: bytes,
    layout: TextLayout,
    places: dict[str, int],
    as_words: Collection[str] = (),
    row_noun: str = "row",
) -> Columns:
    """The columns at `places` of UTF-8 text, under the caller's names. Messages use `row_noun`."""
    body = _body(text, layout, row_noun)
    numeric = [name for name in places if name not in as_words]
    decimal = _decimal_mark(layout, {places[name] for name in numeric})

    def parse(number_type: pa.DataType) -> pa.RecordBatch:
        types = {
            f"f{at}": _WORDS if name in as_words else number_type for name, at in places.items()
        }
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(use_threads=False, block_size=_BLOCK, autogenerate_column_names=True),
            csv.ParseOptions(
                delimiter=layout.delimiter.replace(" ", "\t"),
                quote_char=b'"' in text and '"',  # Parsing is quicker without.
                invalid_row_handler=lambda row: "skip" if is_filler(row.text) else "error",
            ),
            csv.ConvertOptions(
                include_columns=list(types),
                column_types=types,
                check_utf8=False,
                decimal_point=decimal,
                null_values=["", "NA"],  # The usual ones. `parse_cells` knows the rest.
            ),
        )
        return table.rename_columns(list(places)).combine_chunks().to_batches()[0]

    try:
        table = parse(pa.float64())
        # By way of a tensor, since pyarrow's `to_numpy` would import pandas.
        matrix = np.asarray(table.select(numeric).to_tensor(null_to_nan=True, row_major=False))
        numbers = dict(zip(numeric, matrix.T, strict=True))
    except pa.ArrowException:  # Some cell is no plain number, or some row is broken.
        try:
            table = parse(pa.string())
        except pa.ArrowException as error:
            raise InputError(_explain(str(error), row_noun)) from None
        numbers = {name: _untidy_numbers(table[name], decimal, name, row_noun) for name in numeric}
    return Columns(numbers, {name: _words(table[name]) for name in places if name in as_words})


def _decimal_mark(layout: TextLayout, places: set[int]) -> str:
    sample = "".join([row[at] for row in layout.rows for at in places if at < len(row)])
    return max(".,", key=sample.count)


def _body(text: bytes, layout: TextLayout, row_noun: str) -> pa.Buffer:
    """The text from the first row on, with tabs in place of runs of spaces."""
    if layout.delimiter == " ":
        text = "\n".join("\t".join(line.split()) for line in split_lines(text.decode())).encode()
    if not text.endswith(b"\n"):
        text += b"\n"
    end = f"(?>{LINE_END.pattern})"
    titles = rf"(?:[^\r\n]*{end}){{{layout.first_line}}}"
    # pyarrow counts the columns in the first line, so that must not be empty or a comment.
    fillers = rf"(?:(?:[ \t,;|]*|#[^\r\n\t,;|]*){end})*"
    above = re.match((titles + fillers).encode(), text)
    if above is None or above.end() == len(text):
        raise InputError(f"the table has a header but no {row_noun}s")
    return pa.py_buffer(text)[above.end() :]


def _untidy_numbers(column: pa.Array, decimal: str, name: str, row_noun: str) -> np.ndarray:
    values, kinds = cells.parse_cells(column)
    thousands = cells.COMMA_OR_THOUSANDS if decimal == "." else cells.POINT_OR_THOUSANDS
    for kind, fault in (cells.TEXT, "not a number"), (thousands, "which may mean thousands"):
        if len(rows := np.flatnonzero(kinds == kind)):
            cell = column[rows[0]].as_py()[:40]
            raise InputError(f"{row_noun} {rows[0] + 1} has {cell!r} as its {name}, {fault}")
    return values


def _words(column: pa.DictionaryArray) -> Words:
    words = [word.strip().strip('"') for word in column.dictionary.to_pylist()]
    # A spreadsheet may have written the label 7 as 7.0.
    words = [re.sub(r"^(\d+)[.,]0+$", r"\1", word) for word in words]
    return Words(words, np.from_dlpack(column.indices))


def _explain(message: str, row_noun: str) -> str:
    """Reword pyarrow's message, whose rows count from the first below the header."""
    if row := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", message):
        return f"{row_noun} {row[1]} has {row[3]} columns, not {row[2]}; is the file cut short?"
    if "include_columns" in message:
        return f"the first {row_noun} has fewer columns than the header; is the file cut short?"
    return f"the table cannot be read: {' '.join(message.split())[:120]!r}"
