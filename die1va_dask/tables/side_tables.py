"""Look-up tables that stand beside the main one, so that their rows are not its trees."""

from dataclasses import replace

import numpy as np

from die1va_dask.tables.cells import EMPTY, TEXT
from die1va_dask.tables.table import Table, Wanted, header_key
from die1va_dask.tables.text import fold, listing


def without_side_tables(table: Table, wanted: Wanted) -> Table:
    """Blank the look-up tables that an empty column parts from the main one.

    An empty column may as well be a mere spacer, and then the table stays whole.
    """
    blocks = _blocks(table)
    if len(blocks) < 2:
        return table
    tree = table.find(wanted.ids)
    main = max(blocks, key=lambda block: (tree in block, np.count_nonzero(table.kinds[:, block])))
    side = [
        column
        for block in blocks
        if block is not main and _is_side_table(table, block, main, wanted)
        for column in block
    ]
    if not side:
        return table
    titles = listing(filter(None, (table.names[column] for column in side)))
    table.values[:, side], table.kinds[:, side] = np.nan, EMPTY
    table = replace(
        table,
        names=["" if column in side else name for column, name in enumerate(table.names)],
        texts={column: cells for column, cells in table.texts.items() if column not in side},
        notes=[*table.notes, f"{table.path.name}: passed over the table at the side ({titles})"],
    )
    return table.without(np.count_nonzero(table.kinds, axis=1) == 0)


def looked_up_by(table: Table, key: int, columns: list[int]) -> int | None:
    """The one of `columns` whose names `key` lists, once each and in rows of its own."""
    keys = list(map(fold, table.text(key)))
    if not _lists_each_once(keys):
        return None
    listed = set(keys) - {""}
    for column in (column for column in columns if column in table.texts and column != key):
        cells = list(map(fold, table.text(column)))
        names = set(cells) - {""}
        shared = len(names & listed)
        in_step = sum(cell == own != "" for cell, own in zip(cells, keys, strict=True))
        # Two columns about the same trees would agree in most rows.
        if shared > 1 and 2 * shared > min(len(names), len(listed)) and 3 * in_step <= 2 * shared:
            return column
    return None


def _blocks(table: Table) -> list[list[int]]:
    """The runs of columns between wholly empty ones, if they have a header."""
    blocks: list[list[int]] = [[]]
    for column, name in enumerate(table.names):
        if name or table.kinds[:, column].any():
            blocks[-1].append(column)
        else:
            blocks.append([])
    return [block for block in blocks if any(table.names[column] for column in block)]


def _is_side_table(table: Table, block: list[int], main: list[int], wanted: Wanted) -> bool:
    """Whether a column lists species in rows of its own, and the user needs none of the block."""
    keys = {column: header_key(table.names[column]) for column in block}
    in_main = {header_key(table.names[column]) for column in main}
    if (set(map(header_key, wanted.chosen)) - in_main).intersection(keys.values()):
        return False
    sought = set(map(header_key, wanted.names))
    same_length = _length(table, block) == _length(table, main)
    for column in block:
        if keys[column] in sought and not same_length and _lists_each_once(table.text(column)):
            return True
        holds_names = keys[column] in sought or (table.kinds[:, column] == TEXT).any()
        if holds_names and looked_up_by(table, column, main) is not None:
            return True
    return False


def _length(table: Table, block: list[int]) -> int:
    return int(np.flatnonzero(table.kinds[:, block].any(axis=1)).max(initial=-1)) + 1


def _lists_each_once(cells: list[str]) -> bool:
    names = list(filter(None, cells))
    return len(set(names)) == len(names) > 1
