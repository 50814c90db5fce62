"""Find each cylinder's parent in a table whose rows have ids, and notice rows that are missing."""

from collections.abc import Mapping

import numpy as np

from die1va_dask.errors import InputError

LEAST_LENGTH = 0.005  # Metres of missing wood; less may be rounding.


def parents_by_id(ids: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """The row of each parent among the sorted `ids`, or -1 for none."""
    rows = _rows_of(ids, parent)
    parentless = np.flatnonzero(rows < 0)
    _refuse_orphans(ids[parentless], parent[parentless])
    return rows


def parents_by_place(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """The same where a cylinder starts exactly at its parent's end, and ids cannot be trusted."""
    ids, parent, start, end = (columns[field] for field in ("id", "parent", "start", "end"))
    rows = _rows_of(ids, parent)
    doubtful = np.flatnonzero((rows < 0) | _differ(end.take(rows, axis=0), start))
    ending_at: dict[tuple[float, ...], list[int]] = {}
    level = np.flatnonzero(np.isin(end[:, 2], start[doubtful, 2]))
    for row in level[_differ(start[level], end[level])]:
        ending_at.setdefault(tuple(end[row]), []).append(int(row))
    found = [ending_at.get(tuple(start[row]), []) for row in doubtful]
    if any(found):  # Otherwise the places say nothing against the ids.
        for row, candidates in zip(doubtful, found, strict=True):
            if len(candidates) > 1 and "branch" in columns:
                own = columns["branch"][candidates] == columns["branch"][row]
                candidates = list(np.compress(own, candidates)) or candidates
            if len(candidates) > 1:
                raise InputError(
                    f"the cylinder with id {ids[row]:.15g} starts where several others end, "
                    "and its parent's id is none of theirs; save more digits"
                )
            rows[row] = candidates[0] if candidates else -1
    # The lowest node has a number, but no cylinder that ends in it.
    if len(loose := np.flatnonzero(rows < 0)):
        foot = start[loose[start[loose, 2].argmin()]]
        orphans = loose[_differ(start[loose], foot)]
        _refuse_orphans(ids[orphans], parent[orphans])
    return rows


def _differ(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    x, y, z = (places != others).T
    return x | y | z  # Many times quicker than `any` over so short an axis


def refuse_lost_children(columns: Mapping[str, np.ndarray], parent_rows: np.ndarray) -> None:
    """Refuse a table in which a tip is said to carry more wood, as after a cut between rows."""
    is_tip = np.ones(len(parent_rows), bool)
    is_tip[parent_rows[parent_rows >= 0]] = False
    continued = np.zeros_like(is_tip)
    if "child" in columns and len(rows := np.flatnonzero(is_tip & (columns["child"] > 0))):
        continued[rows] = _rows_of(columns["id"], columns["child"][rows]) < 0
    if "length_beyond" in columns:
        continued |= columns["length_beyond"] > LEAST_LENGTH
    if "growth_length" in columns and "length" in columns:
        continued |= columns["growth_length"] > columns["length"] + LEAST_LENGTH
    continued &= is_tip
    if continued.any():
        raise InputError(
            f"the wood that grows from the cylinder with id {columns['id'][continued][0]:.15g} is "
            "not in the file; are rows missing? If you pruned it, keep only the minimal columns"
        )


def _rows_of(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted id is among the sorted `ids`, or -1."""
    rows = _likely_rows(ids, wanted)
    elsewhere = np.flatnonzero(ids[rows] != wanted)
    sought = wanted[elsewhere]
    found = np.minimum(ids.searchsorted(sought), len(ids) - 1)
    rows[elsewhere] = np.where(ids[found] == sought, found, -1)
    return rows


def _likely_rows(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A guess that spares most searching. It is right for whole ids with few gaps between them."""
    with np.errstate(invalid="ignore", over="ignore"):
        slots, wanted_slots = ((values - ids[0]).astype(np.intp) for values in (ids, wanted))
    row_in_slot = np.zeros(2 * len(ids), np.intp)
    row_in_slot.put(slots, np.arange(len(ids)), mode="clip")
    return row_in_slot.take(wanted_slots, mode="clip")


def _refuse_orphans(ids: np.ndarray, parent: np.ndarray) -> None:
    """These cylinders' parents were not found, so they must be roots.

    A root's parent is 0, -1 or empty, unless that is some cylinder's id; one mark to a file.
    """
    marks = np.where(np.isnan(parent), -1, parent)
    if (lost := (marks != marks[:1]) | ((marks != 0) & (marks != -1))).any():
        row = lost.argmax()
        raise InputError(
            f"the parent of the cylinder with id {ids[row]:.15g} ({parent[row]:.15g}) "
            "is not in the file; are rows missing?"
        )
