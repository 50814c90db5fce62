"""Mend the starts of a model whose map coordinates were saved with too few digits.

Six digits snap a northing to 10 m, and single precision to 0.5 m. Heights, axes and lengths are
small numbers, so they survive, and they say where each cylinder starts relative to its parent.
"""

from dataclasses import replace

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.formats.rebuilding import (
    NOTICEABLE,
    ON_THE_MAP,
    Steps,
    cell_size,
    estimate_steps,
    fit_to_cells,
)
from die1va_dask.qsm.measures.branches import trace_skeleton
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.topology import sum_to_root

FINE_GRID = 0.015  # Metres. Rounding to a centimetre is within the noise of a scan.
HARMLESS_STEP = 0.12  # As a share of a typical cylinder, which it turns by about 3 degrees
SAMPLE_ROWS = 64  # Enough to see at once that most models are on no coarse grid
LEAST_SIGNS = 3  # Fewer odd cylinders than this may be chance.
# As a share of the tree's width. Within it, real crowns come out right to a few percent.
MAX_DOUBT = 0.04
# Other models that fit the rounded file as well must have nearly the same crown. Of 21 real
# models that would be over 10% off, these values refuse 20.
TRIALS = 8
MAX_CROWN_CHANGE = 0.1
_CROWN = ("CrownDiamAve", "CrownDiamMax", "CrownAreaConv", "CrownVolumeConv", "CrownLength")
MOST_DRAWN = 15  # A tree drawn on round coordinates has no more different slopes or lengths.
_REMEDY = "subtract the plot's corner from the cloud and model it again, or save more digits"


def restore_starts(qsm: QSM) -> QSM:
    """The model itself, or one with rebuilt starts if its own are too coarse for its axes."""
    coarse = _coarse_axes(qsm.start)
    if not coarse:
        return qsm
    successor = trace_skeleton(qsm).successor
    follows = (qsm.parent >= 0) & (successor[qsm.parent] == np.arange(len(successor)))
    rounded = [axis for axis in coarse if _count_stuck(qsm, follows, axis) >= LEAST_SIGNS]
    if all(_is_harmless(qsm.start[:, axis], qsm) for axis in rounded):
        return qsm
    if 2 in rounded:
        raise InputError(f"its heights are rounded too coarsely to be restored; {_REMEDY}")
    steps = estimate_steps(qsm, follows)
    restored = _rebuild(qsm, steps, rounded)
    # Most starts are within their drift of the truth, and all are within their cell.
    cell = max(cell_size(qsm.start[:, axis]) for axis in rounded)
    drift = np.sqrt(sum_to_root(steps.anchor, steps.doubt**2))
    doubt = min(float(np.quantile(drift, 0.9)), cell / 2)
    if doubt > MAX_DOUBT * np.ptp(restored.start[:, :2], axis=0).mean():
        raise InputError(
            "its map coordinates are rounded, and its cylinders join too loosely to restore "
            f"them to better than {doubt:.2g} m; {_REMEDY}"
        )
    if steps.doubt.any():
        _refuse_unsteady_crown(qsm, restored, steps, rounded)
    return restored


def _rebuild(qsm: QSM, steps: Steps, rounded: list[int]) -> QSM:
    start = qsm.start.copy()
    for axis in rounded:
        start[:, axis] = fit_to_cells(qsm.start[:, axis], steps, axis)
    return replace(qsm, start=start)


def _refuse_unsteady_crown(qsm: QSM, restored: QSM, steps: Steps, rounded: list[int]) -> None:
    """A few centimetres can decide which branch is the crown's base, or double a narrow crown."""
    crown, rng = derive_tables(restored).attributes, np.random.default_rng(0)
    for _ in range(TRIALS):
        shaken = steps.offset + steps.doubt[:, None] * rng.normal(size=steps.offset.shape)
        other = derive_tables(_rebuild(qsm, replace(steps, offset=shaken), rounded)).attributes
        for name in _CROWN:
            if abs(other[name] - crown[name]) > MAX_CROWN_CHANGE * crown[name]:
                raise InputError(
                    f"its map coordinates are rounded, which leaves its {name} anywhere from "
                    f"{min(crown[name], other[name]):.3g} to {max(crown[name], other[name]):.3g}; "
                    f"{_REMEDY}"
                )


def _count_stuck(qsm: QSM, follows: np.ndarray, axis: int) -> int:
    """How many cylinders start where their parent does, although the parent leads elsewhere."""
    parents = qsm.parent[follows]
    leads_away = np.abs(qsm.length[parents] * qsm.axis[parents, axis]) > NOTICEABLE
    return int(np.sum(leads_away & (qsm.start[follows, axis] == qsm.start[parents, axis])))


def refuse_rounded_ends(qsm: QSM, end: np.ndarray) -> None:
    """Where axes come from the starts and ends, rounding leaves nothing to rebuild from."""
    for axis in _coarse_axes(qsm.start):
        values = np.append(qsm.start[:, axis], end[:, axis])
        harmful = _is_coarse(values) and not _is_harmless(values, qsm)
        if harmful and _shows_a_grid(qsm.parent, end - qsm.start, values, axis):
            raise InputError(
                f"its {'xyz'[axis]} coordinates are rounded too coarsely to show where its "
                f"cylinders point; {_REMEDY}"
            )


def _shows_a_grid(parent: np.ndarray, run: np.ndarray, values: np.ndarray, axis: int) -> bool:
    """Whether the cylinders were snapped to round coordinates, rather than drawn on them."""
    children = np.flatnonzero(parent >= 0)
    # On a fine grid, branches zigzag: a step along the coordinate, then none, then one again.
    only_child = np.bincount(parent[children], minlength=len(run))[parent[children]] == 1
    third = children[only_child & (parent[parent[children]] >= 0)]
    last, middle, first = (
        run[rows, axis] for rows in (third, parent[third], parent[parent[third]])
    )
    if np.count_nonzero((middle == 0) & (first * last > 0)) >= LEAST_SIGNS:
        return True
    if axis == 2:
        return False
    # On a wide grid, they rise straight up inside each other.
    across = np.hypot(run[:, 0], run[:, 1])
    plumb = children[across[children] == 0]
    if np.count_nonzero(np.bincount(parent[plumb]) > 1) >= LEAST_SIGNS:
        return True
    # Otherwise the sign is a coordinate in even steps, beside heights as uneven as measured ones.
    cell = cell_size(values)
    cells = (values - values[0]) / cell
    if cell == np.inf or not np.allclose(cells, cells.round(), rtol=0, atol=0.01):
        return False
    slopes = run[across > 0, 2] / across[across > 0]
    rises = np.abs(run[plumb, 2])
    bare_stem_leaps = abs(values[0]) > ON_THE_MAP and _is_uneven(rises) and np.median(rises) < cell
    return bool(bare_stem_leaps or (_is_uneven(slopes) and not _is_coarse(run[:, 2].round(3))))


def _is_harmless(rounded: np.ndarray, qsm: QSM) -> bool:
    """Whether these are local coordinates, with enough decimals for cylinders so long."""
    local = abs(rounded[0]) < ON_THE_MAP
    return bool(local and cell_size(rounded) < HARMLESS_STEP * qsm.resolution)


def _is_uneven(values: np.ndarray) -> bool:
    return len(np.unique(values.round(3))) > MOST_DRAWN


def _coarse_axes(points: np.ndarray) -> list[int]:
    suspects = _is_coarse(points[:SAMPLE_ROWS])
    return [axis for axis in range(3) if suspects[axis] and _is_coarse(points[:, axis])]


def _is_coarse(values: np.ndarray) -> np.ndarray:
    """Whether no two values are close without being equal. A matrix is judged by column."""
    in_order = np.sort(values, axis=0)
    gaps = in_order[1:] - in_order[:-1]
    return np.asarray(~((gaps > 0) & (gaps < FINE_GRID)).any(axis=0))
