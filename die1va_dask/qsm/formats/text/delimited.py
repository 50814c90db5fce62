"""Read a cylinder table of any dialect from delimited text."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.assembly import (
    from_identified_rows,
    from_numbered_rows,
    gather_vectors,
    naming_tree,
)
from die1va_dask.qsm.formats.text.layout import LINE_END, Layout, to_number
from die1va_dask.qsm.model import QSM, refuse_rows

_BLOCK = 2**22  # Bytes parsed at a time: most files whole
_WORDS = ("tree", "added")
_TRUTH = {"true": 1.0, "false": 0.0}


def read_table(data: bytes, layout: Layout) -> list[QSM]:
    """The models in UTF-8 text."""
    table = _parse(data, layout)
    numeric = [field for field in layout.columns if field not in _WORDS]
    # By way of a tensor, since pyarrow's `to_numpy` would import pandas.
    matrix = np.asarray(table.select(numeric).to_tensor(null_to_nan=True, row_major=False))
    columns = gather_vectors(dict(zip(numeric, matrix.T, strict=True)))
    if "added" in layout.columns:
        words, codes = _words(table, "added")
        truths = [_TRUTH.get(word.lower(), to_number(word)) for word in words]
        columns["added"] = np.array(truths)[codes]
    filled = ~np.isnan(matrix).all(axis=1)
    assemble = from_numbered_rows
    if "id" in columns:
        refuse_rows(filled & np.isnan(columns["id"]), "has no id")
        assemble = from_identified_rows

    models = []
    for name, rows in _trees(table, filled):
        # Rows that follow each other need no copy.
        run = slice(rows[0], rows[-1] + 1) if len(rows) and np.ptp(rows) < len(rows) else rows
        own = {field: values[run] for field, values in columns.items()}
        with naming_tree(name):
            models.append(assemble(own, layout.dialect.format, name))
    return models


def _trees(table: pa.RecordBatch, filled: np.ndarray) -> Iterator[tuple[str | None, np.ndarray]]:
    """The name and rows of each tree. The only tree of a file has no name."""
    rows = np.flatnonzero(filled)
    if "tree" in table.column_names:
        words, codes = _words(table, "tree")
        names = {word: number for number, word in enumerate(dict.fromkeys(words))}
        tree = np.array([names[word] for word in words], int)[codes[rows]]
        sizes = np.bincount(tree, minlength=len(names))
        if np.count_nonzero(sizes) > 1:
            parts = np.split(rows[np.argsort(tree, kind="stable")], sizes.cumsum()[:-1])
            yield from ((name, part) for name, part in zip(names, parts, strict=True) if len(part))
            return
    yield None, rows


def _words(table: pa.RecordBatch, field: str) -> tuple[list[str], np.ndarray]:
    column = table[field]
    words = [word.strip().strip('"') for word in column.dictionary.to_pylist()]
    words = [re.sub(r"^(\d+)[.,]0+$", r"\1", word) for word in words]
    return words, np.from_dlpack(column.indices)


def _body(data: bytes, layout: Layout) -> pa.Buffer:
    """The text from the first cylinder on, with tabs in place of runs of spaces."""
    if layout.delimiter == " ":
        lines = LINE_END.split(data.decode())
        data = "\n".join("\t".join(line.split()) for line in lines).encode()
    if not data.endswith(b"\n"):
        data += b"\n"
    line = f"(?>{LINE_END.pattern})"
    above = re.match(
        rf"(?:[^\r\n]*{line}){{{layout.first_line}}}(?:[ \t,;]*{line})*".encode(), data
    )
    if above is None or above.end() == len(data):
        raise InputError("the table has a header but no cylinders")
    return pa.py_buffer(data)[above.end() :]


def _parse(data: bytes, layout: Layout) -> pa.RecordBatch:
    fields = {f"f{column}": field for field, column in layout.columns.items()}
    words = pa.dictionary(pa.int32(), pa.string())
    try:
        table = csv.read_csv(
            pa.BufferReader(_body(data, layout)),
            csv.ReadOptions(use_threads=False, block_size=_BLOCK, autogenerate_column_names=True),
            csv.ParseOptions(
                delimiter=layout.delimiter.replace(" ", "\t"),
                quote_char=b'"' in data and '"',  # Parsing is quicker without.
                invalid_row_handler=_skip_if_blank,
            ),
            csv.ConvertOptions(
                include_columns=list(fields),
                column_types={k: words if v in _WORDS else pa.float64() for k, v in fields.items()},
                check_utf8=False,
                decimal_point=layout.decimal,
                null_values=["", " ", "NA", "NaN", "nan"],
            ),
        )
    except pa.ArrowException as error:
        raise InputError(_explain(str(error), fields)) from None
    return table.rename_columns(list(fields.values())).combine_chunks().to_batches()[0]


def _skip_if_blank(row: csv.InvalidRow) -> str:
    return "skip" if not row.text.strip(" \t,;\x1a") or row.text.startswith("#") else "error"


def _explain(message: str, fields: dict[str, str]) -> str:
    """Reword pyarrow's message, whose rows count from the first cylinder."""
    if cell := re.search(r"column #(\d+): Row #(\d+).*invalid value '(.{0,40})'", message):
        return f"cylinder {cell[2]} has {cell[3]!r} as its {fields['f' + cell[1]]}, not a number"
    if row := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", message):
        return f"cylinder {row[1]} has {row[3]} columns, not {row[2]}; is the file cut short?"
    if "include_columns" in message:
        return "the first cylinder has fewer columns than the header; is the file cut short?"
    return f"the table cannot be read: {' '.join(message.split())[:120]!r}"
