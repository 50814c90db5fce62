"""From rows of text, as in a CSV file or a sheet, to a Table."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from die1va_dask.tables.cells import EMPTY, NUMBER, TEXT, parse_cells
from die1va_dask.tables.sniffing import TITLE_LINES
from die1va_dask.tables.table import NotATable, Table, Wanted, check_size, header_key
from die1va_dask.tables.text import counted, tidy

Row = tuple[int, list[str] | pa.Array]  # its number in the file, and its cells
Head = list[tuple[int, list[str]]]

_BATCH_CELLS = 250_000


def take_head(rows: Iterator[Row]) -> Head:
    """The first rows that hold anything: enough to find the header among them."""
    head: Head = []
    size = 0
    for number, row in rows:
        cells = row if isinstance(row, list) else row.to_pylist()
        if any(map(str.strip, cells)):
            head.append((number, cells))
            size += len(cells)
        if len(head) == TITLE_LINES or size > _BATCH_CELLS:
            break
    return head


def find_header(head: Head, wanted: Wanted) -> tuple[int, int]:
    """Which row of `head` is the header, and how many wanted names it holds.

    Titles and export details are narrower than the table, or name fewer of its columns.
    """
    keys = set(map(header_key, wanted.names + wanted.features))
    filled = [list(filter(str.strip, cells)) for _, cells in head]
    widest = max(map(len, filled))
    scores = [
        (len(keys.intersection(map(header_key, map(tidy, cells)))), 2 * len(cells) > widest)
        if len(cells) >= min(2, widest)
        else (0, False)
        for cells in filled
    ]
    best = scores.index(max(scores))
    return best, scores[best][0]


def table_from_rows(path: Path, rows: Iterator[Row], wanted: Wanted) -> Table:
    head = take_head(rows)
    if not head:
        raise NotATable(f"{path} is empty")
    start, matches = find_header(head, wanted)
    header_row, header = head[start]
    body = head[start + 1 :] or take_head(rows)
    if not body:
        raise NotATable(f"{path} has no rows below its header")
    if not matches and (parse_cells(pa.array(header))[1] >= NUMBER).all():
        raise NotATable(f"{path} has no header: row {header_row} holds numbers, not column names")

    names = [tidy(cell) for cell in header]
    parts, texts = _parse_rows(path, chain(body, rows), wanted.text_columns(names))
    values, kinds, numbers, widths = parts
    above = f"{path.name}: passed over {counted(start, 'row')} above the header in row {header_row}"
    table = Table(path, names, values, kinds, numbers, widths, texts, [above] if start else [])
    return table.without(~kinds.any(axis=1) & (widths <= len(names)))


def _parse_rows(
    path: Path, rows: Iterator[Row], keep_text: np.ndarray
) -> tuple[list[np.ndarray], dict[int, dict[int, str]]]:
    """Values, kinds, row numbers and widths; and the text worth keeping."""
    width = len(keep_text)
    values, kinds = bytearray(), bytearray()  # these grow in place, where joining would copy
    numbers: list[int] = []
    widths: list[int] = []
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    while batch := list(islice(rows, max(1, _BATCH_CELLS // width))):
        fitted = [_fit(cells, width) for _, cells in batch]
        numbers += [number for number, _ in batch]
        widths += [own_width for _, own_width in fitted]
        check_size(path, len(numbers) * width)
        flat = pa.concat_arrays([cells for cells, _ in fitted])
        new_values, new_kinds = parse_cells(flat)
        values += new_values.data
        kinds += new_kinds.data
        grid = new_kinds.reshape(-1, width)
        keep_text = keep_text | (grid == TEXT).any(axis=0)
        kept = np.flatnonzero(keep_text & (grid != EMPTY))
        for cell, text in zip(kept.tolist(), flat.take(kept).to_pylist(), strict=True):
            texts[cell % width][batch[cell // width][0]] = text
    parts: list[np.ndarray] = [
        np.frombuffer(values).reshape(-1, width),
        np.frombuffer(kinds, np.int8).reshape(-1, width),
        np.array(numbers),
        np.array(widths),
    ]
    return parts, dict(texts)


def _fit(row: list[str] | pa.Array, width: int) -> tuple[pa.Array, int]:
    """Exactly `width` cells, and how many the row had, not counting empty ones past the header."""
    cells = pa.array(row, pa.string()) if isinstance(row, list) else row
    if len(cells) < width:
        return pa.concat_arrays([cells, pa.repeat("", width - len(cells))]), len(cells)
    if len(cells) == width:
        return cells, width
    overflows = any(map(str.strip, cells[width:].to_pylist()))
    return cells[:width], len(cells) if overflows else width
