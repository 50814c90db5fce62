"""Read a cylinder table of any dialect from delimited text."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.qsm.formats.assembly import (
    from_identified_rows,
    from_numbered_rows,
    gather_vectors,
    naming_tree,
)
from die1va_dask.qsm.formats.text.recognising import CylinderTable
from die1va_dask.qsm.model import QSM, refuse_rows
from die1va_dask.tables.columns import Words, read_columns
from die1va_dask.tables.sniffing import to_number

_WORD_FIELDS = ("tree", "added")
_TRUTH = {"true": 1.0, "false": 0.0}


def read_cylinders(text: bytes, table: CylinderTable) -> list[QSM]:
    """The models in UTF-8 text."""
    numbers, words = read_columns(text, table.layout, table.places, _WORD_FIELDS, "cylinder")
    filled = _filled_rows(numbers)
    columns = gather_vectors(numbers)
    if added := words.get("added"):
        truths = [_TRUTH.get(word.lower(), to_number(word)) for word in added.words]
        columns["added"] = np.array(truths)[added.codes]
    assemble = from_numbered_rows
    if "id" in columns:
        refuse_rows(filled & np.isnan(columns["id"]), "has no id")
        assemble = from_identified_rows

    models = []
    for name, rows in _trees(words.get("tree"), filled):
        # Rows that follow each other need no copy.
        unbroken = len(rows) and rows[-1] - rows[0] < len(rows)
        run = slice(rows[0], rows[-1] + 1) if unbroken else rows
        own = {field: values[run] for field, values in columns.items()}
        with naming_tree(name):
            models.append(assemble(own, table.dialect.format, name))
    return models


def _filled_rows(numbers: dict[str, np.ndarray]) -> np.ndarray:
    """Which rows hold any number. The radii alone settle that for most files."""
    blank = np.isnan(numbers["radius"])
    if blank.any():
        blank = np.isnan(list(numbers.values())).all(axis=0)
    return ~blank


def _trees(labels: Words | None, filled: np.ndarray) -> Iterator[tuple[str | None, np.ndarray]]:
    """The name and rows of each tree. The only tree of a file has no name."""
    rows = np.flatnonzero(filled)
    if labels:
        words, codes = labels
        names = {word: number for number, word in enumerate(dict.fromkeys(words))}
        tree = np.array([names[word] for word in words], int)[codes[rows]]
        sizes = np.bincount(tree, minlength=len(names))
        if np.count_nonzero(sizes) > 1:
            parts = np.split(rows[np.argsort(tree, kind="stable")], sizes.cumsum()[:-1])
            yield from ((name, part) for name, part in zip(names, parts, strict=True) if len(part))
            return
    yield None, rows
